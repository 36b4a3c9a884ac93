//! Applies a configuration file, and reloads it when it changes.
//!
//! `parse` reads the TOML into the keys of `file`. `resolve` combines those with the `options` that were set
//! in code, to give the library's own settings, and leaves some keys to `database`, `mounts`, `users` and `logins`.
//! `reload` keeps a registry and the `services` up to
//! date with those, for as long as the handle in `applied` exists. `readiness` says whether all of it is serving.
//! `installing` serves the commands that fetch plugins, and writes grants through `edit`.

mod amounts;
mod applied;
mod database;
#[cfg(feature = "cli")]
pub(crate) mod edit;
mod file;
#[cfg(feature = "cli")]
mod installing;
#[cfg(feature = "mcp")]
mod logins;
#[cfg(feature = "mcp")]
mod mounts;
mod options;
pub(crate) mod parse;
#[cfg(feature = "mcp")]
mod readiness;
mod reload;
mod resolve;
mod services;
mod user_keys;
mod users;
mod values;

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use applied::Applied;
pub use resolve::Places;

use crate::folder::FolderEvent;
use crate::registry::Registry;
use crate::sandbox::{Sandbox, StateStore, WorkerCommand};
use crate::tool::Problem;
use options::Options;
use resolve::Document;

/// Sets up everything that the `toolcrib` command serves, from a TOML file: a plugin folder with its
/// grants, mounted servers, users and their roles, and the journal. A file with a `[budget]` also sets the process's
/// [`Budget`](crate::Budget).
///
/// A value that is set here overrides the file, except for limits that the file gives to one plugin.
///
/// ```no_run
/// use toolcrib::{Config, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let registry = Registry::new();
/// let _applied = Config::new().file("toolcrib.toml").watch(&registry).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Config(Options);

impl Config {
    /// Creates the default configuration: the folder `plugins`, and no grants. No file is read unless
    /// one is named.
    pub fn new() -> Config {
        Config::default()
    }

    /// Names the TOML file to read. Relative paths in it start from the file's directory.
    pub fn file(self, path: impl Into<PathBuf>) -> Config {
        Config(Options { file: Some(path.into()), settings: None, ..self.0 })
    }

    /// Uses a JSON object with the file's keys, in place of a [`file`](Config::file). Relative paths in it
    /// start from the working directory.
    ///
    /// ```
    /// let settings = toolcrib::json!({"dir": "tools", "plugins": {"web": {"hosts": ["example.com"]}}});
    /// assert!(toolcrib::Config::new().settings(settings).places()?.dir.ends_with("tools"));
    /// # Ok::<(), toolcrib::Problem>(())
    /// ```
    pub fn settings(self, settings: Value) -> Config {
        Config(Options { file: None, settings: Some(settings), ..self.0 })
    }

    /// Sets the plugin folder.
    pub fn dir(self, dir: impl Into<PathBuf>) -> Config {
        Config(Options { dir: Some(dir.into()), ..self.0 })
    }

    /// Sets the directory of the compile cache.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Config {
        Config(Options { cache_dir: Some(dir.into()), ..self.0 })
    }

    /// Sets the directory for plugins' state and the journal.
    pub fn data_dir(self, dir: impl Into<PathBuf>) -> Config {
        Config(Options { data_dir: Some(dir.into()), ..self.0 })
    }

    /// Keeps plugins' state, the journal and users' rates in the PostgreSQL database at `url`. It needs the
    /// `postgres` feature.
    pub fn database(self, url: impl Into<String>) -> Config {
        Config(Options { database: Some(url.into()), ..self.0 })
    }

    /// See [`Folder::state`](crate::Folder::state).
    pub fn state(self, store: Arc<dyn StateStore>) -> Config {
        Config(Options { state: Some(store), ..self.0 })
    }

    /// Sets the fuel for each call.
    pub fn fuel(self, fuel: u64) -> Config {
        Config(Options { fuel: Some(fuel), ..self.0 })
    }

    /// Sets the time limit for each call.
    pub fn timeout(self, timeout: Duration) -> Config {
        Config(Options { timeout: Some(timeout), ..self.0 })
    }

    /// Sets the memory limit for each call, in bytes.
    pub fn memory(self, bytes: usize) -> Config {
        Config(Options { memory: Some(bytes), ..self.0 })
    }

    /// See [`SandboxBuilder::precompiled_only`](crate::SandboxBuilder::precompiled_only).
    pub fn precompiled_only(self, only: bool) -> Config {
        Config(Options { precompiled_only: Some(only), ..self.0 })
    }

    /// See [`SandboxBuilder::compile_worker`](crate::SandboxBuilder::compile_worker). The file's
    /// `compile_timeout` and `compile_memory` apply only with a worker.
    pub fn compile_worker(self, program: impl Into<PathBuf>) -> Config {
        self.compile_worker_command(&Command::new(program.into()))
    }

    /// See [`SandboxBuilder::compile_worker_command`](crate::SandboxBuilder::compile_worker_command).
    pub fn compile_worker_command(self, command: &Command) -> Config {
        Config(Options { compile_worker: Some(WorkerCommand::new(command)), ..self.0 })
    }

    /// Loads only these files, instead of the plugin folder and the servers. Each gets the settings
    /// that the configuration has for its id.
    pub fn plugin_files(self, files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Config {
        let mut files: Vec<_> = files.into_iter().map(Into::into).collect();
        files.sort();
        Config(Options { plugin_files: Some(files), ..self.0 })
    }

    /// See [`Folder::on_event`](crate::Folder::on_event). An invalid edit of the configuration file is
    /// also reported there, as a problem.
    pub fn on_event(self, callback: impl Fn(FolderEvent<'_>) + Send + Sync + 'static) -> Config {
        Config(Options { on_event: Some(Arc::new(callback)), ..self.0 })
    }

    /// Returns the directories that this configuration uses. The secrets and granted directories that
    /// it names need not exist.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if the file cannot be read or parsed.
    pub fn places(&self) -> Result<Places, Problem> {
        Ok(Document::read(&self.0)?.places())
    }

    /// Returns the database that this configuration uses: its server, or else its data directory.
    ///
    /// # Errors
    ///
    /// As for [`places`](Config::places), if the server's URL or password is invalid or missing, or if there is
    /// no data directory.
    #[cfg(feature = "storage")]
    pub fn open_database(&self) -> Result<crate::storage::Database, Problem> {
        let document = Document::read(&self.0)?;
        services::database(&document.database()?, &document.places())
    }

    /// Creates a sandbox with these settings.
    ///
    /// # Errors
    ///
    /// As for [`places`](Config::places) and [`SandboxBuilder::build`](crate::SandboxBuilder::build).
    pub fn build_sandbox(&self) -> Result<Sandbox, Problem> {
        Document::read(&self.0)?.sandbox().build()
    }

    /// Applies the configuration to `registry`, and waits for its plugins and servers to load. Until the
    /// result is dropped, changes to the plugins and to the file take effect as they happen. After an
    /// invalid edit, the last good settings stay in force.
    ///
    /// # Errors
    ///
    /// - [`Config`](crate::ProblemKind::Config) if the file cannot be read or is invalid, if a secret
    ///   or a directory that it names is missing, or if a grant would expose the host's own files.
    /// - [`Storage`](crate::ProblemKind::Storage) if the journal cannot be opened.
    /// - [`System`](crate::ProblemKind::System) if the sandbox cannot start, or there is no Tokio runtime.
    ///
    /// A plugin or a server that fails to load is not an error here: see [`Applied::problems`].
    pub async fn watch(self, registry: &Registry) -> Result<Applied, Problem> {
        Ok(self.start(registry)?.when_ready().await)
    }

    /// Like [`watch`](Config::watch), but returns before anything has loaded.
    ///
    /// # Errors
    ///
    /// As for [`watch`](Config::watch).
    pub fn start(self, registry: &Registry) -> Result<Applied, Problem> {
        Applied::start(self.0, registry, true)
    }

    /// Like [`watch`](Config::watch), but ignores later changes until [`Applied::reload`] is called.
    ///
    /// # Errors
    ///
    /// As for [`watch`](Config::watch).
    pub async fn load(self, registry: &Registry) -> Result<Applied, Problem> {
        Ok(Applied::start(self.0, registry, false)?.when_ready().await)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("file", &self.0.file).field("dir", &self.0.dir).finish_non_exhaustive()
    }
}
