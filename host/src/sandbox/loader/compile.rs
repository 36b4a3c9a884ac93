//! Compiles a component's bytes to the bytes of its machine code. It runs no guest, and touches no
//! file and no part of the sandbox.

use std::sync::Arc;

use wasmtime::{CacheStore, Engine};

use crate::sandbox::engine::{self, Layout};

/// Returns machine code for any engine with this `layout`. It blocks, for seconds if `wasm` is large.
/// `functions` may supply functions that were compiled earlier, and is given the new ones.
pub(super) fn compile(
    wasm: &[u8],
    layout: Layout,
    functions: Option<Arc<dyn CacheStore>>,
) -> wasmtime::Result<Vec<u8>> {
    let mut config = engine::config(layout);
    if let Some(functions) = functions {
        config.enable_incremental_compilation(functions)?;
    }
    // Each compile has its own engine and thread pool. In rayon's shared pool, a small plugin would
    // wait for all of a large one's functions, and a shared engine would never free its buffers.
    let compiler = Engine::new(&config)?;
    rayon::ThreadPoolBuilder::new().build()?.install(|| compiler.precompile_component(wasm))
}

/// Returns the compiler's freed memory to the system. glibc would keep it, and for a large plugin it
/// is hundreds of megabytes.
pub(super) fn release_free_memory() {
    // Neither std nor rustix wraps this, because it belongs to glibc's allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointer, and locks each arena as `malloc` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
