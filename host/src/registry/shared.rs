//! The state that all handles to one registry share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::{Instant, timeout_at};

use super::hooks::{Hooks, NoteCallback};
use super::loading::{GRACE, Loading, Pending, PendingSources, Wait};
use super::table::{Snapshot, Table};
use super::{AnyTool, Note};
use crate::admission::{Key, Meters, Turnstile};
use crate::tool::{KeyedLocks, User, keyed_lock, lock, shielded};

/// The maximum number of notes that are kept. The oldest are dropped first.
const MAX_NOTES: usize = 1024;

#[derive(Default)]
pub(super) struct Shared {
    table: Mutex<Table>,
    /// Built from the table when first needed, so that registering tools one by one takes linear time.
    snapshot: ArcSwapOption<Snapshot>,
    changed: watch::Sender<()>,
    loading: watch::Sender<PendingSources>,
    hooks: ArcSwap<Hooks>,
    notes: Mutex<VecDeque<Note>>,
    /// A lock for each `sequential_only` tool in use. The key is the tool's name, so the old and new
    /// versions of a reloaded tool share one lock.
    sequential_locks: Mutex<KeyedLocks>,
    sequential_turns: Turnstile,
    pub meters: Meters,
}

impl Shared {
    /// Locks the table. Anything that changes its tools must use [`Shared::change`] instead.
    pub fn table(&self) -> MutexGuard<'_, Table> {
        lock(&self.table)
    }

    /// The current tools. This takes no lock unless the table has changed since the last snapshot.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full().unwrap_or_else(|| {
            // Stored under the lock, so that no change can come between building and storing it.
            let table = self.table();
            let snapshot = self.snapshot.load_full().unwrap_or_else(|| Arc::new(table.snapshot()));
            self.snapshot.store(Some(snapshot.clone()));
            snapshot
        })
    }

    /// Changes the table atomically, then notifies subscribers and publishes any notes.
    pub fn change<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = self.table();
        let outcome = change(&mut table);
        let (notes, removed) = table.take_effects();
        let stale = self.snapshot.swap(None);
        drop(table);
        // Dropped after the lock: a tool's destructor is the embedder's code, and may use the registry.
        drop((stale, removed));
        self.changed.send_replace(());
        for note in notes {
            self.publish(note);
        }
        outcome
    }

    /// A receiver that is woken after each [`change`](Shared::change).
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn begin_loading(&self, pending: Pending) -> Loading {
        Loading::begin(&self.loading, pending)
    }

    pub fn is_loading(&self) -> bool {
        self.loading.borrow().iter().next().is_some()
    }

    /// Waits until every source has finished its first load.
    pub async fn ready(&self) {
        let _ = self.loading.subscribe().wait_for(|sources| !sources.iter().any(Pending::is_start)).await;
    }

    /// Waits until no source that is loading could change what a call to `name` does.
    pub async fn ready_for(&self, name: &str) {
        let (mut sources, mut grace_ends) = (self.loading.subscribe(), Some(Instant::now() + GRACE));
        loop {
            // A source adds its tools before it ends its loading, so reading in this order misses none.
            let longest = {
                let pending = sources.borrow_and_update();
                let holder = self.table().rank_of(name);
                pending.iter().map(|source| (source.wait_for(name, holder), source.label().to_owned())).max()
            };
            match (longest, grace_ends) {
                (None | Some((Wait::No, _)), _) => return,
                (Some((Wait::Briefly, label)), None) => {
                    return tracing::info!("{label} is still loading, so the call does not wait for it");
                }
                (Some(_), None) => drop(sources.changed().await),
                (Some((wait, label)), Some(deadline)) => {
                    if timeout_at(deadline, sources.changed()).await.is_err() {
                        grace_ends = None;
                        if wait == Wait::UntilLoaded {
                            tracing::info!("the call waits for {label}, which may have its tool");
                        }
                    }
                }
            }
        }
    }

    pub fn hooks(&self) -> Arc<Hooks> {
        self.hooks.load_full()
    }

    pub fn roles_allow(&self, user: &User, tool: &AnyTool) -> bool {
        self.hooks.load().roles.as_ref().is_none_or(|roles| roles.allows(user, tool))
    }

    /// Replaces the hooks with an edited copy. `edit` runs again if another thread replaced them first.
    pub fn edit_hooks(&self, edit: impl Fn(&mut Hooks)) {
        self.hooks.rcu(|hooks| {
            let mut hooks = Hooks::clone(hooks);
            edit(&mut hooks);
            hooks
        });
    }

    /// Waits until no other call to the `sequential_only` tool `name` is running. Sessions take turns.
    pub async fn lock_sequential(&self, name: &str, session: Key) -> OwnedMutexGuard<()> {
        let mutex = keyed_lock(&mut lock(&self.sequential_locks), name.to_owned());
        self.sequential_turns.pass(Key::of((name, session)), mutex.lock_owned()).await
    }

    pub fn notes(&self) -> Vec<Note> {
        lock(&self.notes).iter().cloned().collect()
    }

    /// Calls `callback` with the notes so far, and adds it to the hooks for later ones.
    pub fn on_note(&self, callback: NoteCallback) {
        let earlier = {
            // With the notes locked, each one is either in `earlier` or published later, and never both.
            let notes = lock(&self.notes);
            self.edit_hooks(|hooks| hooks.on_note.push(callback.clone()));
            notes.clone()
        };
        for note in &earlier {
            shielded("a note callback", || callback(note));
        }
    }

    fn publish(&self, note: Note) {
        tracing::warn!("{note}");
        let hooks = {
            let mut notes = lock(&self.notes);
            if notes.len() == MAX_NOTES {
                notes.pop_front();
            }
            notes.push_back(note.clone());
            self.hooks()
        };
        for callback in &hooks.on_note {
            shielded("a note callback", || callback(&note));
        }
    }
}
