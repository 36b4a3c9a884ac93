//! Loading and watching a plugin folder.

mod bad_files;
mod lock;
mod ranks;
mod reload;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc;
use toolcrib::{Change, Changes, Folder, FolderEvent, Registry, Watch, json};

use crate::support::scratch::Scratch;
use crate::support::{Loaded, sandbox, soon};

/// A folder whose periodic rescan is too rare to matter, so that only file system events and explicit
/// rescans detect changes.
fn folder(scratch: &Scratch) -> Folder {
    Folder::new(scratch.path("plugins"))
        .sandbox(sandbox())
        .data_dir(scratch.path("data"))
        .rescan_every(Duration::from_secs(3600))
}

/// A watched folder, with its tools and what it has reported.
struct Watched {
    tools: Loaded,
    watch: Watch,
    changes: Changes,
    problems: mpsc::UnboundedReceiver<String>,
    /// The number of compilations that have started.
    compiles: Arc<Mutex<usize>>,
}

impl Watched {
    async fn start(folder: Folder) -> Watched {
        let registry = Registry::new();
        let (sender, problems) = mpsc::unbounded_channel();
        let compiles = Arc::new(Mutex::new(0));
        let counter = compiles.clone();
        let folder = folder.on_event(move |event| match event {
            FolderEvent::Problem { problem, .. } => drop(sender.send(format!("{problem:#}"))),
            FolderEvent::Compiling { .. } => *counter.lock().unwrap() += 1,
            _ => {}
        });
        let watch = folder.watch(&registry).await.unwrap();
        Watched { changes: registry.subscribe(), tools: Loaded(registry), watch, problems, compiles }
    }

    /// Waits for the registry's next change.
    async fn change(&mut self) -> Change {
        soon(self.changes.next()).await
    }

    /// Calls `tool` without arguments, and returns its message.
    async fn answer(&self, tool: &str) -> String {
        self.tools.text(tool, json!({})).await
    }
}
