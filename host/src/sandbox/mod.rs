//! Turns a plugin's bytes into tools, and runs each call in a new instance.
//!
//! | lifetime | files |
//! | --- | --- |
//! | a process | [`Sandbox`], which has the `loader` (with its `engine`) and the queue |
//! | a version of a plugin | `plugin` and `version`, and the operator's `settings`, `limits` and `grants`, with their later `revisions` |
//! | the pause between two calls | `spare` makes the next instance, whose `early` start is watched |
//! | a call | `instance` runs it, `guest` is its store's data, and `failure` explains a crash |
//!
//! `capability` defines what a guest may import, and `shape` what it may export.

mod capability;
mod early;
mod engine;
mod escapes;
mod failure;
mod file_turns;
mod grants;
mod guest;
mod hash;
mod instance;
mod limits;
mod loader;
mod mask;
mod memory;
mod need;
mod needs;
mod plugin;
pub(crate) mod private_dir;
mod protected;
mod revisions;
mod settings;
mod shape;
mod spare;
mod thread;
mod time_slice;
mod version;
mod yields;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use capability::files::Dir;
pub use capability::http::{HostGrant, Network, Secret};
#[cfg(feature = "postgres")]
pub(crate) use capability::http::{SYSTEM_CERTIFICATES, read_certificates, tls_config};
#[cfg(feature = "storage")]
pub(crate) use capability::state::MAX_KEY_BYTES;
pub(crate) use capability::state::own_use::{millis_after, now_millis, within_store_timeout};
pub(crate) use capability::state::{SharedStore, StoreFault};
pub use capability::state::{StateAccess, StateStore, StateTransaction, StateWrite};
pub use grants::Grants;
pub(crate) use hash::Hash;
pub use limits::Limits;
#[cfg(feature = "_fuzzing")]
pub(crate) use loader::blocks;
#[cfg(feature = "_fuzzing")]
pub use loader::split_for_fuzzing;
pub(crate) use loader::{
    KnownHashes, MAX_PLUGIN_SIZE, Source, WorkerCommand, check_file, is_incomplete, temporary_buffer,
    too_large,
};
pub use loader::{run_compile_worker, run_if_compile_worker};
pub use need::Need;
#[cfg(feature = "cli")]
pub(crate) use need::entry as grant_for;
pub use plugin::Plugin;
pub(crate) use protected::Protected;
pub(crate) use revisions::Revisions;
pub use settings::PluginSettings;

use crate::admission::Turns;
use crate::tool::{Problem, ProblemKind};
use loader::{Loader, LoaderOptions, Worker};
use thread::on_own_thread;
use version::Runtime;

/// The highest setting for concurrency. Each slot reserves address space, whether or not it is used.
const MAX_CONCURRENCY: usize = 4096;

/// Compiles plugins and runs their calls. It owns the WebAssembly engine, the pool of instances, the
/// queue of calls and the compile cache.
///
/// One sandbox can serve any number of registries and folders, and compiles the same bytes only once.
/// A clone is another handle to the same sandbox.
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
pub struct Sandbox {
    options: Arc<SandboxBuilder>,
    runtime: Runtime,
}

/// The settings of a [`Sandbox`]. Start from [`Sandbox::builder`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SandboxBuilder {
    pub(crate) cache_dir: Option<PathBuf>,
    cache_size: u64,
    concurrency: usize,
    queue: usize,
    precompiled_only: bool,
    pub(crate) compile_worker: Option<WorkerCommand>,
    compile_timeout: Duration,
    compile_memory: usize,
}

impl Sandbox {
    /// Returns a builder with the default settings.
    pub fn builder() -> SandboxBuilder {
        SandboxBuilder {
            cache_dir: dirs::cache_dir().map(|dir| dir.join("toolcrib")),
            cache_size: 2 << 30,
            concurrency: 64,
            queue: 1024,
            precompiled_only: false,
            compile_worker: None,
            compile_timeout: Duration::from_secs(300),
            compile_memory: 4 << 30,
        }
    }

    /// Returns the process's shared sandbox, which has the default settings. A [`Folder`](crate::Folder)
    /// uses it unless it is given another.
    ///
    /// # Errors
    ///
    /// A [`System`](ProblemKind::System) problem if the engine cannot start on this machine.
    pub fn shared() -> Result<Sandbox, Problem> {
        static SHARED: LazyLock<Result<Sandbox, Problem>> = LazyLock::new(|| Sandbox::builder().build());
        SHARED.clone()
    }

    /// The directory in which compiled code is kept, if there is one.
    pub fn cache_dir(&self) -> Option<&Path> {
        self.options.cache_dir.as_deref()
    }

    /// Loads a plugin, and compiles it unless it is in the cache.
    ///
    /// `bytes` are a WebAssembly component. `id` names the plugin in the registry and the log, and its
    /// state is stored under that name. `settings` give its limits, grants and overrides.
    ///
    /// # Errors
    ///
    /// - [`Plugin`](ProblemKind::Plugin) if the bytes are not a component that can run here, do not
    ///   match their pin, or describe their tools wrongly.
    /// - [`Config`](ProblemKind::Config) or [`Definition`](ProblemKind::Definition) if a grant would
    ///   expose the host's own files, or an override does not fit the tool.
    /// - [`System`](ProblemKind::System) if the compiler's thread or process cannot be started.
    pub async fn load(
        &self,
        id: &str,
        bytes: impl Into<Vec<u8>>,
        settings: &PluginSettings,
    ) -> Result<Plugin, Problem> {
        let (loader, bytes) = (self.runtime.loader.clone(), Arc::new(bytes.into()));
        let load = async {
            // Holding the cached code keeps it in memory, where `load_source` finds it.
            let (_cached, source) = on_own_thread(move || {
                check_file(&bytes)?;
                let source = Source::new(&bytes.clone(), move || Ok(bytes.to_vec()));
                Ok((loader.find(source.hash), source))
            })
            .await?;
            self.protected().check(&settings.grants)?;
            self.load_source(id, &source, settings).await
        };
        load.await.map_err(|problem| problem.with_prefix(format_args!("plugin `{id}`")))
    }

    /// Loads a plugin, and compiles it unless it is in memory. The caller puts the file's name before
    /// a problem's message.
    pub(crate) async fn load_source(
        &self,
        id: &str,
        source: &Source,
        settings: &PluginSettings,
    ) -> Result<Plugin, Problem> {
        settings.check_pin(source.hash)?;
        let code = self.runtime.loader.compile_once(id, source, settings.limits.unwrap_or_default()).await?;
        // Overrides compile the schemas that they change.
        let (runtime, id, source, settings) =
            (self.runtime.clone(), id.to_owned(), source.clone(), settings.clone());
        on_own_thread(move || Plugin::new(&runtime, &id, code, &source, &settings)).await
    }

    /// Like `load_source`, but returns `None` if the plugin would have to be compiled. It blocks on a read.
    pub(crate) fn load_cached(
        &self,
        id: &str,
        source: &Source,
        settings: &PluginSettings,
    ) -> Option<Result<Plugin, Problem>> {
        if let Err(problem) = settings.check_pin(source.hash) {
            return Some(Err(problem));
        }
        let code = self.runtime.loader.find(source.hash)?;
        Some(Plugin::new(&self.runtime, id, code, source, settings))
    }

    pub(crate) fn known_hashes(&self) -> &KnownHashes {
        &self.runtime.loader.known_hashes
    }

    /// The sandbox's own paths, which grants must stay clear of.
    pub(crate) fn protected(&self) -> Protected {
        let mut protected = Protected::default();
        if let Some(dir) = self.cache_dir() {
            protected.forbid_writes("the compile cache", dir);
        }
        // Whoever can replace the running program already controls the host, worker or not.
        let this_program = std::env::current_exe().and_then(std::fs::canonicalize).ok();
        for path in self.options.compile_worker.iter().flat_map(WorkerCommand::paths) {
            if path.canonicalize().is_ok_and(|worker| Some(worker) != this_program) {
                protected.forbid_writes("the compile worker", path);
            }
        }
        protected
    }
}

impl SandboxBuilder {
    /// Sets where compiled code is kept. The default is `toolcrib` in the user's cache directory.
    /// Processes can share the directory. If it cannot be written, plugins still load, but each start
    /// compiles them again.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> SandboxBuilder {
        SandboxBuilder { cache_dir: Some(dir.into()), ..self }
    }

    /// Keeps compiled code only in memory.
    pub fn no_cache(self) -> SandboxBuilder {
        SandboxBuilder { cache_dir: None, ..self }
    }

    /// Sets the maximum size of the cache in bytes. Beyond it, the least recently used entries are
    /// deleted. The default is 2 GiB.
    pub fn cache_size(self, bytes: u64) -> SandboxBuilder {
        SandboxBuilder { cache_size: bytes, ..self }
    }

    /// Sets how many calls may run at once, from 1 to 4,096. The default is 64. From 8 upwards, one
    /// session's calls to one plugin leave about an eighth of these places free for others.
    pub fn concurrency(self, calls: usize) -> SandboxBuilder {
        SandboxBuilder { concurrency: calls, ..self }
    }

    /// Sets how many calls may wait to run. The default is 1,024. When the queue is full, a call
    /// of the session and plugin with the most waiting calls fails as `busy`.
    pub fn queue(self, calls: usize) -> SandboxBuilder {
        SandboxBuilder { queue: calls, ..self }
    }

    /// Loads only plugins that are already in the cache, as they are after `toolcrib check`. A server
    /// then spends no time or memory on compiling, whatever is put in its folder.
    pub fn precompiled_only(self, only: bool) -> SandboxBuilder {
        SandboxBuilder { precompiled_only: only, ..self }
    }

    /// Compiles in a separate process, which has limits on time and memory and is stopped when its
    /// plugin is no longer wanted. Without this, the sandbox compiles in threads, which have no limits
    /// and cannot be stopped.
    ///
    /// `program` is the `toolcrib` command, or a program that calls [`run_if_compile_worker`]. It must
    /// have the same version of this library. The code that it returns is run unchecked, so it must be
    /// as trusted as the host itself. The Tokio runtime needs its I/O driver.
    pub fn compile_worker(self, program: impl Into<PathBuf>) -> SandboxBuilder {
        self.compile_worker_command(&Command::new(program.into()))
    }

    /// Like [`compile_worker`](SandboxBuilder::compile_worker), for a worker that needs arguments, such as
    /// an interpreter with a script that calls [`run_compile_worker`]. It uses the command's program,
    /// arguments and variables, and nothing else. `compile-worker` is added as the last argument.
    pub fn compile_worker_command(self, command: &Command) -> SandboxBuilder {
        SandboxBuilder { compile_worker: Some(WorkerCommand::new(command)), ..self }
    }

    /// Sets how long one [worker](SandboxBuilder::compile_worker) may run. The default is 5 minutes.
    pub fn compile_timeout(self, timeout: Duration) -> SandboxBuilder {
        SandboxBuilder { compile_timeout: timeout, ..self }
    }

    /// Sets how many bytes of memory one [worker](SandboxBuilder::compile_worker) may use. The default
    /// is 4 GiB.
    pub fn compile_memory(self, bytes: usize) -> SandboxBuilder {
        SandboxBuilder { compile_memory: bytes, ..self }
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        if (1..=MAX_CONCURRENCY).contains(&self.concurrency) {
            return Ok(());
        }
        Err(Problem::config(format_args!(
            "concurrency must be from 1 to {MAX_CONCURRENCY}, not {}",
            self.concurrency
        )))
    }

    /// Creates the sandbox.
    ///
    /// # Errors
    ///
    /// - [`Config`](ProblemKind::Config) if the concurrency is out of range, or if a worker is set and
    ///   this process was itself started as one.
    /// - [`System`](ProblemKind::System) if the engine cannot start on this machine.
    pub fn build(self) -> Result<Sandbox, Problem> {
        self.check()?;
        // Otherwise a program that is its own worker would start copies of itself without end.
        if self.compile_worker.is_some() && loader::is_worker() {
            return Err(Problem::config(
                "this program was started as a compile worker, but did not act as one",
            )
            .with_help("call `toolcrib::run_if_compile_worker()` first in `main`"));
        }
        // A call that waits for a state lock gives up its running place, but keeps its instance.
        let aside = 8 + self.concurrency / 8;
        // So does one that waits for the calls that it has made. Each depth has room of its own for those, so that
        // the calls at one depth can never keep out those that they wait for.
        let callers = [4 + self.concurrency / 4, 2 + self.concurrency / 8, 1 + self.concurrency / 32];
        let loader = Loader::new(LoaderOptions {
            cache_dir: self.cache_dir.as_deref(),
            cache_size: self.cache_size,
            precompiled_only: self.precompiled_only,
            worker: self.compile_worker.clone().map(|command| Worker {
                command,
                timeout: self.compile_timeout,
                max_memory: self.compile_memory,
            }),
            max_calls: self.concurrency + aside + callers.iter().sum::<usize>() + spare::MAX_SPARES,
        });
        let loader = loader.map_err(|error| {
            Problem::new(ProblemKind::System, format_args!("cannot start the sandbox: {error:#}"))
                .with_source(error)
        })?;
        let queue = Turns::new(self.concurrency, aside, self.queue);
        let callers = Arc::new(callers.map(|places| Turns::new(places, 0, self.queue)));
        Ok(Sandbox {
            options: Arc::new(self),
            runtime: Runtime {
                loader: Arc::new(loader),
                queue: Arc::new(queue),
                callers,
                spares: Arc::default(),
            },
        })
    }
}

/// Two handles are equal if they refer to the same sandbox.
impl PartialEq for Sandbox {
    fn eq(&self, other: &Sandbox) -> bool {
        Arc::ptr_eq(&self.runtime.loader, &other.runtime.loader)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sandbox").field(&self.options).finish()
    }
}
