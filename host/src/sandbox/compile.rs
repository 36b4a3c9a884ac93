//! From a plugin's bytes to machine code and a manifest, off the threads that run calls.

use std::sync::Arc;

use tokio::sync::{Semaphore, oneshot};
use wasmtime::Engine;

use super::code::{self, Loaded, Source};
use super::function_cache::{self, FunctionCache};
use super::shape::{self, Manifest};
use super::{Limits, Sandbox, engine, inspect};
use crate::tool::{Problem, ProblemKind};

/// Plugins larger than this take seconds, and queue apart from the rest.
const LARGE: u64 = 1 << 20;
const LANE_WIDTH: usize = 2;
pub(super) const AT_ONCE: usize = 2 * LANE_WIDTH;

/// Bounds the compiles that run at once, so that they cannot take all memory, and a huge plugin
/// never stands before a small one.
pub(super) struct Lanes([Arc<Semaphore>; 2]);

impl Default for Lanes {
    fn default() -> Lanes {
        Lanes([LANE_WIDTH; 2].map(|width| Arc::new(Semaphore::new(width))))
    }
}

pub(super) struct Compiled {
    pub manifest: Manifest,
    /// The machine code, if the cache would not take it.
    pub uncached: Option<Arc<[u8]>>,
    pub loaded: Arc<Loaded>,
}

impl Sandbox {
    /// Each problem completes a sentence that starts with the file's name.
    pub(super) async fn compile(
        &self,
        id: &str,
        source: &Source,
        limits: Limits,
    ) -> Result<Compiled, Problem> {
        if self.0.options.precompiled_only {
            return Err(Problem::new(
                ProblemKind::Plugin,
                "is not in the compile cache, and compiling is turned off",
            )
            .with_help("run `toolcrib check` with the same cache directory"));
        }
        let lane = self.0.lanes.0[usize::from(source.size > LARGE)].clone().acquire_owned().await;
        let (sandbox, bytes) = (self.clone(), source.clone());
        // The lane goes with the thread, which runs on even if this future is dropped.
        let (machine_code, component, docs, _lane) = on_own_thread(move || {
            let wasm = bytes.read()?;
            let machine_code = sandbox.translate(&wasm).map_err(|error| inspect::not_compiled(&error))?;
            let component = code::deserialize(&sandbox.0.engine, &machine_code)
                .map_err(|error| inspect::not_compiled(&error))?;
            Ok((machine_code, component, shape::Docs::of(&wasm), lane))
        })
        .await?;
        let (manifest, loaded) = shape::describe(self, id, &component, docs, limits).await?;

        let (sandbox, hash) = (self.clone(), source.hash);
        on_own_thread(move || {
            let json =
                serde_json::to_vec(&manifest).map_err(|error| Problem::new(ProblemKind::System, error))?;
            let is_cached = sandbox.keep(&sandbox.0.cache.plugin_entry(&hash), &[&json, &machine_code]);
            let uncached = (!is_cached).then(|| machine_code.into());
            release_free_memory();
            Ok(Compiled { manifest, uncached, loaded: Arc::new(loaded) })
        })
        .await
    }

    fn translate(&self, wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
        let mut config = engine::config(self.0.layout);
        let family = function_cache::family(wasm)
            .filter(|_| self.cache_dir().is_some())
            .map(|family| self.0.cache.entry(&family));
        let functions = family.map(|entry| {
            let [pack] = self.0.cache.read(&entry).unwrap_or_default();
            (entry, Arc::new(FunctionCache::from_pack(pack)))
        });
        if let Some((_, functions)) = &functions {
            config.enable_incremental_compilation(functions.clone())?;
        }
        // An engine and a thread pool of its own: in rayon's shared pool a small plugin would wait
        // for all of a large one's functions, and the compiler's buffers would never be freed.
        let (compiler, threads) = (Engine::new(&config)?, rayon::ThreadPoolBuilder::new().build()?);
        let machine_code = threads.install(|| compiler.precompile_component(wasm))?;
        if let Some((entry, pack)) =
            functions.and_then(|(entry, functions)| Some((entry, functions.new_pack()?)))
        {
            self.keep(&entry, &[&pack]);
        }
        Ok(machine_code)
    }

    fn keep(&self, entry: &str, blocks: &[&[u8]]) -> bool {
        self.0.cache.write(entry, blocks, &|other| self.0.codes.is_in_use(other))
    }
}

/// Like `spawn_blocking`, but a runtime that shuts down does not wait for it, and a panic in the
/// compiler is the plugin's problem alone.
pub(super) async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let (sender, receiver) = oneshot::channel();
    let thread = std::thread::Builder::new().name("toolcrib-compile".into()).stack_size(8 << 20);
    let started = thread.spawn(move || drop(sender.send(work())));
    started
        .map_err(|error| Problem::new(ProblemKind::System, format_args!("could not be compiled: {error}")))?;
    receiver.await.unwrap_or_else(|_| Err(Problem::new(ProblemKind::Plugin, "crashed the compiler")))
}

/// glibc keeps what the compiler freed, which is hundreds of megabytes for a large plugin.
fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointer, and locks each arena as `malloc` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
