//! An operator's transaction, on a connection of its own. It has no time limit.

use std::borrow::Cow;
use std::error::Error;
use std::pin::pin;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use tokio::runtime::Handle;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::address::Address;
use super::connect::{Connection, connect, explain};
use super::server::Server;
use crate::storage::sql::{Cell, Cells, EachRow, Part, Sql};
use crate::tool::Problem;

/// Its methods must run on one of a runtime's blocking threads.
pub(crate) struct Session {
    connection: Connection,
    address: Address,
    part: Part,
    runtime: Handle,
}

impl Session {
    pub fn open(server: &Server, part: Part) -> Result<Session, Problem> {
        let (runtime, address) = (crate::tool::runtime("a database")?, server.address().clone());
        let session = Session { connection: runtime.block_on(connect(&address))?, address, part, runtime };
        session
            .run("BEGIN; SET LOCAL search_path = toolcrib; SET LOCAL statement_timeout = 0")
            .map(|()| session)
    }

    fn run(&self, statements: &str) -> Result<(), Problem> {
        self.wait(self.connection.batch_execute(statements))
    }

    fn wait<T>(&self, step: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Problem> {
        self.runtime.block_on(step).map_err(|error| explain(&self.address, &error))
    }

    /// Returns the number of rows that the statement changed.
    fn stream(&self, sql: &str, parameters: &[Cell], each: EachRow) -> Result<u64, Problem> {
        let typed = parameters.iter().map(|cell| match cell {
            Cell::Null => (cell, Type::UNKNOWN),
            Cell::Int(_) => (cell, Type::INT8),
            Cell::Text(_) => (cell, Type::TEXT),
            Cell::Name(_) | Cell::Bytes(_) => (cell, Type::BYTEA),
        });
        let mut rows = pin!(self.wait(self.connection.query_typed_raw(sql, typed))?);
        while let Some(row) = self.wait(rows.try_next())? {
            let cells: Result<Vec<_>, _> = (0..row.len()).map(|index| row.try_get(index)).collect();
            if !each(Cells(cells.map_err(|error| explain(&self.address, &error))?.into_iter()))? {
                break;
            }
        }
        Ok(rows.rows_affected().unwrap_or_default())
    }
}

impl Sql for Session {
    fn query(&mut self, sql: &str, parameters: &[Cell], each: EachRow) -> Result<(), Problem> {
        self.stream(sql, parameters, each).map(drop)
    }

    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<u64, Problem> {
        self.stream(sql, parameters, &mut |_| Ok(true))
    }

    // The timeout frees the table if this process is cut off.
    fn lock(&mut self) -> Result<(), Problem> {
        let table = self.part.table();
        self.run(&format!(
            "SET LOCAL idle_in_transaction_session_timeout = '5min'; LOCK TABLE {table} IN EXCLUSIVE MODE"
        ))
    }

    fn commit(&mut self) -> Result<(), Problem> {
        self.run("COMMIT")
    }

    fn forget(&mut self, user: &str) -> Result<(), Problem> {
        self.execute(r#"DELETE FROM toolcrib.meters WHERE "user" = $1"#, &[Cell::Text(user.to_owned())])
            .map(drop)
    }
}

/// PostgreSQL's text cannot contain NUL.
pub(super) fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

impl ToSql for Cell {
    fn to_sql(&self, of_type: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Cell::Null => Ok(IsNull::Yes),
            Cell::Int(number) => number.to_sql(of_type, out),
            Cell::Text(text) => without_nul(text).to_sql(of_type, out),
            Cell::Name(name) => name.as_bytes().to_sql(of_type, out),
            Cell::Bytes(bytes) => bytes.to_sql(of_type, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Cell {
    fn from_sql(of_type: &Type, raw: &[u8]) -> Result<Cell, Box<dyn Error + Sync + Send>> {
        match *of_type {
            Type::INT8 => i64::from_sql(of_type, raw).map(Cell::Int),
            Type::TEXT => String::from_sql(of_type, raw).map(Cell::Text),
            _ => Ok(Cell::Bytes(raw.to_vec())),
        }
    }

    fn from_sql_null(_: &Type) -> Result<Cell, Box<dyn Error + Sync + Send>> {
        Ok(Cell::Null)
    }

    fn accepts(of_type: &Type) -> bool {
        matches!(*of_type, Type::INT8 | Type::TEXT | Type::BYTEA)
    }
}
