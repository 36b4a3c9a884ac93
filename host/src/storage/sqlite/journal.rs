//! The journal's format in SQLite, and the writing of its entries.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};

use super::format::Format;
use super::identity::Files;
use crate::storage::recorder::{Attempt, Row, Sink};
use crate::storage::sql::saturating_i64;
use crate::tool::Problem;

pub(super) const FORMAT: Format = Format {
    name: "journal",
    id: i32::from_be_bytes(*b"tcrJ"),
    migrations: &[
        "
        CREATE TABLE calls (
            number INTEGER PRIMARY KEY, started_nanos INTEGER NOT NULL, id TEXT NOT NULL, session TEXT, turn INTEGER NOT NULL,
            tool TEXT NOT NULL, provider TEXT, arguments TEXT NOT NULL, metadata TEXT NOT NULL, status TEXT NOT NULL,
            error TEXT, message TEXT, data TEXT NOT NULL, fuel INTEGER, memory INTEGER, micros INTEGER
        );
        CREATE INDEX calls_by_start ON calls (started_nanos);
    ",
        "
        ALTER TABLE calls ADD COLUMN user TEXT;
        ALTER TABLE calls ADD COLUMN sha256 TEXT;
        ALTER TABLE calls ADD COLUMN approval TEXT;
    ",
        "ALTER TABLE calls ADD COLUMN parent TEXT;",
    ],
};
/// How long one attempt waits for another program's lock.
const ATTEMPT: Duration = Duration::from_millis(10);

pub(crate) struct JournalFile {
    path: PathBuf,
    open: Option<(Connection, Files)>,
}

impl Sink for JournalFile {
    fn write(&mut self, rows: &[Row], keep: usize, _: &dyn Fn()) -> Result<Attempt, Problem> {
        let path = self.path.clone();
        let connection = self.connection()?;
        match write(connection, rows, keep) {
            Ok(()) => Ok(Attempt::Written),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                Ok(Attempt::Later(format!("another program had locked {}", path.display())))
            }
            Err(error) => Err(FORMAT.sql_problem(&path, connection, error)),
        }
    }
}

impl JournalFile {
    pub fn open(path: PathBuf) -> Result<JournalFile, Problem> {
        let mut file = JournalFile { path, open: None };
        file.connection()?;
        Ok(file)
    }

    fn connection(&mut self) -> Result<&mut Connection, Problem> {
        if let Some((connection, files)) = self.open.take_if(|(_, files)| !files.are_in_place()) {
            files.abandon(vec![connection]);
        }
        let open = match self.open.take() {
            Some(open) => open,
            None => {
                let connection = FORMAT.open(&self.path)?;
                let configured = connection
                    .pragma_update(None, "synchronous", "NORMAL")
                    .and(connection.busy_timeout(ATTEMPT));
                configured.map_err(|error| FORMAT.sql_problem(&self.path, &connection, error))?;
                (connection, Files::of(&self.path))
            }
        };
        Ok(&mut self.open.insert(open).0)
    }
}

fn write(connection: &mut Connection, rows: &[Row], keep: usize) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // The entry for a call's approval or its end replaces the row for its start. A row with the same id is preferred but
    // not required, because a later observer may have changed the id.
    let sql = "INSERT OR REPLACE INTO calls VALUES (
        (SELECT number FROM calls WHERE (?15 IS NOT NULL OR ?18 = 'granted') AND started_nanos = ?1 AND tool = ?5 AND user IS ?16 AND micros IS NULL AND error IS NULL ORDER BY id != ?2),
        ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19)";
    for row in rows {
        let Row { started_nanos, id, session, turn, tool, provider, arguments, metadata, .. } = row;
        let Row { status, error, message, data, fuel, memory, micros, user, sha256, approval, .. } = row;
        let values = params![
            started_nanos,
            id,
            session,
            turn,
            tool,
            provider,
            arguments,
            metadata,
            status,
            error,
            message,
            data,
            fuel,
            memory,
            micros,
            user,
            sha256,
            approval,
            row.parent
        ];
        transaction.prepare_cached(sql)?.execute(values)?;
    }
    transaction.execute(
        "DELETE FROM calls WHERE number <= (SELECT max(number) FROM calls) - ?",
        [saturating_i64(keep)],
    )?;
    transaction.commit()
}
