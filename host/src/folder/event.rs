//! What a folder reports to its embedder.

use std::path::Path;
use std::sync::Arc;

use crate::sandbox::Plugin;
use crate::tool::{Problem, shielded};

pub(crate) type OnEvent = Arc<dyn Fn(FolderEvent<'_>) + Send + Sync>;

/// Something that happened in a watched folder. See [`Folder::on_event`](crate::Folder::on_event).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum FolderEvent<'a> {
    /// A file was not in the compile cache, and is being compiled. A large one takes seconds.
    #[non_exhaustive]
    Compiling {
        /// The plugin's file.
        file: &'a Path,
    },
    /// A compile has ended, whether or not it succeeded.
    #[non_exhaustive]
    Compiled {
        /// The plugin's file.
        file: &'a Path,
    },
    /// A plugin's tools are now in the registry.
    #[non_exhaustive]
    Loaded {
        /// The version that calls now use.
        plugin: &'a Plugin,
    },
    /// A plugin has left the registry.
    #[non_exhaustive]
    Removed {
        /// The plugin's id.
        id: &'a str,
    },
    /// A file did not load. If it has loaded before, calls still use its last good version.
    #[non_exhaustive]
    Problem {
        /// The file's name and the cause.
        problem: &'a Problem,
    },
    /// Something looks like a mistake, but stopped nothing from loading.
    #[non_exhaustive]
    Warning {
        /// What looks like a mistake.
        problem: &'a Problem,
    },
}

/// Gives `event` to the callback, or logs it if there is none.
pub(crate) fn report(callback: Option<&OnEvent>, event: FolderEvent) {
    match (callback, event) {
        (Some(callback), _) => drop(shielded("a folder's callback", || callback(event))),
        (None, FolderEvent::Problem { problem }) => tracing::error!("{problem:#}"),
        (None, FolderEvent::Warning { problem }) => tracing::warn!("{problem:#}"),
        (None, _) => tracing::debug!("{event:?}"),
    }
}
