//! What the operator's tasks need of a database. Their SQL is that which SQLite and PostgreSQL have in common.

use crate::tool::Problem;

/// The maximum number of rows, or of ids, in one statement.
pub(super) const BATCH: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    State,
    Journal,
}

impl Part {
    /// Its name in a data directory, and in a back-up.
    pub fn file(self) -> &'static str {
        match self {
            Part::State => "state.db",
            Part::Journal => "journal.db",
        }
    }

    /// The table that has a row if anything is stored.
    pub fn table(self) -> &'static str {
        match self {
            Part::State => "scopes",
            Part::Journal => "calls",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Cell {
    Null,
    Int(i64),
    Text(String),
    /// A key or a scope's name, which is text in SQLite and bytes in PostgreSQL.
    Name(String),
    Bytes(Vec<u8>),
}

impl Cell {
    pub fn size(&self) -> usize {
        match self {
            Cell::Null | Cell::Int(_) => 8,
            Cell::Text(text) | Cell::Name(text) => text.len(),
            Cell::Bytes(bytes) => bytes.len(),
        }
    }
}

/// A row whose cells are taken from left to right.
pub(super) struct Cells(pub std::vec::IntoIter<Cell>);

impl Cells {
    pub fn int(&mut self) -> Option<i64> {
        if let Cell::Int(number) = self.0.next()? { Some(number) } else { None }
    }

    pub fn count(&mut self) -> Option<u64> {
        self.int().map(i64::unsigned_abs)
    }

    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        match self.0.next()? {
            Cell::Text(text) | Cell::Name(text) => Some(text.into_bytes()),
            Cell::Bytes(bytes) => Some(bytes),
            Cell::Null | Cell::Int(_) => None,
        }
    }

    pub fn text(&mut self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Takes a row, and returns whether it wants more.
pub(super) type EachRow<'a> = &'a mut dyn FnMut(Cells) -> Result<bool, Problem>;

/// One transaction on one part. Its methods block, and dropping it rolls back. Parameters are `$1`, `$2` and so on.
pub(super) trait Sql {
    /// Every row comes from one moment, and no writer waits for it.
    fn query(&mut self, sql: &str, parameters: &[Cell], each: EachRow) -> Result<(), Problem>;

    /// Returns the number of rows that it changed.
    fn execute(&mut self, sql: &str, parameters: &[Cell]) -> Result<u64, Problem>;

    /// Keeps other writers out until the commit. Only temporary tables may be written before this.
    fn lock(&mut self) -> Result<(), Problem>;

    fn commit(&mut self) -> Result<(), Problem>;

    /// After a commit, removes what it can of the other traces of a user.
    fn forget(&mut self, user: &str) -> Result<(), Problem>;

    fn first_row(&mut self, sql: &str) -> Result<Option<Cells>, Problem> {
        let mut first = None;
        self.query(&format!("{sql} LIMIT 1"), &[], &mut |row| {
            first = Some(row);
            Ok(false)
        })?;
        Ok(first)
    }

    /// Deletes the rows of `table` whose `column` is one of `ids`.
    fn delete(&mut self, table: &str, column: &str, ids: &[i64]) -> Result<u64, Problem> {
        let delete = |ids: &[i64]| {
            let list = Vec::from_iter(ids.iter().map(i64::to_string)).join(", ");
            self.execute(&format!("DELETE FROM {table} WHERE {column} IN ({list})"), &[])
        };
        ids.chunks(BATCH).map(delete).sum()
    }
}

pub(super) fn saturating_i64(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
