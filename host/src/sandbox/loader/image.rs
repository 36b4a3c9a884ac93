//! Turns machine code into something that wasmtime can run.
//!
//! Code that stays loaded is always a copy. If it were mapped from the cache, damage to the file would
//! change the code under a running guest.

use std::env::temp_dir;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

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

    /// `scratch` is a directory on disk for temporary files, if there is one.
    pub fn to_module(&self, engine: &Engine, scratch: Option<&Path>) -> wasmtime::Result<Module> {
        match self.private_copies(scratch).find_map(|file| file.to_module(engine)) {
            Some(module) => Ok(module),
            // SAFETY: the bytes are the compiler's output, as `new` requires.
            None => unsafe { Module::deserialize(engine, &self.0) },
        }
    }

    /// Like `to_module`.
    pub fn to_component(&self, engine: &Engine, scratch: Option<&Path>) -> wasmtime::Result<Component> {
        match self.private_copies(scratch).find_map(|file| file.to_component(engine)) {
            Some(component) => Ok(component),
            // SAFETY: as in `to_module`.
            None => unsafe { Component::deserialize(engine, &self.0) },
        }
    }

    /// A call uses a fraction of an interpreter and its snapshot. From bytes, wasmtime keeps all of them
    /// in memory, and the snapshot twice. From a file, the system need keep only the pages that calls use.
    fn private_copies(&self, scratch: Option<&Path>) -> impl Iterator<Item = MachineCodeFile> {
        // A cache may be read-only, and either place may be full or forbid running code.
        let places =
            is_worth_mapping(self.0.len() as u64).then(|| [scratch.map(Path::to_owned), Some(temp_dir())]);
        places.into_iter().flatten().flatten().filter_map(|dir| {
            let mut file = tempfile::tempfile_in(dir).ok()?;
            // After one large write, Linux may cache the file in large pieces, and map each one whole.
            self.0.chunks(16 << 10).try_for_each(|chunk| file.write_all(chunk)).ok()?;
            // SAFETY: the file contains the compiler's output. It has no name, so nothing can change it.
            Some(unsafe { MachineCodeFile::new(file) })
        })
    }
}

/// For smaller code, mapping a file saves too little time and memory.
pub(super) fn is_worth_mapping(size: u64) -> bool {
    cfg!(target_os = "linux") && size >= 4 << 20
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
