//! Takes a plugin from its bytes to code that is ready to instantiate. [`Loader`] owns the parts: the
//! `compiler`, the `entries` in the `cache` on disk, the `code` in memory, and the `shared_modules`
//! that plugins have in common. `inspect` explains why a file is not a component. `known_hashes` and
//! `borrow` shorten a large plugin's start.
//!
//! The loader knows nothing of grants or calls. It runs a plugin only once, with no grants, to ask for
//! its tools. Its problems' messages have no subject, as in "is empty": the caller puts the name of the
//! file or the plugin in front.

pub(crate) mod blocks;
mod borrow;
mod buffer;
mod by_hash;
mod cache;
mod code;
mod compiler;
mod entries;
mod image;
mod inspect;
mod known_hashes;
mod shared;
mod shared_modules;
mod source;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Semaphore;
use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

pub(crate) use buffer::temporary_buffer;
pub(super) use code::Code;
pub(crate) use compiler::WorkerCommand;
#[cfg(feature = "_fuzzing")]
pub use compiler::split_for_fuzzing;
pub(super) use compiler::{Worker, is_worker};
pub use compiler::{run_compile_worker, run_if_compile_worker};
pub(crate) use inspect::{MAX_PLUGIN_SIZE, check_file, is_incomplete, too_large};
pub(crate) use known_hashes::KnownHashes;
pub(crate) use source::Source;

use super::guest::Guest;
use super::hash::Hash;
use super::limits::Limits;
use super::shape::{Docs, Linked};
use super::thread::on_own_thread;
use super::{capability, engine, shape};
use crate::admission::release_free_memory;
use crate::tool::{Problem, ProblemKind};
use cache::Cache;
use code::{Loaded, LoadedCode, Outline};
use compiler::{Compiled, Compiler};
use entries::Entries;
use image::MachineCode;
use shared::{SharedCode, SharedModule};
use shared_modules::SharedModules;

/// The maximum number of plugins that are asked for their tools at once. Each takes a slot in the pool.
const MAX_DESCRIBING: usize = 4;
/// The maximum number of plugins that keep their own compiled code while their shared code compiles.
const MAX_AWAITING_SHARED: usize = 8;

pub(super) struct Loader {
    pub known_hashes: KnownHashes,
    engine: Engine,
    linker: Linker<Guest>,
    compiler: Compiler,
    entries: Arc<Entries>,
    shared_modules: SharedModules,
    loaded: LoadedCode,
    describing: Semaphore,
    awaiting_shared: Semaphore,
    cache_dir: Option<PathBuf>,
    precompiled_only: bool,
}

pub(super) struct LoaderOptions<'a> {
    pub cache_dir: Option<&'a Path>,
    pub cache_size: u64,
    pub precompiled_only: bool,
    pub worker: Option<Worker>,
    /// How many calls may have an instance at once, which sets the size of the engine's pool.
    pub max_calls: usize,
}

/// A plugin that has just been compiled, before it is linked.
struct Parts {
    machine_code: MachineCode,
    /// Each shared module, with its WebAssembly.
    shared: Vec<(Arc<SharedCode>, Arc<Vec<u8>>)>,
    /// Whether all of those have been compiled before.
    is_shared_code_compiled: bool,
}

impl Loader {
    pub fn new(options: LoaderOptions) -> wasmtime::Result<Loader> {
        let (engine, layout) = engine::for_running(options.max_calls + MAX_DESCRIBING)?;
        let mut linker = Linker::new(&engine);
        capability::link(&mut linker)?;
        let cache_dir = options.cache_dir.map(Path::to_owned);
        let compiled = options.cache_dir.map(|dir| dir.join("compiled"));
        let entries = Arc::new(Entries::new(Cache::new(compiled, options.cache_size, &engine)));
        Ok(Loader {
            known_hashes: KnownHashes::new(options.cache_dir, &engine, entries.clone()),
            compiler: Compiler::new(layout, options.worker),
            shared_modules: SharedModules {
                engine: engine.clone(),
                entries: entries.clone(),
                cache_dir: cache_dir.clone(),
            },
            entries,
            loaded: LoadedCode::default(),
            describing: Semaphore::new(MAX_DESCRIBING),
            awaiting_shared: Semaphore::new(MAX_AWAITING_SHARED),
            cache_dir,
            precompiled_only: options.precompiled_only,
            engine,
            linker,
        })
    }

    /// Returns the code for `hash` if its manifest is in memory or in the cache. It blocks on a read.
    pub fn find(&self, hash: Hash) -> Option<Arc<Code>> {
        let code = self.entries.plugin(hash);
        if code.manifest().is_none() {
            let _ = code.outline.set(self.entries.read_outline(hash)?);
        }
        Some(code)
    }

    /// Returns the code for `source`, and compiles it unless it is already in memory.
    pub async fn compile_once(
        self: &Arc<Self>,
        id: &str,
        source: &Source,
        limits: Limits,
    ) -> Result<Arc<Code>, Problem> {
        let code = self.entries.plugin(source.hash);
        let mut uncached = code.lock_for_loading().await;
        if code.manifest().is_none() {
            // The loaded code is dropped, so that a plugin that is never called stays small.
            let outline;
            (outline, _, *uncached) = self.compile(id, source, limits).await?;
            let _ = code.outline.set(outline);
        }
        drop(uncached);
        Ok(code)
    }

    /// Whether the cache has all of this code. It blocks on the disk.
    pub fn is_cached(&self, code: &Code) -> bool {
        let shared = code.outline.get().into_iter().flat_map(|outline| &outline.shared);
        shared.map(|shared| shared.hash).chain([code.hash]).all(|hash| self.entries.is_cached(hash))
    }

    /// Returns the machine code if it is already loaded. This is all that most calls need.
    pub fn linked(&self, code: &Code) -> Option<Arc<Linked>> {
        self.loaded.get(code)
    }

    /// Loads the machine code from the cache, or compiles it again if an entry is missing or damaged.
    pub async fn load(
        self: &Arc<Self>,
        id: &str,
        code: &Arc<Code>,
        source: &Source,
        limits: Limits,
    ) -> Result<Arc<Linked>, Problem> {
        let mut uncached = code.lock_for_loading().await;
        if let Some(linked) = self.loaded.get(code) {
            return Ok(linked);
        }
        let loaded = match self.load_stored(code, uncached.clone()).await {
            Some(loaded) => loaded,
            None => {
                let loaded;
                (_, loaded, *uncached) = self.compile(id, source, limits).await?;
                loaded
            }
        };
        let linked = loaded.linked.clone();
        self.loaded.insert(code, loaded);
        Ok(linked)
    }

    /// Like `load`, but gives up where that would compile.
    pub async fn load_if_stored(self: &Arc<Self>, code: &Arc<Code>) {
        let uncached = code.lock_for_loading().await;
        if self.loaded.get(code).is_none()
            && let Some(loaded) = self.load_stored(code, uncached.clone()).await
        {
            self.loaded.insert(code, loaded);
        }
    }

    async fn load_stored(
        self: &Arc<Self>,
        code: &Arc<Code>,
        uncached: Option<Arc<MachineCode>>,
    ) -> Option<Loaded> {
        let mut modules = Vec::new();
        for shared in &code.outline.get()?.shared {
            modules.push(self.shared_modules.load(shared).await?);
        }
        let (loader, code) = (self.clone(), code.clone());
        let link = move || {
            let machine_code =
                uncached.or_else(|| loader.entries.open_plugin(code.hash)?.read_code().map(Arc::new))?;
            let component = machine_code.to_component(&loader.engine, loader.cache_dir.as_deref()).ok()?;
            Some(Loaded { linked: loader.link(&code, &component, &modules)?, modules })
        };
        tokio::task::spawn_blocking(link).await.ok()?
    }

    fn link(&self, code: &Code, component: &Component, modules: &[Arc<SharedModule>]) -> Option<Arc<Linked>> {
        code.manifest()?.shape.link(&*self.linker_with(modules).ok()?, component).ok().map(Arc::new)
    }

    /// The host's imports, and a plugin's shared modules under the names that its machine code expects.
    fn linker_with(&self, modules: &[Arc<SharedModule>]) -> wasmtime::Result<Cow<'_, Linker<Guest>>> {
        let mut linker = Cow::Borrowed(&self.linker);
        for (position, shared) in modules.iter().enumerate() {
            linker.to_mut().root().module(&compiler::import_name(position), &shared.module)?;
        }
        Ok(linker)
    }

    /// Compiles a plugin, asks it for its tools, and stores both in the cache. The last value is the
    /// machine code, if the cache could not store it.
    #[tracing::instrument(level = "debug", skip(self, source, limits))]
    async fn compile(
        self: &Arc<Self>,
        id: &str,
        source: &Source,
        limits: Limits,
    ) -> Result<(Outline, Loaded, Option<Arc<MachineCode>>), Problem> {
        if self.precompiled_only {
            if let Some(fault) = self.entries.fault(source.hash) {
                return Err(Problem::plugin(
                    format_args!(
                        "cannot be loaded from the compile cache ({fault}), and compiling is turned off"
                    ),
                    "let this user read the cache, and let only this user or root write to it",
                ));
            }
            return Err(Problem::plugin(
                "is not in the compile cache, and compiling is turned off",
                "run `toolcrib check` with the same cache directory",
            ));
        }
        let mut parts = self.compile_own_code(source).await?;
        // On a first start, every plugin in a folder may wait for the same interpreter. Beyond a few,
        // they give up what they hold and compile it again afterwards.
        let mut place = None;
        if !parts.is_shared_code_compiled {
            place = self.awaiting_shared.try_acquire().ok();
            if place.is_none() {
                drop(parts);
                place = self.awaiting_shared.acquire().await.ok();
                parts = self.compile_own_code(source).await?;
            }
        }
        let Parts { machine_code, shared: with_wasm, .. } = parts;
        let (mut shared, mut modules) = (Vec::new(), Vec::new());
        for (code, wasm) in with_wasm {
            modules.push(self.shared_modules.load_or_compile(&code, wasm, &self.compiler).await?);
            shared.push(code);
        }
        drop(place);

        let place = self.describing.acquire().await;
        let (loader, to_read) = (self.clone(), source.clone());
        let (machine_code, component, docs) = on_own_thread(move || {
            let component = machine_code
                .to_component(&loader.engine, loader.cache_dir.as_deref())
                .map_err(inspect::does_not_fit_pool)?;
            Ok((machine_code, component, Docs::of(&to_read.read()?)))
        })
        .await?;
        let linker = self
            .linker_with(&modules)
            .map_err(|error| Problem::caused_by(ProblemKind::System, "could not be linked", error))?;
        let supplied: Vec<_> = (0..modules.len()).map(compiler::import_name).collect();
        let (manifest, linked) = shape::describe(&linker, &component, &supplied, docs, id, limits).await?;
        drop(place);

        let (loader, hash) = (self.clone(), source.hash);
        on_own_thread(move || {
            let outline = Outline { manifest, shared };
            let is_cached = loader.entries.write_plugin(hash, &outline, &machine_code);
            let uncached = (!is_cached).then_some(machine_code).map(Arc::new);
            // After compiling a large plugin, this is tens or hundreds of megabytes.
            release_free_memory();
            Ok((outline, Loaded { linked: Arc::new(linked), modules }, uncached))
        })
        .await
    }

    async fn compile_own_code(self: &Arc<Self>, source: &Source) -> Result<Parts, Problem> {
        let (loader, to_read) = (self.clone(), source.clone());
        let Compiled { machine_code, shared } =
            self.compiler.compile(source.size, move || to_read.read().map(Arc::new)).await?;
        on_own_thread(move || {
            let identify = |wasm: Vec<u8>| (loader.entries.shared(Hash::of(&wasm)), Arc::new(wasm));
            let shared: Vec<_> = shared.into_iter().map(identify).collect();
            let is_shared_code_compiled =
                shared.iter().all(|(code, _)| code.is_in_memory() || loader.entries.is_cached(code.hash));
            // SAFETY: the compiler has just produced it.
            Ok(Parts {
                machine_code: unsafe { MachineCode::new(machine_code) },
                shared,
                is_shared_code_compiled,
            })
        })
        .await
    }
}
