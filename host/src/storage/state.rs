//! Stores plugins' state in SQLite.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::database::Format;
use super::plugin_lock::{PluginLock, PluginLocks};
use crate::sandbox::{StateStore, StateTransaction, StateWrite};
use crate::tool::{BoxFuture, Problem, lock};

/// The `scope` column is empty for plugin-wide state. For session state it is `:` followed by the
/// session's name, so that a session with an empty name is still distinct.
const FORMAT: Format = Format {
    name: "state store",
    id: i32::from_be_bytes(*b"tcrS"),
    migrations: &["
        CREATE TABLE state (plugin TEXT NOT NULL, scope TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (plugin, scope, key));
        CREATE INDEX state_by_scope ON state (scope);
        CREATE TABLE sizes (plugin TEXT PRIMARY KEY, bytes INTEGER NOT NULL);
        CREATE TRIGGER added AFTER INSERT ON state BEGIN
            INSERT INTO sizes VALUES (new.plugin, 64 + length(CAST(new.key AS BLOB)) + length(new.value))
                ON CONFLICT (plugin) DO UPDATE SET bytes = bytes + excluded.bytes;
        END;
        CREATE TRIGGER removed AFTER DELETE ON state BEGIN
            UPDATE sizes SET bytes = bytes - 64 - length(CAST(old.key AS BLOB)) - length(old.value) WHERE plugin = old.plugin;
        END;
    "],
};

/// A [`StateStore`] in one SQLite file, which processes on one machine can share. A write is on
/// the disk before its call returns. Give each tenant a file of its own.
///
/// ```
/// use std::sync::Arc;
/// use toolcrib::{Folder, storage::SqliteState};
///
/// let folder = Folder::new("plugins").state(Arc::new(SqliteState::new("tenants/acme/state.db")));
/// ```
#[derive(Clone)]
pub struct SqliteState(Arc<Shared>);

struct Shared {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
    locks: PluginLocks,
}

impl SqliteState {
    /// Creates a store in the file at `path`. The file is not opened or created until a plugin uses state.
    pub fn new(path: impl Into<PathBuf>) -> SqliteState {
        let path = path.into();
        SqliteState(Arc::new(Shared {
            locks: PluginLocks::new(path.with_added_extension("locks")),
            connection: Mutex::default(),
            path,
        }))
    }

    /// Runs `work` on a blocking thread, and opens the database first if necessary.
    async fn query<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let shared = self.0.clone();
        let run = move || {
            let mut slot = lock(&shared.connection);
            let failed = |error| FORMAT.sql_problem(&shared.path, error);
            let mut connection = match slot.take() {
                Some(open) => open,
                None => {
                    let new = FORMAT.open(&shared.path)?;
                    new.pragma_update(None, "synchronous", "FULL").map_err(failed)?;
                    new
                }
            };
            // After an error the connection is dropped, so the next query opens a file restored from backup.
            let answer = work(&mut connection).map_err(failed)?;
            *slot = Some(connection);
            Ok(answer)
        };
        tokio::task::spawn_blocking(run).await.map_err(|error| FORMAT.caused_by(&self.0.path, error))?
    }
}

fn scope(session: Option<&str>) -> String {
    session.map(|session| format!(":{session}")).unwrap_or_default()
}

impl StateStore for SqliteState {
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        Box::pin(async move {
            let plugin_lock =
                self.0.locks.acquire(plugin).await.map_err(|error| FORMAT.caused_by(&self.0.path, error))?;
            Ok(Box::new(Transaction { store: self.clone(), plugin: plugin.into(), plugin_lock })
                as Box<dyn StateTransaction>)
        })
    }

    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        let scope = scope(Some(session));
        Box::pin(self.query(move |db| db.execute("DELETE FROM state WHERE scope = ?", [scope]).map(drop)))
    }
}

impl fmt::Debug for SqliteState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteState").field(&self.0.path).finish()
    }
}

struct Transaction {
    store: SqliteState,
    plugin: Arc<str>,
    plugin_lock: PluginLock,
}

impl StateTransaction for Transaction {
    fn get<'a>(
        &'a mut self,
        session: Option<&'a str>,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<Vec<u8>>, Problem>> {
        let values = (self.plugin.clone(), scope(session), key.to_owned());
        let sql = "SELECT value FROM state WHERE plugin = ? AND scope = ? AND key = ?";
        Box::pin(
            self.store
                .query(move |db| db.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()),
        )
    }

    fn keys<'a>(
        &'a mut self,
        session: Option<&'a str>,
        prefix: &'a str,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>> {
        let plugin = self.plugin.clone();
        let scope = scope(session);
        let prefix = prefix.to_owned();
        Box::pin(self.store.query(move |db| {
            let mut select = db.prepare_cached(
                "SELECT key FROM state WHERE plugin = ? AND scope = ? AND key >= ? ORDER BY key",
            )?;
            let keys = select.query_map(params![plugin, scope, prefix], |row| row.get::<_, String>(0))?;
            keys.take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(&prefix))).collect()
        }))
    }

    fn size(&mut self) -> BoxFuture<'_, Result<u64, Problem>> {
        let plugin = self.plugin.clone();
        let sql = "SELECT coalesce(sum(bytes), 0) FROM sizes WHERE plugin = ?";
        Box::pin(self.store.query(move |db| {
            db.prepare_cached(sql)?.query_row([plugin], |row| row.get(0).map(i64::unsigned_abs))
        }))
    }

    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>> {
        let Transaction { store, plugin, plugin_lock } = *self;
        let write = move |db: &mut Connection| {
            // The lock is held until the writes are committed, even if the call is dropped meanwhile.
            let _held = plugin_lock;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for StateWrite { session, key, value } in writes {
                let scope = scope(session.as_deref());
                transaction
                    .prepare_cached("DELETE FROM state WHERE plugin = ? AND scope = ? AND key = ?")?
                    .execute(params![plugin, scope, key])?;
                if let Some(value) = value {
                    transaction
                        .prepare_cached("INSERT INTO state VALUES (?, ?, ?, ?)")?
                        .execute(params![plugin, scope, key, value])?;
                }
            }
            transaction.commit()
        };
        Box::pin(async move { store.query(write).await })
    }
}
