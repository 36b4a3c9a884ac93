//! Stores plugins' state in PostgreSQL. A call that changes one key makes a round trip to lock and one to save,
//! and one to read unless its scope is small.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::locks::{self, Contents, Holder, Lines, Scope, scope_in, unreachable};
use super::server::{PATIENCE, Parameters, Server};
use crate::sandbox::{StateAccess, StateStore, StateTransaction, StateWrite, StoreFault};
use crate::storage::selection::{Sessions, scope_name, sessions};
use crate::storage::sql::saturating_i64;
use crate::tool::{BoxFuture, Problem};

/// The maximum length of a session's name in bytes. With the plugin's, it must fit in an index entry.
const MAX_SESSION: usize = 2000;
/// The maximum size of a value that is remembered after it was read.
const MAX_REMEMBERED: usize = 16 << 10;
/// An expiry beyond this, which is a century, could overflow in the server's sums.
const MAX_EXPIRY_MILLIS: i64 = 100 * 365 * 86_400_000;
/// A large commit gets more time, at rates that a slow server still manages.
const KEYS_A_SECOND: usize = 2000;
const BYTES_A_SECOND: usize = 1 << 20;

pub(crate) struct State {
    server: Server,
    lines: Arc<Lines>,
}

impl State {
    pub fn new(server: Server) -> State {
        State { server, lines: Arc::default() }
    }

    /// With no `lock`, it takes none until the plugin's own scope is used.
    async fn transaction(
        &self,
        access: &StateAccess<'_>,
        lock: Option<&str>,
    ) -> Result<Box<dyn StateTransaction>, Problem> {
        if access.session.is_some_and(|session| session.len() > MAX_SESSION) {
            return Err(self
                .server
                .address()
                .problem(format_args!("a session's name exceeds {MAX_SESSION} bytes")));
        }
        let expiry =
            access.session_expiry.map(|expiry| saturating_i64(expiry.as_millis()).min(MAX_EXPIRY_MILLIS));
        let mut transaction = Transaction {
            holder: Holder::new(&self.server, access.plugin, expiry)?,
            lines: self.lines.clone(),
            quota: saturating_i64(access.quota),
            held: 0,
            has_plugin_scope: lock == Some(locks::WHOLE),
            size: None,
            seen: BTreeMap::new(),
            small: BTreeMap::new(),
            last_read: None,
        };
        if let Some(lock) = lock {
            transaction.acquire(&[lock], access.session.and(Some(lock))).await?;
        }
        Ok(Box::new(transaction))
    }

    async fn delete(&self, sessions: Sessions) -> Result<(), Problem> {
        let [own, first, end] = sessions.map(String::into_bytes);
        let sql = "DELETE FROM toolcrib.scopes WHERE name = $1 OR (name >= $2 AND name < $3)";
        let deleted =
            self.server.query(sql, &[(&own, Type::BYTEA), (&first, Type::BYTEA), (&end, Type::BYTEA)]).await;
        deleted.map(drop).map_err(unreachable)
    }
}

impl StateStore for State {
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        Box::pin(async move { self.transaction(&StateAccess::new(plugin, None), Some(locks::WHOLE)).await })
    }

    fn begin_call<'a>(
        &'a self,
        access: &'a StateAccess<'a>,
    ) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        Box::pin(async move {
            self.transaction(access, access.session.map(|it| scope_name(Some(it))).as_deref()).await
        })
    }

    fn end_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        Box::pin(self.delete(sessions(session, true)))
    }

    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        Box::pin(self.delete(sessions(session, false)))
    }
}

/// The name of a scope, and a key in it.
type ScopedKey = (String, String);

struct Transaction {
    holder: Arc<Holder>,
    lines: Arc<Lines>,
    quota: i64,
    /// The number of its locks.
    held: i64,
    has_plugin_scope: bool,
    /// The plugin's size when the latest lock was taken.
    size: Option<u64>,
    /// The scopes that it has read, by name.
    seen: BTreeMap<String, Scope>,
    /// The scopes that came whole with their locks.
    small: BTreeMap<String, Contents>,
    /// The host reads each key again before it writes it.
    last_read: Option<(ScopedKey, Option<Vec<u8>>)>,
}

#[derive(Default)]
struct Found {
    held: i64,
    scope: Scope,
    value: Option<Vec<u8>>,
    keys: Vec<Vec<u8>>,
}

impl Found {
    fn from_row(row: &Row) -> Result<Found, tokio_postgres::Error> {
        Ok(Found {
            held: row.try_get(0)?,
            scope: scope_in(row)?,
            value: row.try_get(3)?,
            keys: row.try_get(4)?,
        })
    }
}

impl Transaction {
    /// `scope` is the one that the locks are for.
    async fn acquire(&mut self, names: &[&str], scope: Option<&str>) -> Result<(), Problem> {
        let granted = self.holder.acquire(&self.lines, names, self.held, scope).await?;
        self.size = Some(granted.size);
        self.small.extend(scope.map(str::to_owned).zip(granted.contents));
        self.held += names.len() as i64;
        Ok(())
    }

    async fn read(&mut self, scope: &str, wanted: &str, is_prefix: bool) -> Result<Found, Problem> {
        if let Some(small) = self.small.get(scope) {
            self.seen.insert(scope.to_owned(), small.scope);
            let keys = small.entries.keys().filter(|key| is_prefix && key.starts_with(wanted.as_bytes()));
            let value = small.entries.get(wanted.as_bytes()).cloned();
            return Ok(Found { held: self.held, scope: small.scope, value, keys: keys.cloned().collect() });
        }
        let known = match self.seen.get(scope) {
            Some(None) => return Ok(Found::default()),
            known => known.copied().flatten(),
        };
        // A session does not expire during a call that has read it.
        let expiry = self.holder.expiry.filter(|_| known.is_none());
        let (name, wanted) = (scope.as_bytes().to_vec(), wanted.as_bytes().to_vec());
        let read = |holder: Arc<Holder>| async move {
            let parameters: Parameters = &[
                (&holder.plugin, Type::TEXT),
                (&holder.id, Type::INT8),
                (&name, Type::BYTEA),
                (&expiry, Type::INT8),
                (&wanted, Type::BYTEA),
                (&is_prefix, Type::BOOL),
            ];
            let sql = "SELECT * FROM toolcrib.read($1, $2, $3, $4, $5, $6)";
            let rows = holder.server.query(sql, parameters).await.map_err(unreachable)?;
            let found = rows.first().map(Found::from_row).transpose();
            found.map(Option::unwrap_or_default).map_err(|error| holder.server.address().problem(error))
        };
        let found = self.holder.to_the_end(read).await?;
        if found.held != self.held {
            return Err(self.holder.lost_lock());
        }
        if known.is_some_and(|(id, _)| found.scope.is_none_or(|(found, _)| found != id)) {
            return Err(StoreFault::Deleted.into());
        }
        self.seen.insert(scope.to_owned(), found.scope);
        Ok(found)
    }
}

impl StateTransaction for Transaction {
    fn lock_plugin_scope(&mut self) -> BoxFuture<'_, Result<(), Problem>> {
        Box::pin(async move {
            if !self.has_plugin_scope {
                let names: &[_] =
                    if self.held == 0 { &[locks::CALL, locks::PLUGIN] } else { &[locks::PLUGIN] };
                self.acquire(names, Some(&scope_name(None))).await?;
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
        Box::pin(async move {
            let place = (scope_name(session), key.to_owned());
            if let Some((_, value)) = self.last_read.as_ref().filter(|(last, _)| *last == place) {
                return Ok(value.clone());
            }
            let value = self.read(&place.0, key, false).await?.value;
            self.last_read =
                value.as_ref().is_none_or(|it| it.len() <= MAX_REMEMBERED).then(|| (place, value.clone()));
            Ok(value)
        })
    }

    fn keys<'a>(
        &'a mut self,
        session: Option<&'a str>,
        prefix: &'a str,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>> {
        Box::pin(async move {
            let keys = self.read(&scope_name(session), prefix, true).await?.keys;
            Ok(keys.iter().map(|key| String::from_utf8_lossy(key).into_owned()).collect())
        })
    }

    fn size(&mut self) -> BoxFuture<'_, Result<u64, Problem>> {
        Box::pin(async move {
            if self.size.is_none() {
                self.acquire(&[], None).await?;
            }
            Ok(self.size.unwrap_or_default())
        })
    }

    fn session_size<'a>(&'a mut self, session: &'a str) -> BoxFuture<'a, Result<u64, Problem>> {
        Box::pin(async move {
            let name = scope_name(Some(session));
            let scope = match self.seen.get(&name) {
                Some(scope) => *scope,
                None => self.read(&name, "", false).await?.scope,
            };
            Ok(scope.map_or(0, |(_, bytes)| bytes))
        })
    }

    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>> {
        let Transaction { holder, quota, held, seen, .. } = *self;
        let save = move |holder: Arc<Holder>| async move {
            let by_place =
                |StateWrite { session, key, value }| ((scope_name(session.as_deref()), key), value);
            let writes = BTreeMap::from_iter(writes.into_iter().map(by_place));
            let names = Vec::from_iter(writes.keys().map(|(name, _)| name.as_bytes()));
            let keys = Vec::from_iter(writes.keys().map(|(_, key)| key.as_bytes()));
            let used = BTreeSet::from_iter(seen.keys().map(String::as_bytes).chain(names.iter().copied()));
            let parameters: Parameters = &[
                (&holder.plugin, Type::TEXT),
                (&holder.id, Type::INT8),
                (&held, Type::INT8),
                (&Vec::from_iter(used), Type::BYTEA_ARRAY),
                (&Vec::from_iter(seen.values().flatten().map(|(id, _)| *id)), Type::INT8_ARRAY),
                (&names, Type::BYTEA_ARRAY),
                (&keys, Type::BYTEA_ARRAY),
                (&Vec::from_iter(writes.values()), Type::BYTEA_ARRAY),
                (&quota, Type::INT8),
                (&holder.expiry, Type::INT8),
            ];
            let bytes: usize = writes.values().flatten().map(Vec::len).sum();
            let limit = PATIENCE
                + Duration::from_secs((writes.len() / KEYS_A_SECOND + bytes / BYTES_A_SECOND) as u64);
            let sql = "SELECT toolcrib.save($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
            let saved = holder.server.query_within(limit, sql, parameters).await;
            saved.map(|_| holder.set_released()).map_err(|failure| match failure.may_have_run {
                true => failure.problem.with_source(StoreFault::OutcomeUnknown),
                false => holder.explain(failure),
            })
        };
        Box::pin(async move { holder.to_the_end(save).await })
    }
}
