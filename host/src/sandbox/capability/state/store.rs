//! The traits that a store for plugins' state implements.

use std::fmt;
use std::sync::Arc;

use crate::tool::{BoxFuture, Problem};

/// Where plugins' state is kept. The `storage` feature provides a store in SQLite.
///
/// In all methods, a `session` of `None` means the plugin's own scope, which every session shares.
///
/// ```no_run
/// use toolcrib::{Folder, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let watch = Folder::new("plugins").watch(&Registry::new()).await?;
/// if let Some(store) = watch.state() {
///     store.delete_session("chat-7").await?;
/// }
/// # Ok(()) }
/// ```
pub trait StateStore: Send + Sync + 'static {
    /// Locks `plugin`'s state against every other call, in every process that shares the store.
    ///
    /// The lock lets a call read, change and write its state without ever being run twice. The host
    /// calls this when a call first uses state, and drops the future if the call's deadline comes first.
    ///
    /// # Errors
    ///
    /// If the store cannot be used. The host logs the problem, and tells the plugin only that state
    /// is unavailable.
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>>;

    /// Deletes what every plugin has stored in one session.
    ///
    /// # Errors
    ///
    /// If the store cannot be written.
    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>>;
}

/// One call's lock on one plugin's state. Dropping it releases the lock.
pub trait StateTransaction: Send {
    /// Returns the value stored under `key`, if there is one.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    fn get<'a>(
        &'a mut self,
        session: Option<&'a str>,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<Vec<u8>>, Problem>>;

    /// Returns the stored keys that start with `prefix`, in any order.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    fn keys<'a>(
        &'a mut self,
        session: Option<&'a str>,
        prefix: &'a str,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>>;

    /// Returns the size in bytes of the plugin's keys and values in every scope, plus 64 for each key.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    fn size(&mut self) -> BoxFuture<'_, Result<u64, Problem>>;

    /// Saves all of `writes` atomically, and releases the lock.
    ///
    /// # Errors
    ///
    /// If the writes could not be saved, in which case none of them may be. The call then fails as
    /// [`Unavailable`](crate::ErrorKind::Unavailable).
    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>>;
}

/// One key's new value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateWrite {
    /// The session, or `None` for the plugin's own scope.
    pub session: Option<String>,
    /// The key.
    pub key: String,
    /// The value, or `None` to delete the key.
    pub value: Option<Vec<u8>>,
}

impl StateWrite {
    /// Creates a write, for filling a store or testing one.
    pub fn new(session: Option<&str>, key: impl Into<String>, value: Option<Vec<u8>>) -> StateWrite {
        StateWrite { session: session.map(str::to_owned), key: key.into(), value }
    }
}

/// A store that can be part of settings, which are compared and printed. It is compared by pointer.
#[derive(Clone)]
pub(crate) struct SharedStore(pub Arc<dyn StateStore>);

impl PartialEq for SharedStore {
    fn eq(&self, other: &SharedStore) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for SharedStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StateStore")
    }
}
