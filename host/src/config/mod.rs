//! A configuration file, applied and reloaded. `file` is its syntax, `resolve` turns it into the
//! library's own settings, and `applied` keeps a registry equal to them.

mod applied;
mod file;
pub(crate) mod needs;
mod resolve;
pub(crate) mod units;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use applied::Applied;

use crate::folder::{FolderEvent, OnEvent};
use crate::registry::Registry;
use crate::sandbox::{Sandbox, StateStore};
use crate::tool::Problem;

/// All that the `toolcrib` command serves: a folder, its grants, mounted servers and the journal,
/// from a file. What is set here comes before the file's own settings, but after a plugin's own limits.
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
pub struct Config {
    file: Option<PathBuf>,
    dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    data_dir: Option<PathBuf>,
    state: Option<Arc<dyn StateStore>>,
    fuel: Option<u64>,
    timeout: Option<Duration>,
    memory: Option<usize>,
    precompiled_only: Option<bool>,
    plugin_files: Option<Vec<PathBuf>>,
    on_event: Option<OnEvent>,
}

/// Where a [`Config`] keeps things.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Places {
    /// The plugin folder.
    pub dir: PathBuf,
    /// The compile cache, unless the user has no home.
    pub cache_dir: Option<PathBuf>,
    /// The folder of `state.db` and `journal.db`, unless the user has no home.
    pub data_dir: Option<PathBuf>,
}

impl Places {
    /// The journal's file.
    pub fn journal(&self) -> Option<PathBuf> {
        Some(self.data_dir.as_ref()?.join("journal.db"))
    }
}

impl Config {
    /// The defaults: the folder `plugins`, and no grants. No file is read unless one is named.
    pub fn new() -> Config {
        Config::default()
    }

    /// Reads this TOML file. Its relative paths start at the file.
    pub fn file(self, path: impl Into<PathBuf>) -> Config {
        Config { file: Some(path.into()), ..self }
    }

    /// The plugin folder.
    pub fn dir(self, dir: impl Into<PathBuf>) -> Config {
        Config { dir: Some(dir.into()), ..self }
    }

    /// The compile cache.
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Config {
        Config { cache_dir: Some(dir.into()), ..self }
    }

    /// The folder for state and the journal.
    pub fn data_dir(self, dir: impl Into<PathBuf>) -> Config {
        Config { data_dir: Some(dir.into()), ..self }
    }

    /// See [`Folder::state`](crate::Folder::state).
    pub fn state(self, store: Arc<dyn StateStore>) -> Config {
        Config { state: Some(store), ..self }
    }

    /// Fuel for each call.
    pub fn fuel(self, fuel: u64) -> Config {
        Config { fuel: Some(fuel), ..self }
    }

    /// Time for each call.
    pub fn timeout(self, timeout: Duration) -> Config {
        Config { timeout: Some(timeout), ..self }
    }

    /// Bytes of memory for each call.
    pub fn memory(self, bytes: usize) -> Config {
        Config { memory: Some(bytes), ..self }
    }

    /// See [`SandboxBuilder::precompiled_only`](crate::SandboxBuilder::precompiled_only).
    pub fn precompiled_only(self, only: bool) -> Config {
        Config { precompiled_only: Some(only), ..self }
    }

    /// Loads just these files, each with its id's settings, in place of the folder and the servers.
    pub fn plugin_files(self, files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Config {
        let mut files: Vec<_> = files.into_iter().map(Into::into).collect();
        files.sort();
        Config { plugin_files: Some(files), ..self }
    }

    /// See [`Folder::on_event`](crate::Folder::on_event). A broken edit of the file is a problem too.
    pub fn on_event(self, callback: impl Fn(FolderEvent<'_>) + Send + Sync + 'static) -> Config {
        Config { on_event: Some(Arc::new(callback)), ..self }
    }

    /// Reads the file for its paths alone. Its secrets and directories need not exist.
    pub fn places(&self) -> Result<Places, Problem> {
        Ok(self.read()?.places(self))
    }

    /// Makes a sandbox with these settings.
    pub fn build_sandbox(&self) -> Result<Sandbox, Problem> {
        self.read()?.sandbox(self).build()
    }

    /// Applies the settings to `registry`, waits for the plugins and servers, and follows changes to
    /// them and to the file until the result is dropped. A broken edit keeps the last good settings.
    pub async fn watch(self, registry: &Registry) -> Result<Applied, Problem> {
        Ok(self.start(registry)?.when_ready().await)
    }

    /// Like [`watch`](Config::watch), but returns before anything has loaded. It needs a Tokio runtime.
    pub fn start(self, registry: &Registry) -> Result<Applied, Problem> {
        Applied::start(self, registry, true)
    }

    /// Like [`watch`](Config::watch), but follows no changes.
    pub async fn load(self, registry: &Registry) -> Result<Applied, Problem> {
        Ok(Applied::start(self, registry, false)?.when_ready().await)
    }

    fn read(&self) -> Result<resolve::Document, Problem> {
        self.file.as_deref().map_or_else(|| Ok(Default::default()), resolve::Document::read)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("file", &self.file).field("dir", &self.dir).finish_non_exhaustive()
    }
}
