//! Bytes to tools. Three lifetimes are kept apart: a [`Sandbox`] per process, a [`Plugin`] per
//! version of a file, and an `instance` per call. `capability` holds what a guest may import, and
//! `shape` what it may export.

mod blocks;
mod cache;
mod capability;
mod code;
mod compile;
mod engine;
mod failure;
mod function_cache;
mod grants;
mod inspect;
mod instance;
mod limits;
mod plugin;
pub(crate) mod private_dir;
mod settings;
mod shape;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use wasmtime::Engine;
use wasmtime::component::Linker;

pub use capability::files::Dir;
pub(crate) use capability::files::Protected;
pub use capability::http::{HostGrant, Network};
pub use capability::secrets::Secret;
pub use capability::state::{StateStore, StateTransaction, StateWrite};
pub(crate) use code::{Hash, Source};
pub use grants::Grants;
pub(crate) use inspect::{MAX_PLUGIN_SIZE, check_header, is_incomplete, too_large};
pub use limits::Limits;
pub use plugin::Plugin;
pub use settings::PluginSettings;

use crate::tool::{Problem, ProblemKind};

/// Most calls that may run at once. Each reserves address space, whether it is used or not.
const MAX_CONCURRENCY: usize = 4096;

/// The engine, the pool of instances, the queue and the compile cache. One serves any number of
/// registries and folders, and the same bytes compile once in it. A clone is a handle to the same one.
///
/// ```no_run
/// use toolcrib::{PluginSettings, Registry, Sandbox};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let sandbox = Sandbox::builder().concurrency(16).build()?;
/// let plugin = sandbox.load("text", std::fs::read("text.wasm")?, &PluginSettings::new()).await?;
/// Registry::new().add_provider(plugin)?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    options: SandboxBuilder,
    engine: Engine,
    layout: engine::Layout,
    linker: Linker<instance::Guest>,
    queue: limits::Queue,
    cache: cache::Cache,
    codes: code::Codes,
    lanes: compile::Lanes,
}

/// The settings of a [`Sandbox`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SandboxBuilder {
    pub(crate) cache_dir: Option<PathBuf>,
    cache_size: u64,
    concurrency: usize,
    queue: usize,
    precompiled_only: bool,
}

impl Sandbox {
    /// The default settings, to change.
    pub fn builder() -> SandboxBuilder {
        let cache_dir = dirs::cache_dir().map(|dir| dir.join("toolcrib"));
        SandboxBuilder {
            cache_dir,
            cache_size: 2 << 30,
            concurrency: 64,
            queue: 1024,
            precompiled_only: false,
        }
    }

    /// The process's sandbox with the default settings, which a [`Folder`](crate::Folder) uses unless given another.
    pub fn shared() -> Result<Sandbox, Problem> {
        static SHARED: LazyLock<Result<Sandbox, Problem>> = LazyLock::new(|| Sandbox::builder().build());
        SHARED.clone()
    }

    /// Where compiled code is kept, if anywhere.
    pub fn cache_dir(&self) -> Option<&Path> {
        self.0.options.cache_dir.as_deref()
    }
}

impl SandboxBuilder {
    /// Where to keep compiled code. The default is `toolcrib` in the user's cache directory.
    /// Processes can share it, and one that cannot be written only costs time.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> SandboxBuilder {
        SandboxBuilder { cache_dir: Some(dir.into()), ..self }
    }

    /// Keeps compiled code in memory alone.
    pub fn no_cache(self) -> SandboxBuilder {
        SandboxBuilder { cache_dir: None, ..self }
    }

    /// The cache's size in bytes, past which the entries longest unused go. The default is 2 GiB.
    pub fn cache_size(self, bytes: u64) -> SandboxBuilder {
        SandboxBuilder { cache_size: bytes, ..self }
    }

    /// Calls that run at once, from 1 to 4,096. The default is 64.
    pub fn concurrency(self, calls: usize) -> SandboxBuilder {
        SandboxBuilder { concurrency: calls, ..self }
    }

    /// Calls that may wait for their turn. Any more get `busy`. The default is 1,024.
    pub fn queue(self, calls: usize) -> SandboxBuilder {
        SandboxBuilder { queue: calls, ..self }
    }

    /// Loads only what is in the cache already, as after `toolcrib check`. Compiling has no budget
    /// and cannot be stopped, so a server may prefer never to do it.
    pub fn precompiled_only(self, only: bool) -> SandboxBuilder {
        SandboxBuilder { precompiled_only: only, ..self }
    }

    /// Makes the sandbox.
    pub fn build(self) -> Result<Sandbox, Problem> {
        if !(1..=MAX_CONCURRENCY).contains(&self.concurrency) {
            let message =
                format_args!("concurrency must be from 1 to {MAX_CONCURRENCY}, not {}", self.concurrency);
            return Err(Problem::new(ProblemKind::Config, message));
        }
        let failed = |error: wasmtime::Error| {
            Problem::new(ProblemKind::System, format_args!("cannot start the sandbox: {error:#}"))
        };
        let (engine, layout) = engine::for_running(self.concurrency + compile::AT_ONCE).map_err(failed)?;
        Ok(Sandbox(Arc::new(Shared {
            linker: capability::linker(&engine).map_err(failed)?,
            queue: limits::Queue::new(self.concurrency, self.queue),
            cache: cache::Cache::new(self.cache_dir.as_deref(), self.cache_size, &engine),
            codes: code::Codes::default(),
            lanes: compile::Lanes::default(),
            options: self,
            engine,
            layout,
        })))
    }
}

impl PartialEq for Sandbox {
    fn eq(&self, other: &Sandbox) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sandbox").field(&self.0.options).finish()
    }
}
