//! The traits that a store for plugins' state implements.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::tool::{BoxFuture, Problem, ProblemKind};

/// Where plugins' state is kept. The `storage` feature provides a store in SQLite, and `postgres` one in PostgreSQL.
///
/// In all methods, a `session` of `None` means the plugin's own scope, which every session shares.
///
/// A store need not know of users. For a call that has one, the host adds the user's
/// [`storage_name`](crate::User::storage_name) to both names: the plugin is `ID/user:NAME`, unless its state is
/// shared, and the session is `user:NAME/SESSION`.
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
    /// drops the future if the call's deadline comes first.
    ///
    /// # Errors
    ///
    /// If the store cannot be used. The host logs the problem, and tells the plugin only that state
    /// is unavailable.
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>>;

    /// Locks the state of one call's session. The host calls this when a call first uses state, and
    /// [`StateTransaction::lock_plugin_scope`] before it uses the plugin's own scope. Locks that are always
    /// taken in that order cannot deadlock.
    ///
    /// The default is [`begin`](StateStore::begin). A store implements this so that sessions do not wait
    /// for each other. Its `commit` must then enforce the quota, since several calls write at once.
    ///
    /// # Errors
    ///
    /// As for [`begin`](StateStore::begin).
    fn begin_call<'a>(
        &'a self,
        access: &'a StateAccess<'a>,
    ) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        self.begin(access.plugin)
    }

    /// Deletes the state of a session that nobody can name again, and of the sessions within it, whose
    /// names start with its name and `/`. The default is [`delete_session`](StateStore::delete_session).
    ///
    /// # Errors
    ///
    /// If the store cannot be written.
    fn end_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        self.delete_session(session)
    }

    /// Deletes what every plugin has stored in one session.
    ///
    /// # Errors
    ///
    /// If the store cannot be written.
    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>>;
}

/// Whose state a call uses, and under which limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateAccess<'a> {
    /// The plugin's id, with the user whose part of its state this is.
    pub plugin: &'a str,
    /// The call's session, which is the only one that it reads or writes.
    pub session: Option<&'a str>,
    /// The maximum for [`StateTransaction::size`]. A commit that does not make it grow is always allowed.
    pub quota: u64,
    /// How long the plugin's sessions keep their state after they last used it.
    pub session_expiry: Option<Duration>,
}

impl<'a> StateAccess<'a> {
    /// Creates an access with no quota or expiry, for testing a store.
    pub fn new(plugin: &'a str, session: Option<&'a str>) -> StateAccess<'a> {
        StateAccess { plugin, session, quota: u64::MAX, session_expiry: None }
    }
}

/// The source of a problem from one of the host's own stores, which decides what the call is told.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code))]
pub(crate) enum StoreFault {
    /// Other calls have used up the quota since the writes were checked.
    OverQuota,
    Deleted,
    /// The call ends, since a guest that took a failed read for a missing key would overwrite its value.
    Unreachable,
    /// A commit was sent, and no answer came.
    OutcomeUnknown,
}

impl StoreFault {
    pub fn of(problem: &Problem) -> Option<StoreFault> {
        std::error::Error::source(problem)?.downcast_ref().copied()
    }
}

impl fmt::Display for StoreFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            StoreFault::OverQuota => "the plugin's state would exceed its limit",
            StoreFault::Deleted => "a session's state was deleted, or expired, during a call that used it",
            StoreFault::Unreachable => "the state store cannot be used now",
            StoreFault::OutcomeUnknown => "the state store did not answer",
        })
    }
}

impl std::error::Error for StoreFault {}

impl From<StoreFault> for Problem {
    fn from(fault: StoreFault) -> Problem {
        Problem::new(ProblemKind::Storage, fault).with_source(fault)
    }
}

/// One call's lock on one plugin's state. Dropping it releases the lock.
pub trait StateTransaction: Send {
    /// Extends the lock to the plugin's own scope. The default does nothing, which suits a transaction
    /// from [`StateStore::begin`].
    ///
    /// # Errors
    ///
    /// If the store cannot be used.
    fn lock_plugin_scope(&mut self) -> BoxFuture<'_, Result<(), Problem>> {
        Box::pin(async { Ok(()) })
    }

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

    /// Like [`size`](StateTransaction::size), for one session. The host asks only if sessions have a quota.
    /// The default reads every value.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    fn session_size<'a>(&'a mut self, session: &'a str) -> BoxFuture<'a, Result<u64, Problem>> {
        Box::pin(async move {
            let mut size = 0;
            for key in self.keys(Some(session), "").await? {
                size += self.get(Some(session), &key).await?.map_or(0, |value| entry_size(&key, &value));
            }
            Ok(size)
        })
    }

    /// Saves all of `writes` atomically, and releases the lock.
    ///
    /// # Errors
    ///
    /// If the writes could not be saved, in which case none of them may be. The call then fails as
    /// [`Unavailable`](crate::ErrorKind::Unavailable).
    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>>;
}

/// What a key and its value count against a quota. The extra bytes are for the store's own overhead.
pub(super) fn entry_size(key: &str, value: &[u8]) -> u64 {
    (key.len() + value.len() + 64) as u64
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
