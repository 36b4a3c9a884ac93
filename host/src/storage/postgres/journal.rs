//! Writes the journal's entries to PostgreSQL, over a connection of its own.

use std::pin::pin;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_postgres::types::Type;

use super::address::Address;
use super::server::{Failure, Server};
use crate::storage::recorder::{Attempt, Row, Sink};
use crate::storage::sql::{BATCH, saturating_i64};
use crate::tool::{Problem, ProblemKind};

/// How long a write may slow calls down.
const STALLED_AFTER: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(250);

pub(crate) struct JournalTable {
    server: Server,
    /// The writer must be able to finish after the calls' runtime has stopped. It is started on the writer's thread.
    runtime: Option<Runtime>,
    /// The number of attempts in a row that have failed.
    failures: u64,
}

impl JournalTable {
    pub fn new(server: &Server) -> Result<JournalTable, Problem> {
        let server = Server::new(Address { pool_size: 1, ..server.address().clone() })?;
        Ok(JournalTable { server, runtime: None, failures: 0 })
    }
}

impl Sink for JournalTable {
    fn write(&mut self, rows: &[Row], keep: usize, stalled: &dyn Fn()) -> Result<Attempt, Problem> {
        let runtime = self
            .runtime
            .take()
            .map_or_else(|| tokio::runtime::Builder::new_current_thread().enable_all().build(), Ok);
        let runtime = runtime
            .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot start the journal", error))?;
        let outcome = self.runtime.insert(runtime).block_on(async {
            let mut sending = pin!(send(&self.server, rows, saturating_i64(keep)));
            if let Ok(outcome) = tokio::time::timeout(STALLED_AFTER, &mut sending).await {
                return outcome;
            }
            stalled();
            sending.await
        });
        let Err(Failure { problem, code, .. }) = outcome else {
            self.failures = 0;
            return Ok(Attempt::Written);
        };
        // These classes blame the data, so sending it again would block every later entry.
        if code.is_some_and(|code| ["22", "23", "54"].iter().any(|class| code.code().starts_with(class))) {
            return Err(problem);
        }
        // The first failure is often only a connection that was closed while it was idle.
        self.failures += 1;
        if self.failures == 2 {
            tracing::warn!("{problem}; the journal's entries are kept for later");
        }
        if self.failures >= 2 {
            std::thread::sleep(RETRY_AFTER);
        }
        Ok(Attempt::Later(format!("toolcrib {problem}")))
    }
}

async fn send(server: &Server, rows: &[Row], keep: i64) -> Result<(), Failure> {
    // A call keeps the position of its first entry, and the content of its last.
    let latest: IndexMap<_, _> = rows.iter().map(|row| ((row.started_nanos, row.serial), row)).collect();
    for batch in Vec::from_iter(latest.into_values()).chunks(BATCH) {
        let entries = Value::from_iter(batch.iter().map(|row| to_json(row))).to_string();
        server
            .query("SELECT toolcrib.record($1, $2)", &[(&entries, Type::TEXT), (&keep, Type::INT8)])
            .await?;
    }
    Ok(())
}

fn to_json(row: &Row) -> Value {
    let mut json = serde_json::json!(row);
    for field in json.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Value::String(text) = field {
            *text = super::session::without_nul(text).into_owned();
        }
    }
    json
}
