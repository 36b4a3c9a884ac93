//! Ways to take a lock, find the runtime and call the embedder's code, none of which can panic.

use std::collections::HashMap;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tokio::runtime::Handle;

use super::{Problem, ProblemKind};

pub(crate) type KeyedLocks<K = String> = HashMap<K, Weak<tokio::sync::Mutex<()>>>;

/// Runs an embedder's callback, so that its panic cannot fail a call or a reload.
pub(crate) fn shielded<T>(what: &str, callback: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(callback)).inspect_err(|_| tracing::error!("{what} panicked")).ok()
}

/// Locks a mutex even if it is poisoned. Use it only for data that a panic cannot leave half-changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the lock for `key`. The lock exists for as long as anyone holds it or waits for it.
pub(crate) fn keyed_lock<K: Eq + Hash>(locks: &mut KeyedLocks<K>, key: K) -> Arc<tokio::sync::Mutex<()>> {
    locks.retain(|_, lock| lock.strong_count() > 0);
    locks.get(&key).and_then(|lock| lock.upgrade()).unwrap_or_else(|| {
        let lock = Default::default();
        locks.insert(key, Arc::downgrade(&lock));
        lock
    })
}

/// Returns the current runtime. `work`, such as "loading a folder", goes into the error if there is none.
pub(crate) fn runtime(work: &str) -> Result<Handle, Problem> {
    Handle::try_current().map_err(|error| {
        Problem::new(ProblemKind::System, format_args!("{work} needs a tokio runtime")).with_source(error)
    })
}
