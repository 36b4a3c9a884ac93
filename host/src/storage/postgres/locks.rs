//! Locks on parts of a plugin's state, across all replicas.
//!
//! A lock is a row with a lease, which its holder renews. PostgreSQL's own locks would each keep a connection
//! for as long as their call runs. Each later statement checks that the rows are still there, so a holder that has
//! lost one can do no harm. A call takes them in this order:
//!
//! | lock | held by | excludes |
//! | --- | --- | --- |
//! | `whole` | whoever uses `StateStore::begin` | every other |
//! | `:SESSION`, or `call` with no session | each call | `whole`, and the same session |
//! | `plugin` | each call that uses the plugin's own scope | `plugin` |

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::OwnedMutexGuard;
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use tokio_util::task::AbortOnDropHandle;

use super::server::{Failure, Parameters, Server};
use crate::sandbox::StoreFault;
use crate::tool::{KeyedLocks, Problem, keyed_lock, lock};

/// How long a replica that has died or been cut off keeps its locks.
const LEASE_MILLIS: i64 = 5000;
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// The longest pause between two looks at a lock that another replica has.
const MAX_PAUSE: Duration = Duration::from_millis(50);

pub(super) const WHOLE: &str = "whole";
pub(super) const CALL: &str = "call";
pub(super) const PLUGIN: &str = "plugin";

/// Tasks line up here first, so that only one for each lock asks the server. The key is the plugin and the lock.
pub(super) type Lines = Mutex<KeyedLocks<(String, String)>>;

/// A scope's id and size. One that has no entries, or has expired, is `None`.
pub(super) type Scope = Option<(i64, u64)>;

/// Reads a [`Scope`] from a row's second and third columns.
pub(super) fn scope_in(row: &Row) -> Result<Scope, tokio_postgres::Error> {
    Ok(row.try_get::<_, Option<i64>>(1)?.zip(row.try_get::<_, Option<i64>>(2)?.map(i64::unsigned_abs)))
}

/// What comes with a lock.
pub(super) struct Granted {
    /// That of the plugin's state.
    pub size: u64,
    pub contents: Option<Contents>,
}

/// All of a small scope.
pub(super) struct Contents {
    pub scope: Scope,
    pub entries: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Granted {
    fn from_row(row: &Row) -> Result<Option<Granted>, tokio_postgres::Error> {
        let [keys, values]: [Option<Vec<Vec<u8>>>; 2] = [row.try_get(3)?, row.try_get(4)?];
        let (size, scope): (Option<i64>, _) = (row.try_get(0)?, scope_in(row)?);
        let contents = keys.map(|keys| Contents {
            scope,
            entries: keys.into_iter().zip(values.unwrap_or_default()).collect(),
        });
        Ok(size.map(|size| Granted { size: size.unsigned_abs(), contents }))
    }
}

/// One call's locks. Dropping it releases them.
pub(super) struct Holder {
    pub server: Server,
    pub plugin: String,
    pub id: i64,
    /// The expiry of the plugin's sessions, in milliseconds.
    pub expiry: Option<i64>,
    /// Runs while the server may have rows for it. A call that only waits in line here has none.
    renewal: Mutex<Option<AbortOnDropHandle<()>>>,
    places: Mutex<Vec<OwnedMutexGuard<()>>>,
    runtime: Handle,
}

impl Holder {
    pub fn new(server: &Server, plugin: &str, expiry: Option<i64>) -> Result<Arc<Holder>, Problem> {
        Ok(Arc::new(Holder {
            server: server.clone(),
            plugin: plugin.to_owned(),
            id: rand::random(),
            expiry,
            renewal: Mutex::default(),
            places: Mutex::default(),
            runtime: crate::tool::runtime("a database")?,
        }))
    }

    /// Waits for each of `names` in turn. `held` is the number of locks that it has, and `ahead` a scope to read if it is small.
    pub async fn acquire(
        self: &Arc<Self>,
        lines: &Lines,
        names: &[&str],
        held: i64,
        ahead: Option<&str>,
    ) -> Result<Granted, Problem> {
        let last = names.last().copied().unwrap_or_default();
        let line = keyed_lock(&mut lock(lines), (self.plugin.clone(), last.to_owned()));
        let place = line.lock_owned().await;
        lock(&self.places).push(place);
        let mut pause = Duration::from_millis(1);
        loop {
            let names = Vec::from_iter(names.iter().map(|name| name.as_bytes().to_vec()));
            let ahead = ahead.map(|name| name.as_bytes().to_vec());
            if let Some(granted) =
                self.to_the_end(|this| async move { this.ask(names, held, ahead).await }).await?
            {
                return Ok(granted);
            }
            tokio::time::sleep(pause).await;
            pause = (pause + pause / 4).min(MAX_PAUSE);
        }
    }

    async fn ask(
        &self,
        names: Vec<Vec<u8>>,
        held: i64,
        ahead: Option<Vec<u8>>,
    ) -> Result<Option<Granted>, Problem> {
        let start_renewal =
            || AbortOnDropHandle::new(self.runtime.spawn(renew(self.server.clone(), self.id)));
        lock(&self.renewal).get_or_insert_with(start_renewal);
        let parameters: Parameters = &[
            (&self.plugin, Type::TEXT),
            (&self.id, Type::INT8),
            (&held, Type::INT8),
            (&names, Type::BYTEA_ARRAY),
            (&LEASE_MILLIS, Type::INT8),
            (&self.expiry, Type::INT8),
            (&ahead, Type::BYTEA),
        ];
        let rows =
            self.server.query("SELECT * FROM toolcrib.acquire($1, $2, $3, $4, $5, $6, $7)", parameters).await;
        let granted =
            rows.map_err(|failure| self.explain(failure))?.first().map_or(Ok(None), Granted::from_row);
        granted.map_err(|error| self.server.address().problem(error))
    }

    /// Records that a commit has released its locks.
    pub fn set_released(&self) {
        *lock(&self.renewal) = None;
    }

    /// For a statement that saved nothing.
    pub fn explain(&self, failure: Failure) -> Problem {
        match failure.code.as_ref().map(|code| code.code()) {
            Some("TC001") => self.lost_lock(),
            Some("TC002") => StoreFault::Deleted.into(),
            Some("TC003") => StoreFault::OverQuota.into(),
            _ => unreachable(failure),
        }
    }

    pub fn lost_lock(&self) -> Problem {
        let cause = "a call lost its lock, because the server restarted or the lease ran out";
        self.server.address().problem(cause).with_source(StoreFault::Unreachable)
    }

    /// Runs a step even if its call is cancelled. The locks are released only after it, and its connection is kept.
    pub async fn to_the_end<T: Send + 'static, F: Future<Output = Result<T, Problem>> + Send + 'static>(
        self: &Arc<Self>,
        step: impl FnOnce(Arc<Holder>) -> F,
    ) -> Result<T, Problem> {
        let outcome = self.server.background.spawn_on(step(self.clone()), &self.runtime).await;
        outcome.map_err(|error| self.server.address().problem(error).with_source(StoreFault::Unreachable))?
    }
}

pub(super) fn unreachable(failure: Failure) -> Problem {
    failure.problem.with_source(StoreFault::Unreachable)
}

async fn renew(server: Server, id: i64) {
    let sql = "UPDATE toolcrib.locks SET expires = clock_timestamp() + $2 * interval '1 ms'
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM toolcrib.locks WHERE holder = $1 FOR UPDATE SKIP LOCKED))";
    loop {
        tokio::time::sleep(RENEW_EVERY).await;
        let _ = server.query(sql, &[(&id, Type::INT8), (&LEASE_MILLIS, Type::INT8)]).await;
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if lock(&self.renewal).is_some() {
            let (server, id, places) =
                (self.server.clone(), self.id, std::mem::take(&mut *lock(&self.places)));
            let release = async move {
                let _ =
                    server.query("DELETE FROM toolcrib.locks WHERE holder = $1", &[(&id, Type::INT8)]).await;
                drop(places);
            };
            self.server.background.spawn_on(release, &self.runtime);
        }
    }
}
