//! Stores plugins' state in SQLite.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;

use super::connections::{Access, Connections, Generation};
use super::locks::{Held, Locks};
use super::tables::{self, Clock, Commit, FORMAT, Scope, Seen};
use crate::sandbox::{StateAccess, StateStore, StateTransaction, StateWrite, StoreFault};
use crate::storage::selection::{Sessions, scope_name, sessions};
use crate::tool::{BoxFuture, Problem};

/// How long a read waits until its use of the session is recorded. The write goes on without it.
const RECORDING_WAIT: Duration = Duration::from_millis(50);

/// A [`StateStore`] in one SQLite file, which processes on one machine can share. A write is on
/// the disk before its call returns.
///
/// ```
/// use std::sync::Arc;
/// use toolcrib::{Folder, storage::SqliteState};
///
/// let folder = Folder::new("plugins").state(Arc::new(SqliteState::new("data/state.db")));
/// ```
#[derive(Clone)]
pub struct SqliteState {
    connections: Arc<Connections>,
    locks: Arc<Locks>,
}

// Tokio's semaphores would opt out of these, though a panic cannot leave one half-changed.
impl UnwindSafe for SqliteState {}
impl RefUnwindSafe for SqliteState {}

impl SqliteState {
    /// Creates a store in the file at `path`. The file is not opened or created until a plugin uses state.
    pub fn new(path: impl Into<PathBuf>) -> SqliteState {
        let path = path.into();
        SqliteState {
            locks: Arc::new(Locks::new(path.with_added_extension("locks"))),
            connections: Arc::new(Connections::new(path, &FORMAT)),
        }
    }

    fn lock_problem(&self, error: std::io::Error) -> Problem {
        FORMAT.caused_by(&self.connections.path, error)
    }

    fn transaction(
        &self,
        access: &StateAccess,
        locks: Held,
        has_plugin_scope: bool,
    ) -> Box<dyn StateTransaction> {
        Box::new(Transaction {
            store: self.clone(),
            plugin: access.plugin.into(),
            quota: access.quota,
            expiry: access.session_expiry,
            locks,
            has_plugin_scope,
            generation: None,
            seen: Seen::new(),
        })
    }

    async fn delete(&self, sessions: Sessions) -> Result<(), Problem> {
        // Most sessions store nothing, and should neither create the file nor wait to write to it.
        if !self.connections.path.exists() {
            return Ok(());
        }
        let wanted = sessions.clone();
        if self.connections.is_writing()
            || self
                .connections
                .query(Access::Read, None, move |db| tables::has_sessions(db, &wanted))
                .await?
                .0
        {
            self.connections
                .query(Access::Write, None, move |db| tables::delete_sessions(db, sessions))
                .await?;
        }
        Ok(())
    }
}

impl StateStore for SqliteState {
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        Box::pin(async move {
            let locks = self.locks.whole(plugin).await.map_err(|error| self.lock_problem(error))?;
            Ok(self.transaction(&StateAccess::new(plugin, None), locks, true))
        })
    }

    fn begin_call<'a>(
        &'a self,
        access: &'a StateAccess<'a>,
    ) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        Box::pin(async move {
            let locks = self.locks.session(access.plugin, access.session).await;
            Ok(self.transaction(access, locks.map_err(|error| self.lock_problem(error))?, false))
        })
    }

    fn end_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        Box::pin(self.delete(sessions(session, true)))
    }

    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        Box::pin(self.delete(sessions(session, false)))
    }
}

impl fmt::Debug for SqliteState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteState").field(&self.connections.path).finish()
    }
}

struct Transaction {
    store: SqliteState,
    plugin: Arc<str>,
    quota: u64,
    expiry: Option<Duration>,
    locks: Held,
    has_plugin_scope: bool,
    /// That of the database which it has read from.
    generation: Option<Generation>,
    seen: Seen,
}

impl Transaction {
    async fn read<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (answer, generation) = self.store.connections.query(Access::Read, self.generation, read).await?;
        self.generation = Some(generation);
        Ok(answer)
    }

    /// Reads from one scope. One that does not exist gives the default.
    async fn read_scope<T: Default + Send + 'static>(
        &mut self,
        session: Option<&str>,
        read: impl FnOnce(&Connection, Scope) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (plugin, name, clock) = (self.plugin.clone(), scope_name(session), Clock::new(self.expiry));
        let (known, wanted) = (self.seen.get(&name).copied(), name.clone());
        let look_up_and_read = move |db: &mut Connection| {
            let scope = known.map_or_else(|| tables::find_scope(db, &plugin, &wanted, clock), Ok)?;
            let Some(scope) = scope else { return Ok((None, Some(T::default()))) };
            let answer = read(db, scope)?;
            Ok((Some(scope), tables::has_scope(db, scope.id)?.then_some(answer)))
        };
        let (scope, answer) = self.read(look_up_and_read).await?;
        if known.is_none() {
            self.seen.insert(name, scope);
            let is_stale = |scope: &Scope| scope.used_millis.is_some_and(|used| used < clock.now);
            if let Some(Scope { id, .. }) = scope.filter(|scope| self.expiry.is_some() && is_stale(scope)) {
                let (connections, generation) = (self.store.connections.clone(), self.generation);
                let record = move |db: &mut Connection| tables::record_use(db, id, clock);
                let recording =
                    tokio::spawn(async move { connections.query(Access::Write, generation, record).await });
                let _ = tokio::time::timeout(RECORDING_WAIT, recording).await;
            }
        }
        answer.ok_or_else(|| StoreFault::Deleted.into())
    }
}

impl StateTransaction for Transaction {
    fn lock_plugin_scope(&mut self) -> BoxFuture<'_, Result<(), Problem>> {
        Box::pin(async move {
            if !self.has_plugin_scope {
                let added = self.store.locks.add_plugin_scope(&self.plugin, &mut self.locks).await;
                added.map_err(|error| self.store.lock_problem(error))?;
                self.has_plugin_scope = true;
            }
            Ok(())
        })
    }

    fn get<'a>(
        &'a mut self,
        session: Option<&'a str>,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<Vec<u8>>, Problem>> {
        let key = key.to_owned();
        Box::pin(self.read_scope(session, move |db, scope| tables::value(db, scope.id, &key)))
    }

    fn keys<'a>(
        &'a mut self,
        session: Option<&'a str>,
        prefix: &'a str,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>> {
        let prefix = prefix.to_owned();
        Box::pin(self.read_scope(session, move |db, scope| tables::keys(db, scope.id, &prefix)))
    }

    fn size(&mut self) -> BoxFuture<'_, Result<u64, Problem>> {
        let (plugin, clock) = (self.plugin.clone(), Clock::new(self.expiry));
        Box::pin(self.read(move |db| tables::size(db, &plugin, clock)))
    }

    fn session_size<'a>(&'a mut self, session: &'a str) -> BoxFuture<'a, Result<u64, Problem>> {
        Box::pin(self.read_scope(Some(session), |_, scope| Ok(scope.bytes)))
    }

    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>> {
        let Transaction { store, plugin, quota, expiry, locks, generation, seen, .. } = *self;
        // The locks are held until the writes are committed, even if the call is dropped meanwhile.
        let save = move |db: &mut Connection| {
            let commit =
                Commit { plugin: plugin.to_string(), seen, writes, quota, clock: Clock::new(expiry) };
            locks.is_intact().then(|| commit.save(db)).transpose()
        };
        Box::pin(async move {
            match store.connections.query(Access::Write, generation, save).await?.0 {
                Some(Ok(())) => Ok(()),
                Some(Err(fault)) => Err(fault.into()),
                None => Err(store.connections.replaced()),
            }
        })
    }
}
