//! The pool of connections to one server, through which each statement goes by itself.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use tokio::time::{Instant, timeout};
use tokio_postgres::Row;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_util::task::TaskTracker;

use super::address::Address;
use super::connect::{Connection, connect, explain};
use crate::tool::{Problem, ProblemKind};

/// The maximum wait for a connection, and then for an answer. Nothing else reveals a network that has been cut.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// How long the end of the process waits for locks to be released. Any that are left expire by themselves.
const SETTLE_FOR: Duration = Duration::from_secs(2);

pub(super) type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// Compared by its address.
#[derive(Clone)]
pub(crate) struct Server {
    pool: Pool<Address>,
    /// Statements that no call waits for.
    pub(super) background: TaskTracker,
    /// After a failure, users' rates are not counted here until this time.
    pub(super) meters_resume: Arc<Mutex<Option<Instant>>>,
}

/// Why a statement has no result.
pub(super) struct Failure {
    pub problem: Problem,
    /// The server's reason, if it ran the statement and rolled it back.
    pub code: Option<SqlState>,
    pub may_have_run: bool,
}

impl Manager for Address {
    type Type = Connection;
    type Error = Problem;

    async fn create(&self) -> Result<Connection, Problem> {
        connect(self).await
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Problem> {
        if connection.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}

/// Closes a connection unless its statement has been answered, so that no later one queues behind that.
struct InUse(Option<Object<Address>>);

impl Drop for InUse {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

impl Server {
    pub(in crate::storage) fn new(address: Address) -> Result<Server, Problem> {
        let size = address.pool_size;
        let pool = Pool::builder(address).max_size(size).build();
        let pool = pool
            .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot set up the database", error))?;
        Ok(Server { pool, background: TaskTracker::new(), meters_resume: Arc::default() })
    }

    pub(in crate::storage) fn address(&self) -> &Address {
        self.pool.manager()
    }

    /// Runs one statement as its own transaction, in one round trip. It prepares nothing.
    pub(super) async fn query(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Failure> {
        self.query_within(PATIENCE, sql, parameters).await
    }

    /// Like [`Server::query`], with this long for the answer.
    pub(super) async fn query_within(
        &self,
        limit: Duration,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Failure> {
        let address = self.address();
        let too_slow =
            |limit: Duration| address.problem(format_args!("it did not answer within {} s", limit.as_secs()));
        let not_sent = |problem| Failure { problem, code: None, may_have_run: false };
        let connection = match timeout(PATIENCE, self.pool.get()).await {
            Ok(Ok(connection)) => connection,
            Ok(Err(PoolError::Backend(problem))) => return Err(not_sent(problem)),
            Ok(Err(error)) => return Err(not_sent(address.problem(error))),
            Err(_) => return Err(not_sent(too_slow(PATIENCE))),
        };
        let mut in_use = InUse(None);
        let answer = timeout(limit, in_use.0.insert(connection).query_typed(sql, parameters)).await;
        let (problem, code) = match answer {
            Ok(Ok(rows)) => {
                drop(in_use.0.take());
                return Ok(rows);
            }
            Ok(Err(error)) => {
                // A fatal error, such as a shutdown, can come after the commit.
                let refusal = error.as_db_error().filter(|it| it.parsed_severity() == Some(Severity::Error));
                (explain(address, &error), refusal.map(|it| it.code().clone()))
            }
            Err(_) => (too_slow(limit), None),
        };
        match &code {
            // After a failover, only a new connection finds the primary.
            None | Some(SqlState::READ_ONLY_SQL_TRANSACTION) => drop(self.pool.retain(|_, _| false)),
            Some(_) => drop(in_use.0.take()),
        }
        Err(Failure { problem, may_have_run: code.is_none(), code })
    }

    pub(in crate::storage) async fn check(&self) -> Result<(), Problem> {
        self.query("DELETE FROM toolcrib.locks WHERE false", &[])
            .await
            .map(drop)
            .map_err(|failure| failure.problem)
    }

    /// Waits briefly for the statements in the background, which would be lost if the process ended.
    pub(crate) async fn settle(&self) {
        self.background.close();
        let _ = timeout(SETTLE_FOR, self.background.wait()).await;
    }
}

impl PartialEq for Server {
    fn eq(&self, other: &Server) -> bool {
        self.address() == other.address()
    }
}
