//! Locks, the runtime, and the embedder's callbacks, none of which may make the host panic.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio::runtime::Handle;

use super::{Problem, ProblemKind};

pub(crate) type KeyedLocks = HashMap<String, Weak<tokio::sync::Mutex<()>>>;

/// Runs an embedder's callback, so that its panic cannot fail a call or a reload.
pub(crate) fn shielded<T>(what: &str, callback: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(callback)).inspect_err(|_| tracing::error!("{what} panicked")).ok()
}

/// Locks a mutex whose data no panic leaves half-changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lock for `key`. It lasts as long as anyone holds or awaits it.
pub(crate) fn keyed_lock(locks: &mut KeyedLocks, key: &str) -> Arc<tokio::sync::Mutex<()>> {
    locks.retain(|_, lock| lock.strong_count() > 0);
    locks.get(key).and_then(|lock| lock.upgrade()).unwrap_or_else(|| {
        let lock = Default::default();
        locks.insert(key.to_owned(), Arc::downgrade(&lock));
        lock
    })
}

/// The current runtime, for `work` such as "loading a folder".
pub(crate) fn runtime(work: &str) -> Result<Handle, Problem> {
    Handle::try_current()
        .map_err(|_| Problem::new(ProblemKind::System, format_args!("{work} needs a tokio runtime")))
}
