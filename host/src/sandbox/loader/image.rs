//! Turns machine code into something that wasmtime can run.
//!
//! Code that stays loaded is always a copy. If it were mapped from the cache, damage to the file would
//! change the code under a running guest.

use std::fs::File;
use std::path::{Path, PathBuf};

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

/// For a smaller component, mapping a file saves too little memory to be worth the time.
pub(super) const MIN_MAPPED_SIZE: usize = 4 << 20;

/// Bytes that this program's compiler produced, for an engine with the loader's settings.
pub(super) struct MachineCode(Vec<u8>);

impl MachineCode {
    /// # Safety
    ///
    /// `bytes` must be the unchanged output of `Compiler::compile`. They will be run as native code.
    pub unsafe fn new(bytes: Vec<u8>) -> MachineCode {
        MachineCode(bytes)
    }

    pub fn of(module: &Module) -> Option<MachineCode> {
        module.serialize().ok().map(MachineCode)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn to_module(&self, engine: &Engine) -> wasmtime::Result<Module> {
        // SAFETY: the bytes are the compiler's output, as `new` requires.
        unsafe { Module::deserialize(engine, &self.0) }
    }

    /// `scratch` is a directory on disk for temporary files, if there is one.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn to_component(&self, engine: &Engine, scratch: Option<&Path>) -> wasmtime::Result<Component> {
        #[cfg(target_os = "linux")]
        if self.0.len() >= MIN_MAPPED_SIZE {
            // A cache may be read-only, and either place may be full or forbid running code.
            let temp_dir = std::env::temp_dir();
            if let Some(component) =
                scratch.into_iter().chain([&*temp_dir]).find_map(|dir| self.map_from(dir, engine))
            {
                return Ok(component);
            }
        }
        // SAFETY: the bytes are the compiler's output, as `new` requires.
        unsafe { Component::deserialize(engine, &self.0) }
    }

    /// A Python or JavaScript plugin is mostly the initial content of its memory. From bytes, wasmtime
    /// keeps that in memory twice. From a file, instances map it, and the system need keep only the
    /// pages that calls use.
    #[cfg(target_os = "linux")]
    fn map_from(&self, dir: &Path, engine: &Engine) -> Option<Component> {
        use std::io::Write;

        let mut file = tempfile::tempfile_in(dir).ok()?;
        // After one large write, Linux may cache the file in large pieces, and map each one whole.
        self.0.chunks(16 << 10).try_for_each(|chunk| file.write_all(chunk)).ok()?;
        // SAFETY: the file contains the compiler's output. It has no name, so nothing can change it.
        unsafe { MachineCodeFile::new(file) }.to_component(engine)
    }
}

/// An open file that starts with machine code, which is mapped and not copied.
pub(super) struct MachineCodeFile(#[cfg_attr(not(target_os = "linux"), expect(dead_code))] File);

impl MachineCodeFile {
    /// # Safety
    ///
    /// The file must start with bytes that `MachineCode::new` would accept, and must not change while
    /// its code is in use.
    pub unsafe fn new(file: File) -> MachineCodeFile {
        MachineCodeFile(file)
    }

    pub fn to_module(&self, engine: &Engine) -> Option<Module> {
        // SAFETY: the file is as `new` requires.
        unsafe { Module::deserialize_file(engine, self.path()?) }.ok()
    }

    pub fn to_component(&self, engine: &Engine) -> Option<Component> {
        // SAFETY: the file is as `new` requires.
        unsafe { Component::deserialize_file(engine, self.path()?) }.ok()
    }

    /// wasmtime wants a path. This one leads to the open file, even if it has no name or was replaced.
    fn path(&self) -> Option<PathBuf> {
        #[cfg(target_os = "linux")]
        return Some(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.0)).into());
        #[cfg(not(target_os = "linux"))]
        None
    }
}

/// Returns freed memory to the system. glibc would keep it, and after compiling a large
/// plugin it is tens or hundreds of megabytes.
pub(super) fn release_free_memory() {
    // Neither std nor rustix wraps this, because it belongs to glibc's allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointer, and locks each arena as `malloc` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
