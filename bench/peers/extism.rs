//! Extism, through its C library. The plugin is compiled once, with fuel and without WASI.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};

use crate::common::work::Work;

type Handle = *mut c_void;
type Compile =
    unsafe extern "C" fn(*const u8, u64, *const Handle, u64, bool, u64, *mut *mut c_char) -> Handle;

/// The library and the compiled plugin stay loaded until the process ends.
pub struct Extism {
    compiled: Handle,
    new: unsafe extern "C" fn(Handle, *mut *mut c_char) -> Handle,
    call: unsafe extern "C" fn(Handle, *const c_char, *const u8, u64) -> c_int,
    output_data: unsafe extern "C" fn(Handle) -> *const u8,
    output_length: unsafe extern "C" fn(Handle) -> u64,
    free: unsafe extern "C" fn(Handle),
    arguments: String,
    answer: String,
}

pub struct Instance<'a> {
    extism: &'a Extism,
    plugin: Handle,
}

impl Extism {
    pub fn new(library: &Path, wasm: &[u8], work: &Work) -> Result<Extism> {
        let (path, fuel) = (CString::new(library.as_os_str().as_bytes())?, toolcrib::Limits::default().fuel);
        // SAFETY: the library is the pinned release of Extism, each type is the one that its header
        // gives the symbol, and every pointer passed is valid for the call.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            ensure!(!handle.is_null(), "cannot load {}", library.display());
            let compile: Compile = symbol(handle, c"extism_compiled_plugin_new_with_fuel_limit")?;
            let mut error = null_mut();
            let compiled = compile(wasm.as_ptr(), wasm.len() as u64, null(), 0, false, fuel, &raw mut error);
            ensure!(!compiled.is_null(), "Extism refused the plugin: {:?}", CStr::from_ptr(error));
            Ok(Extism {
                compiled,
                new: symbol(handle, c"extism_plugin_new_from_compiled")?,
                call: symbol(handle, c"extism_plugin_call")?,
                output_data: symbol(handle, c"extism_plugin_output_data")?,
                output_length: symbol(handle, c"extism_plugin_output_length")?,
                free: symbol(handle, c"extism_plugin_free")?,
                arguments: work.arguments.clone(),
                answer: format!(r#"{{"words":{}}}"#, work.words),
            })
        }
    }

    pub fn instance(&self) -> Result<Instance<'_>> {
        let mut error = null_mut();
        // SAFETY: `compiled` is never freed, and `error` is valid for writing a pointer.
        let plugin = unsafe { (self.new)(self.compiled, &raw mut error) };
        ensure!(!plugin.is_null(), "Extism made no instance");
        Ok(Instance { extism: self, plugin })
    }
}

impl Instance<'_> {
    pub fn call(&mut self) -> Result<()> {
        let Extism { call, output_data, output_length, arguments, answer, .. } = self.extism;
        // SAFETY: `plugin` lives until this is dropped, and its output until its next call.
        let output = unsafe {
            let status =
                call(self.plugin, c"word_count".as_ptr(), arguments.as_ptr(), arguments.len() as u64);
            ensure!(status == 0, "Extism's call ended with {status}");
            std::slice::from_raw_parts(output_data(self.plugin), output_length(self.plugin) as usize)
        };
        ensure!(output == answer.as_bytes(), "Extism answered {}", output.escape_ascii());
        Ok(())
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the plugin's one owner.
        unsafe { (self.extism.free)(self.plugin) }
    }
}

/// # Safety
/// `library` comes from `dlopen`, and `F` is the type of a pointer to its function `name`.
unsafe fn symbol<F>(library: Handle, name: &CStr) -> Result<F> {
    // SAFETY: the caller guarantees that the handle is valid and the type is right.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        ensure!(!address.is_null(), "Extism's library lacks {name:?}");
        Ok(std::mem::transmute_copy(&address))
    }
}
