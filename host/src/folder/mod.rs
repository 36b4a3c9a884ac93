//! Keeps a registry equal to a directory. `hints` says when to look, `listing` what is there,
//! `scan` what that changes, and `watch` runs the loop.

pub(crate) mod hints;
mod listing;
mod scan;
mod watch;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use listing::plugin_id;
pub use watch::Watch;

use crate::registry::Registry;
use crate::sandbox::{Hash, Limits, Network, Plugin, PluginSettings, Protected, Sandbox, StateStore};
use crate::tool::{Problem, ProblemKind};

pub(crate) type OnEvent = Arc<dyn Fn(FolderEvent<'_>) + Send + Sync>;

/// A directory of plugins, and the settings that they load with.
///
/// ```no_run
/// use toolcrib::{Context, Folder, Registry, json};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let registry = Registry::new();
/// let _watch = Folder::new("plugins").watch(&registry).await?;
/// let output = registry.call("word_count", json!({"text": "a b"}), &Context::new("chat-7")).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Folder {
    dir: PathBuf,
    sandbox: Option<Sandbox>,
    data_dir: Option<PathBuf>,
    defaults: PluginSettings,
    plugins: BTreeMap<String, PluginSettings>,
    rescan: Duration,
    uses_events: bool,
    pub(crate) on_event: Option<OnEvent>,
    /// These files, in place of the directory's.
    pub(crate) files: Option<Vec<PathBuf>>,
    pub(crate) protected: Protected,
}

/// What happens in a watched folder.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum FolderEvent<'a> {
    /// A file is not in the compile cache. A large one takes seconds.
    #[non_exhaustive]
    Compiling {
        /// The plugin's file.
        file: &'a Path,
    },
    /// That compile has ended, well or badly.
    #[non_exhaustive]
    Compiled {
        /// The plugin's file.
        file: &'a Path,
    },
    /// A plugin's tools are now in the registry.
    #[non_exhaustive]
    Loaded {
        /// The version that now serves.
        plugin: &'a Plugin,
    },
    /// A plugin has left the registry.
    #[non_exhaustive]
    Removed {
        /// The plugin's id.
        id: &'a str,
    },
    /// A file did not load. Its last good version, if there is one, still serves.
    #[non_exhaustive]
    Problem {
        /// The file's name and the cause.
        problem: &'a Problem,
    },
    /// Something is odd, but everything loaded.
    #[non_exhaustive]
    Warning {
        /// What is odd.
        problem: &'a Problem,
    },
}

impl Folder {
    /// The `.wasm` files directly inside `dir`, which need not exist yet.
    pub fn new(dir: impl Into<PathBuf>) -> Folder {
        Folder {
            dir: dir.into(),
            sandbox: None,
            data_dir: None,
            defaults: PluginSettings::new(),
            plugins: BTreeMap::new(),
            rescan: Duration::from_secs(2),
            uses_events: true,
            on_event: None,
            files: None,
            protected: Protected::default(),
        }
    }

    /// The sandbox that runs its plugins. The default is [`Sandbox::shared`].
    pub fn sandbox(self, sandbox: Sandbox) -> Folder {
        Folder { sandbox: Some(sandbox), ..self }
    }

    /// The limits of plugins that have none of their own.
    pub fn limits(self, limits: Limits) -> Folder {
        Folder { defaults: self.defaults.limits(limits), ..self }
    }

    /// The proxy and certificates of plugins that have none of their own.
    pub fn network(self, network: Network) -> Folder {
        Folder { defaults: self.defaults.network(network), ..self }
    }

    /// Where plugins keep their state. With the `storage` feature the default is `state.db` in the
    /// [data directory](Folder::data_dir), and without it there is none.
    pub fn state(self, store: Arc<dyn StateStore>) -> Folder {
        Folder { defaults: self.defaults.state(store), ..self }
    }

    /// Where data is kept. The default is under `toolcrib` in the user's data directory, in a
    /// subfolder named after this folder's path.
    pub fn data_dir(self, dir: impl Into<PathBuf>) -> Folder {
        Folder { data_dir: Some(dir.into()), ..self }
    }

    /// Settings for the plugin whose file's stem is `id`, in any case. A plugin that is named here
    /// outranks mounted servers and other files for a tool's name.
    pub fn plugin(mut self, id: &str, settings: PluginSettings) -> Folder {
        self.plugins.insert(plugin_id(id), settings);
        self
    }

    /// How often to look even without an event, as NFS and WSL mounts need. The default is 2 s.
    pub fn rescan_every(self, interval: Duration) -> Folder {
        Folder { rescan: interval.max(Duration::from_millis(10)), ..self }
    }

    /// Asks the system for no events, and relies on [rescans](Folder::rescan_every) alone.
    pub fn without_events(self) -> Folder {
        Folder { uses_events: false, ..self }
    }

    /// Calls `callback`, which must not block, with each event. Without one, problems go to the log.
    pub fn on_event(self, callback: impl Fn(FolderEvent<'_>) + Send + Sync + 'static) -> Folder {
        Folder { on_event: Some(Arc::new(callback)), ..self }
    }

    /// Loads the plugins into `registry`, and keeps them current until the [`Watch`] is dropped. A
    /// file that does not load is no error here: see [`Watch::problems`].
    pub async fn watch(self, registry: &Registry) -> Result<Watch, Problem> {
        let watch = self.start(registry)?;
        watch.ready().await;
        Ok(watch)
    }

    /// Like [`watch`](Folder::watch), but returns before anything has loaded. It needs a Tokio runtime.
    pub fn start(self, registry: &Registry) -> Result<Watch, Problem> {
        Watch::start(self.settle(None)?, registry, true)
    }

    /// Loads the plugins once. After that, only [`Watch::rescan`] changes them.
    pub async fn load(self, registry: &Registry) -> Result<Watch, Problem> {
        let watch = Watch::start(self.settle(None)?, registry, false)?;
        watch.ready().await;
        Ok(watch)
    }

    /// Fills in the defaults, keeping the store of `earlier` if it is the same file.
    pub(crate) fn settle(mut self, earlier: Option<&Settled>) -> Result<Settled, Problem> {
        let sandbox = self.sandbox.clone().map_or_else(Sandbox::shared, Ok)?;
        let (dir, data_dir) = (plain_path(&self.dir), data_dir_for(&self.dir, self.data_dir.as_deref()));
        if let Some(inside) = self.data_dir.as_ref().filter(|data_dir| plain_path(data_dir).starts_with(&dir))
        {
            let message = format_args!("the data directory {} is inside the plugin folder", inside.display());
            return Err(Problem::new(ProblemKind::Config, message)
                .with_help("keep it elsewhere, since the plugin folder may be replaced whole"));
        }
        self.protected.extend(&sandbox.protected());
        self.protected.keep_unwritten("the plugin folder", &dir);
        // The default root holds every other folder's data too.
        data_dir
            .iter()
            .chain(&data_root())
            .for_each(|dir| self.protected.keep_hidden("the data directory", dir));
        self.plugins.values().for_each(|settings| self.protected.keep_secrets_hidden(&settings.grants));
        for (id, settings) in &self.plugins {
            self.protected
                .check(&settings.grants)
                .map_err(|problem| problem.with_prefix(format_args!("plugin `{id}`")))?;
        }

        let kept = earlier
            .filter(|earlier| earlier.data_dir == data_dir)
            .and_then(|earlier| earlier.own_store.clone());
        let own_store = kept.or_else(|| default_store(data_dir.as_deref()?));
        if let (None, Some(store)) = (&self.defaults.state, &own_store) {
            self.defaults = self.defaults.state(store.clone());
        }
        Ok(Settled { folder: self, dir, sandbox, data_dir, own_store })
    }
}

impl fmt::Debug for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Folder")
            .field("dir", &self.dir)
            .field("plugins", &self.plugins)
            .finish_non_exhaustive()
    }
}

/// A folder whose settings have been checked.
pub(crate) struct Settled {
    folder: Folder,
    /// Absolute, so that a change of working directory changes nothing.
    dir: PathBuf,
    sandbox: Sandbox,
    data_dir: Option<PathBuf>,
    own_store: Option<Arc<dyn StateStore>>,
}

impl Settled {
    /// Refuses a plugin that is a link to where a plugin can write, since the writer would inherit
    /// its grants. The problem completes a sentence that starts with the file's name.
    fn check_link(&self, file: &Path, settings: &PluginSettings) -> Result<(), Problem> {
        if settings.pin.is_some() || !file.is_symlink() {
            return Ok(());
        }
        let mut protected = Protected::default();
        protected.keep_unwritten("a plugin", file);
        match self.folder.plugins.iter().find(|(_, settings)| protected.check(&settings.grants).is_err()) {
            Some((writer, _)) => Err(Problem::new(
                ProblemKind::Plugin,
                format_args!("is a link to where plugin `{writer}` can write"),
            )
            .with_help("copy it into the folder, pin it with `sha256`, or narrow that grant")),
            None => Ok(()),
        }
    }

    fn settings(&self, id: &str) -> PluginSettings {
        self.folder.plugins.get(id).cloned().unwrap_or_default().or(&self.folder.defaults)
    }
}

#[cfg(feature = "storage")]
fn default_store(data_dir: &Path) -> Option<Arc<dyn StateStore>> {
    Some(Arc::new(crate::storage::SqliteState::new(data_dir.join("state.db"))))
}

#[cfg(not(feature = "storage"))]
fn default_store(_: &Path) -> Option<Arc<dyn StateStore>> {
    None
}

fn data_root() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("toolcrib"))
}

/// The data directory of the plugin folder `dir`. Users' state is found by this name, so it must never change.
pub(crate) fn data_dir_for(dir: &Path, chosen: Option<&Path>) -> Option<PathBuf> {
    chosen.map(plain_path).or_else(|| {
        let dir = plain_path(dir);
        let hash = Hash::of(dir.as_os_str().as_encoded_bytes()).to_string();
        let name: String = dir.file_name().unwrap_or_default().to_string_lossy().chars().take(40).collect();
        Some(data_root()?.join(format!("{name}-{}", &hash[..16])))
    })
}

/// An absolute path with no `..`. Other links stay, so that state follows a `current` link from
/// one release to the next.
fn plain_path(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if step == Component::ParentDir {
            plain = if plain.is_symlink() { plain.canonicalize().unwrap_or(plain) } else { plain };
            plain.pop();
        } else {
            plain.push(step);
        }
    }
    plain
}
