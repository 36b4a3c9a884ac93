//! Turns machine code into something that wasmtime can run.
//!
//! The code is always copied. Mapping the cache's file would be a little faster, but damage to the file
//! would then change the code under a running guest.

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

    pub fn to_module(&self, engine: &Engine) -> wasmtime::Result<Module> {
        // SAFETY: the bytes are the compiler's output, as `new` requires.
        unsafe { Module::deserialize(engine, &self.0) }
    }

    pub fn to_component(&self, engine: &Engine) -> wasmtime::Result<Component> {
        #[cfg(target_os = "linux")]
        if let Some(component) = self.to_mapped_component(engine) {
            return Ok(component);
        }
        // SAFETY: the bytes are the compiler's output, as `new` requires.
        unsafe { Component::deserialize(engine, &self.0) }
    }

    /// A Python or JavaScript plugin is mostly the initial content of its memory. From bytes, wasmtime
    /// keeps that twice: as loaded, and in a file that instances map. If the copy is itself a file in
    /// memory, instances map that one. This is `None` if the system does not allow such a file.
    #[cfg(target_os = "linux")]
    fn to_mapped_component(&self, engine: &Engine) -> Option<Component> {
        use std::os::fd::AsRawFd;
        use std::os::unix::fs::FileExt;

        use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

        /// For less code than this, the saving is not worth the extra system calls.
        const MIN_SIZE: usize = 1 << 20;
        const EMPTY_PAGE: [u8; 4096] = [0; 4096];

        if self.0.len() < MIN_SIZE {
            return None;
        }
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = std::fs::File::from(memfd_create("toolcrib-code", flags).ok()?);
        file.set_len(self.0.len() as u64).ok()?;
        // A page that is not written takes no memory.
        for (offset, page) in (0..).step_by(EMPTY_PAGE.len()).zip(self.0.chunks(EMPTY_PAGE.len())) {
            if page != EMPTY_PAGE {
                file.write_all_at(page, offset).ok()?;
            }
        }
        fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW).ok()?;
        // SAFETY: the file contains the compiler's output, and its seals prevent any change.
        unsafe { Component::deserialize_file(engine, format!("/proc/self/fd/{}", file.as_raw_fd())) }.ok()
    }
}

/// Returns freed memory to the system. glibc would keep it, and after compiling or loading a large
/// plugin it is tens or hundreds of megabytes.
pub(super) fn release_free_memory() {
    // Neither std nor rustix wraps this, because it belongs to glibc's allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointer, and locks each arena as `malloc` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
