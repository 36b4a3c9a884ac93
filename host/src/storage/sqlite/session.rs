//! An operator's transaction on one file.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};

use super::format::Format;
use super::identity::with_suffix;
use super::{journal, tables};
use crate::storage::sql::{Cell, Cells, EachRow, Part, Sql};
use crate::tool::Problem;

pub(crate) struct Session {
    connection: Connection,
    path: PathBuf,
    format: &'static Format,
}

fn format_of(part: Part) -> &'static Format {
    match part {
        Part::State => &tables::FORMAT,
        Part::Journal => &journal::FORMAT,
    }
}

impl Session {
    pub fn open(path: &Path, part: Part) -> Result<Session, Problem> {
        let format = format_of(part);
        let session = Session { connection: format.open(path)?, path: path.to_owned(), format };
        session.run("PRAGMA synchronous = FULL; BEGIN").map(|()| session)
    }

    /// Like [`Session::open`], but creates no file.
    pub fn existing(path: &Path, part: Part) -> Result<Option<Session>, Problem> {
        path.exists().then(|| Session::open(path, part)).transpose()
    }

    fn run(&self, statements: &str) -> Result<(), Problem> {
        self.connection.execute_batch(statements).map_err(|error| self.problem(error))
    }

    fn problem(&self, error: rusqlite::Error) -> Problem {
        self.format.sql_problem(&self.path, &self.connection, error)
    }
}

impl Sql for Session {
    fn query(&mut self, sql: &str, parameters: &[Cell], each: EachRow) -> Result<(), Problem> {
        let failed = |error| self.problem(error);
        let mut statement = self.connection.prepare(&sql.replace('$', "?")).map_err(failed)?;
        let width = statement.column_count();
        let mut rows = statement.query(params_from_iter(parameters)).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            let cells: Result<Vec<_>, _> = (0..width).map(|index| row.get_ref(index).map(cell)).collect();
            if !each(Cells(cells.map_err(failed)?.into_iter()))? {
                break;
            }
        }
        Ok(())
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<u64, Problem> {
        let changed = self.connection.execute(&sql.replace('$', "?"), params_from_iter(parameters));
        changed.map(|rows| rows as u64).map_err(|error| self.problem(error))
    }

    // A transaction that has read cannot wait for the write lock, so a new one begins.
    fn lock(&mut self) -> Result<(), Problem> {
        self.run("COMMIT; BEGIN IMMEDIATE")
    }

    fn commit(&mut self) -> Result<(), Problem> {
        self.run("COMMIT")
    }

    // Deleted rows stay in the file's free pages, and in its log, until both are rewritten.
    fn forget(&mut self, _: &str) -> Result<(), Problem> {
        self.run("VACUUM")?;
        let is_busy = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        if is_busy.map_err(|error| self.problem(error))? {
            tracing::warn!(
                "another program is reading {}, so its log still has erased rows; erase again later",
                self.path.display()
            );
        }
        Ok(())
    }
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
    }
}

impl ToSql for Cell {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Cell::Null => rusqlite::types::Null.to_sql(to),
            Cell::Int(number) => number.to_sql(to),
            Cell::Text(text) | Cell::Name(text) => text.to_sql(to),
            Cell::Bytes(bytes) => bytes.to_sql(to),
        }
    }
}

/// Renames a file that cannot be read, together with its log, which SQLite would otherwise apply to the next one.
pub(crate) fn set_aside_if_damaged(path: &Path, part: Part) -> Result<(), Problem> {
    let check =
        || Connection::open(path)?.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    let is_damaged = path.exists()
        && match check() {
            Ok(verdict) => verdict != "ok",
            Err(error) => matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            ),
        };
    if is_damaged {
        let aside = format!("damaged-{:08x}", rand::random::<u32>());
        for suffix in ["-wal", "-shm", ""] {
            let from = with_suffix(path, suffix);
            if from.exists() {
                let to = with_suffix(&path.with_added_extension(&aside), suffix);
                fs::rename(from, to).map_err(|error| format_of(part).caused_by(path, error))?;
            }
        }
        tracing::warn!(
            "{} was damaged, and is kept as {}",
            path.display(),
            path.with_added_extension(aside).display()
        );
    }
    Ok(())
}
