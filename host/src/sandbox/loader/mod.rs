//! Takes a plugin from its bytes to code that is ready to instantiate. [`Loader`] owns the parts:
//! the `cache` on disk, the `code` in memory, and the `lanes` in which plugins wait to `compile`.
//! `inspect` explains why a file cannot be loaded.
//!
//! The loader knows nothing of grants or calls. It runs a plugin only once, with no grants, to ask for
//! its tools. Its problems' messages have no subject, as in "is empty": the caller puts the name of the
//! file or the plugin in front.

pub(crate) mod blocks;
mod cache;
mod code;
mod compile;
mod function_cache;
mod inspect;
mod lanes;
mod source;

use std::path::Path;
use std::sync::Arc;

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

pub(super) use code::Code;
pub(crate) use inspect::{MAX_PLUGIN_SIZE, check_file, is_incomplete, too_large};
pub(crate) use source::Source;

use super::engine::{self, Layout};
use super::guest::Guest;
use super::hash::Hash;
use super::limits::Limits;
use super::shape::{Docs, Linked, Manifest};
use super::thread::on_own_thread;
use super::{capability, shape};
use crate::tool::{Problem, ProblemKind};
use cache::Cache;
use code::CodeTable;
use function_cache::FunctionCache;
use lanes::Lanes;

pub(super) struct Loader {
    engine: Engine,
    layout: Layout,
    linker: Linker<Guest>,
    cache: Cache,
    codes: CodeTable,
    lanes: Lanes,
    precompiled_only: bool,
}

pub(super) struct LoaderOptions<'a> {
    pub cache_dir: Option<&'a Path>,
    pub cache_size: u64,
    pub precompiled_only: bool,
    /// How many calls may run at once, which sets the size of the engine's pool.
    pub max_calls: usize,
}

struct Compiled {
    manifest: Manifest,
    linked: Arc<Linked>,
    /// The machine code, if the cache could not store it.
    uncached: Option<Arc<[u8]>>,
}

impl Loader {
    pub fn new(options: LoaderOptions) -> wasmtime::Result<Loader> {
        // Each compile also runs its plugin once, to list the tools.
        let (engine, layout) = engine::for_running(options.max_calls + lanes::MAX_COMPILES)?;
        let mut linker = Linker::new(&engine);
        capability::link(&mut linker)?;
        Ok(Loader {
            cache: Cache::new(options.cache_dir, options.cache_size, &engine),
            codes: CodeTable::default(),
            lanes: Lanes::new(),
            precompiled_only: options.precompiled_only,
            engine,
            layout,
            linker,
        })
    }

    /// Returns the code for `hash` if its manifest is in memory or in the cache. It blocks on a read.
    pub fn find(&self, hash: Hash) -> Option<Arc<Code>> {
        let code = self.codes.get_or_insert(hash);
        if code.manifest().is_none() {
            let [json] = self.cache.read(&self.cache.entry_name(hash))?;
            let _ = code.manifest.set(serde_json::from_slice(&json).ok()?);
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
        let code = self.codes.get_or_insert(source.hash);
        let mut uncached = code.lock_for_loading().await;
        if code.manifest().is_none() {
            // The linked code is dropped, so that a plugin that is never called stays small.
            let compiled = self.compile(id, source, limits).await?;
            *uncached = compiled.uncached;
            let _ = code.manifest.set(compiled.manifest);
        }
        drop(uncached);
        Ok(code)
    }

    /// Returns the machine code if it is already loaded. This is all that most calls need.
    pub fn linked(&self, code: &Code) -> Option<Arc<Linked>> {
        self.codes.linked(code)
    }

    /// Loads the machine code from the cache, or compiles it again if the entry is missing or damaged.
    pub async fn load(
        self: &Arc<Self>,
        id: &str,
        code: &Arc<Code>,
        source: &Source,
        limits: Limits,
    ) -> Result<Arc<Linked>, Problem> {
        let mut uncached = code.lock_for_loading().await;
        if let Some(linked) = self.codes.linked(code) {
            return Ok(linked);
        }
        let stored = tokio::task::spawn_blocking({
            let (loader, code, uncached) = (self.clone(), code.clone(), uncached.clone());
            move || loader.link_stored(&code, uncached.as_deref())
        });
        let linked = match stored.await.ok().flatten() {
            Some(linked) => Arc::new(linked),
            None => {
                let compiled = self.compile(id, source, limits).await?;
                *uncached = compiled.uncached;
                compiled.linked
            }
        };
        self.codes.set_linked(code, linked.clone());
        Ok(linked)
    }

    fn link_stored(&self, code: &Code, uncached: Option<&[u8]>) -> Option<Linked> {
        let component = match uncached {
            Some(machine_code) => self.deserialize(machine_code),
            None => {
                let [_manifest, machine_code] = self.cache.read(&self.cache.entry_name(code.hash))?;
                self.deserialize(&machine_code)
            }
        };
        code.manifest()?.shape.link(&self.linker, &component.ok()?).ok()
    }

    /// Compiles a plugin, asks it for its tools, and stores both in the cache.
    #[tracing::instrument(level = "debug", skip(self, source, limits))]
    async fn compile(
        self: &Arc<Self>,
        id: &str,
        source: &Source,
        limits: Limits,
    ) -> Result<Compiled, Problem> {
        if self.precompiled_only {
            return Err(Problem::plugin(
                "is not in the compile cache, and compiling is turned off",
                "run `toolcrib check` with the same cache directory",
            ));
        }
        let permit = self.lanes.enter(source.size).await;
        // The permit moves to the thread, which keeps running even if this future is dropped.
        let (machine_code, component, docs, _permit) = on_own_thread({
            let (loader, source) = (self.clone(), source.clone());
            move || {
                let wasm = source.read()?;
                let machine_code = loader.machine_code(&wasm)?;
                let component = loader.deserialize(&machine_code).map_err(inspect::does_not_fit_pool)?;
                Ok((machine_code, component, Docs::of(&wasm), permit))
            }
        })
        .await?;
        let (manifest, linked) = shape::describe(&self.linker, &component, docs, id, limits).await?;

        let (loader, hash) = (self.clone(), source.hash);
        on_own_thread(move || {
            let json = serde_json::to_vec(&manifest)
                .map_err(|error| Problem::caused_by(ProblemKind::System, "could not be cached", error))?;
            let is_cached = loader.store(&loader.cache.entry_name(hash), &[&json, &machine_code]);
            let uncached = (!is_cached).then(|| machine_code.into());
            compile::release_free_memory();
            Ok(Compiled { manifest, linked: Arc::new(linked), uncached })
        })
        .await
    }

    /// Runs the compiler, with the functions that it compiled for similar plugins.
    fn machine_code(&self, wasm: &[u8]) -> Result<Vec<u8>, Problem> {
        let failed = |error| inspect::not_compiled(wasm, self.engine.get_wasm_features(), error);
        let Some(key) = function_cache::key(wasm).filter(|_| self.cache.is_enabled()) else {
            return compile::compile(wasm, self.layout, None).map_err(failed);
        };
        let entry = self.cache.entry_name(key);
        let [pack] = self.cache.read(&entry).unwrap_or_default();
        let functions = Arc::new(FunctionCache::from_pack(pack));
        let machine_code = compile::compile(wasm, self.layout, Some(functions.clone())).map_err(failed)?;
        if let Some(pack) = functions.replacement_pack() {
            self.store(&entry, &[&pack]);
        }
        Ok(machine_code)
    }

    fn store(&self, entry: &str, blocks: &[&[u8]]) -> bool {
        self.cache.write(entry, blocks, &|hash| self.codes.is_in_use(hash))
    }

    /// This copies the code. Mapping the cache's file would be a little faster, but damage to the file
    /// would then change the code under a running guest.
    fn deserialize(&self, machine_code: &[u8]) -> wasmtime::Result<Component> {
        // SAFETY: `machine_code` is the output of `compile`. It was either just produced, or read from
        // a cache entry that only this user can write and whose checksum matched.
        unsafe { Component::deserialize(&self.engine, machine_code) }
    }
}
