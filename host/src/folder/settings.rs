//! The settings of a plugin folder. The methods that load one are in `watch`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::event::{FolderEvent, OnEvent};
use super::listing::plugin_id;
use crate::sandbox::{Limits, Network, PluginSettings, Protected, Sandbox, StateStore};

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
    pub(super) dir: PathBuf,
    pub(super) sandbox: Option<Sandbox>,
    pub(super) data_dir: Option<PathBuf>,
    pub(super) defaults: PluginSettings,
    pub(super) plugins: BTreeMap<String, PluginSettings>,
    pub(super) rescan: Duration,
    pub(super) uses_events: bool,
    pub(crate) on_event: Option<OnEvent>,
    /// If set, these files are loaded instead of the directory's.
    pub(crate) files: Option<Vec<PathBuf>>,
    pub(crate) protected: Protected,
    /// Whether a directory that cannot be granted is withheld, where it would otherwise be an error.
    pub(crate) withholds: bool,
}

impl Folder {
    /// Creates a folder of the `.wasm` files directly inside `dir`, which need not exist yet.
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
            withholds: false,
        }
    }

    /// Sets the sandbox that runs its plugins. The default is [`Sandbox::shared`].
    pub fn sandbox(self, sandbox: Sandbox) -> Folder {
        Folder { sandbox: Some(sandbox), ..self }
    }

    /// Sets the limits for plugins that have none of their own.
    pub fn limits(self, limits: Limits) -> Folder {
        Folder { defaults: self.defaults.limits(limits), ..self }
    }

    /// Sets the proxy and certificates for plugins that have none of their own.
    pub fn network(self, network: Network) -> Folder {
        Folder { defaults: self.defaults.network(network), ..self }
    }

    /// Sets where plugins keep their state. With the `storage` feature, the default is `state.db` in the
    /// [data directory](Folder::data_dir). Without that feature there is no default.
    pub fn state(self, store: Arc<dyn StateStore>) -> Folder {
        Folder { defaults: self.defaults.state(store), ..self }
    }

    /// Sets the data directory. The default is under `toolcrib` in the user's data directory, in a
    /// subdirectory named after this folder's path.
    pub fn data_dir(self, dir: impl Into<PathBuf>) -> Folder {
        Folder { data_dir: Some(dir.into()), ..self }
    }

    /// Gives settings to the plugin in the file `id.wasm`. Ids are not case-sensitive. If two tools have
    /// the same name, one from a plugin that is named here wins over a mounted server's or another file's.
    pub fn plugin(mut self, id: &str, settings: PluginSettings) -> Folder {
        self.plugins.insert(plugin_id(id), settings);
        self
    }

    /// Sets how often the directory is checked even if the system signals no change, which NFS and WSL
    /// mounts never do. The default is 2 s.
    pub fn rescan_every(self, interval: Duration) -> Folder {
        Folder { rescan: interval.max(Duration::from_millis(10)), ..self }
    }

    /// Does not use the system's file notifications, and relies only on [rescans](Folder::rescan_every).
    pub fn without_events(self) -> Folder {
        Folder { uses_events: false, ..self }
    }

    /// Calls `callback`, which must not block, with each event. By default, problems are logged.
    pub fn on_event(self, callback: impl Fn(FolderEvent<'_>) + Send + Sync + 'static) -> Folder {
        Folder { on_event: Some(Arc::new(callback)), ..self }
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
