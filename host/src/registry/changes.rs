//! Hearing of changes: tools that come and go, names that two sources claim, and the first load.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use tokio::sync::watch;

use super::Registry;
use crate::tool::{lock, shielded};

/// Most notes kept. The oldest go first.
const MAX_NOTES: usize = 1024;

pub(super) type NoteCallback = Arc<dyn Fn(&Note) + Send + Sync>;

/// Two tools had the same name, and one took it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The name.
    pub name: String,
    /// The source that holds it, such as "code" or "plugin `text`".
    pub winner: String,
    /// The source that does not.
    pub loser: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tool `{}` from {} replaces the one from {}", self.name, self.winner, self.loser)
    }
}

/// How the listed tools differ from when a subscriber last looked. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Names that are new.
    pub added: Vec<String>,
    /// Names that now have other code, settings or a new definition.
    pub updated: Vec<String>,
    /// Names that are gone.
    pub removed: Vec<String>,
}

/// A subscription from [`Registry::subscribe`].
#[derive(Debug)]
pub struct Changes {
    registry: Registry,
    changed: watch::Receiver<()>,
    versions: HashMap<String, u64>,
}

impl Changes {
    /// Waits for the next change. Those that come while nobody waits are joined into one, so a slow
    /// subscriber misses nothing and holds up nobody. Dropping the future loses nothing either.
    pub async fn next(&mut self) -> Change {
        loop {
            // The sender lives in the registry that `self` holds, so this cannot fail.
            let _ = self.changed.changed().await;
            let mut before = std::mem::replace(&mut self.versions, self.registry.versions());
            let mut change = Change::default();
            for (name, version) in &self.versions {
                match before.remove(name) {
                    None => change.added.push(name.clone()),
                    Some(earlier) if earlier != *version => change.updated.push(name.clone()),
                    Some(_) => {}
                }
            }
            change.removed.extend(before.into_keys());
            if change != Change::default() {
                [&mut change.added, &mut change.updated, &mut change.removed]
                    .into_iter()
                    .for_each(|names| names.sort());
                return change;
            }
        }
    }
}

/// Holds back [`Registry::ready`] until it is dropped.
pub(crate) struct Loading(watch::Sender<usize>);

impl Drop for Loading {
    fn drop(&mut self) {
        self.0.send_modify(|sources| *sources -= 1);
    }
}

impl Registry {
    /// Follows the tools that this handle lists, from now on.
    #[must_use]
    pub fn subscribe(&self) -> Changes {
        let changed = self.shared.changed.subscribe();
        Changes { registry: self.clone(), changed, versions: self.versions() }
    }

    /// Waits until each folder has been scanned once, and each mounted server has answered or failed once.
    pub async fn ready(&self) {
        let _ = self.shared.loading.subscribe().wait_for(|sources| *sources == 0).await;
    }

    /// The latest 1,024 notes, the oldest first.
    pub fn notes(&self) -> Vec<Note> {
        lock(&self.shared.notes).iter().cloned().collect()
    }

    /// Calls `callback` with each note kept so far, and then with each new one.
    pub fn on_note(&self, callback: impl Fn(&Note) + Send + Sync + 'static) {
        let callback: NoteCallback = Arc::new(callback);
        let kept = {
            // With the notes locked, each one is either in `kept` or sent later, and never both.
            let notes = lock(&self.shared.notes);
            self.edit_hooks(|hooks| hooks.on_note.push(callback.clone()));
            notes.clone()
        };
        for note in &kept {
            shielded("a note callback", || callback(note));
        }
    }

    pub(crate) fn begin_loading(&self) -> Loading {
        self.shared.loading.send_modify(|sources| *sources += 1);
        Loading(self.shared.loading.clone())
    }

    pub(super) fn publish(&self, note: Note) {
        tracing::warn!("{note}");
        let hooks = {
            let mut notes = lock(&self.shared.notes);
            if notes.len() == MAX_NOTES {
                notes.pop_front();
            }
            notes.push_back(note.clone());
            self.shared.hooks.load_full()
        };
        for callback in &hooks.on_note {
            shielded("a note callback", || callback(&note));
        }
    }

    fn versions(&self) -> HashMap<String, u64> {
        self.listed(&self.snapshot()).map(|tool| (tool.name().to_owned(), tool.version())).collect()
    }
}
