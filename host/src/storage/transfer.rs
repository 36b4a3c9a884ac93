//! Writes many rows into a database, all or none.
//!
//! They go to the temporary table `incoming` first. So a slow or broken source keeps no call from writing.

use super::calls::COLUMNS;
use super::contents::{self, Entry};
use super::selection::{Place, Selection};
use super::sql::{BATCH, Cell, Cells, Part, Sql};
use crate::tool::{Problem, ProblemKind, text};

/// The size of the rows at which a statement is sent, even if they are few.
const BATCH_BYTES: usize = 4 << 20;

/// What to do where the target has data already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// Fail, and change nothing.
    #[default]
    Refuse,
    /// Delete it.
    Replace,
}

pub(super) struct Incoming {
    sql: Box<dyn Sql>,
    part: Part,
    pending: Vec<Vec<Cell>>,
    pending_bytes: usize,
    count: u64,
}

impl Incoming {
    pub fn new(mut sql: Box<dyn Sql>, part: Part) -> Result<Incoming, Problem> {
        let like = match part {
            Part::State => "plugin, name, used_millis, key, value FROM scopes, entries".to_owned(),
            Part::Journal => format!("number, {COLUMNS} FROM calls"),
        };
        sql.execute(&format!("CREATE TEMP TABLE incoming AS SELECT {like} WHERE false"), &[])?;
        Ok(Incoming { sql, part, pending: Vec::new(), pending_bytes: 0, count: 0 })
    }

    pub fn add_entry(
        &mut self,
        Entry { plugin, scope, used_millis, key, value }: Entry,
    ) -> Result<(), Problem> {
        let used = used_millis.map_or(Cell::Null, Cell::Int);
        self.add(vec![Cell::Text(plugin), Cell::Name(scope), used, Cell::Name(key), Cell::Bytes(value)])
    }

    /// Adds everything in the same part of another database.
    pub fn add_all(&mut self, source: &mut dyn Sql) -> Result<(), Problem> {
        match self.part {
            Part::State => contents::read(source, &Selection::default(), &mut |entry| self.add_entry(entry)),
            Part::Journal => source.query(&format!("SELECT number, {COLUMNS} FROM calls"), &[], &mut |row| {
                self.add(row.0.collect()).map(|()| true)
            }),
        }
    }

    fn add(&mut self, row: Vec<Cell>) -> Result<(), Problem> {
        self.pending_bytes += row.iter().map(Cell::size).sum::<usize>();
        self.pending.push(row);
        self.count += 1;
        if self.pending.len() < BATCH && self.pending_bytes < BATCH_BYTES { Ok(()) } else { self.send() }
    }

    fn send(&mut self) -> Result<(), Problem> {
        let Some(width) = self.pending.first().map(Vec::len) else { return Ok(()) };
        let row = |row| {
            format!("({})", Vec::from_iter((1..=width).map(|n| format!("${}", row * width + n))).join(", "))
        };
        let rows = Vec::from_iter((0..self.pending.len()).map(row)).join(", ");
        let cells = Vec::from_iter(self.pending.drain(..).flatten());
        self.pending_bytes = 0;
        self.sql.execute(&format!("INSERT INTO incoming VALUES {rows}"), &cells).map(drop)
    }

    fn lock(&mut self) -> Result<(), Problem> {
        self.send()?;
        self.sql.execute("ANALYZE incoming", &[])?;
        self.sql.lock()
    }

    /// Makes the rows all that the part holds, once they are committed.
    pub fn replace_all(&mut self, existing: Existing) -> Result<(), Problem> {
        self.lock()?;
        let table = self.part.table();
        if existing == Existing::Refuse
            && self.sql.first_row(&format!("SELECT CAST(1 AS bigint) FROM {table}"))?.is_some()
        {
            return Err(occupied(
                if self.part == Part::State { "the database has state" } else { "the journal has calls" },
                "all of its state and calls",
            ));
        }
        self.sql.execute(&format!("DELETE FROM {table}"), &[])?;
        self.insert()
    }

    /// Makes the rows all that their own scopes hold, once they are committed.
    pub fn replace_scopes(&mut self, existing: Existing) -> Result<(), Problem> {
        self.lock()?;
        let repeated =
            "SELECT plugin, name, key FROM incoming GROUP BY plugin, name, key HAVING count(*) > 1";
        if let Some(mut row) = self.sql.first_row(repeated)? {
            let (place, key) = (describe(&mut row), text::quoted(row.text()));
            let message = format_args!("nothing was imported, because the key {key} comes twice for {place}");
            return Err(Problem::new(ProblemKind::Storage, message));
        }
        let in_both = "FROM scopes WHERE (plugin, name) IN (SELECT plugin, name FROM incoming)";
        if existing == Existing::Refuse
            && let Some(mut row) = self.sql.first_row(&format!("SELECT plugin, name {in_both}"))?
        {
            return Err(occupied(
                &format!("there is state for {}", describe(&mut row)),
                "the state of each plugin scope and session that is in the file",
            ));
        }
        self.sql.execute(&format!("DELETE {in_both}"), &[])?;
        self.insert()
    }

    /// Scopes get new ids, so a call that has read an old one can no longer save.
    fn insert(&mut self) -> Result<(), Problem> {
        let statements = match self.part {
            Part::State => vec![
                "INSERT INTO scopes (plugin, name, bytes, used_millis)
                 SELECT plugin, name, sum(64 + octet_length(key) + octet_length(value)), max(used_millis) FROM incoming GROUP BY plugin, name".to_owned(),
                "INSERT INTO entries SELECT id, key, value FROM incoming JOIN scopes USING (plugin, name)".to_owned(),
            ],
            Part::Journal => vec![format!("INSERT INTO calls ({COLUMNS}) SELECT {COLUMNS} FROM incoming ORDER BY number")],
        };
        statements.iter().try_for_each(|statement| self.sql.execute(statement, &[]).map(drop))?;
        // Behind a connection pooler, the table would outlive this connection.
        self.sql.execute("DROP TABLE incoming", &[]).map(drop)
    }

    /// Returns the number of rows.
    pub fn commit(mut self) -> Result<u64, Problem> {
        self.sql.commit().map(|()| self.count)
    }
}

fn occupied(what: &str, deleted: &str) -> Problem {
    Problem::new(ProblemKind::Storage, format_args!("nothing was changed, because {what} already"))
        .with_help(format!("pass --replace to delete {deleted}"))
}

/// The row starts with the names of a plugin and a scope.
fn describe(row: &mut Cells) -> String {
    let Place { plugin, user, session, .. } =
        Place::of(&row.text().unwrap_or_default(), &row.text().unwrap_or_default());
    let names = [("plugin", Some(plugin)), ("user", user), ("session", session)];
    Vec::from_iter(
        names.iter().filter_map(|(kind, name)| Some(format!("{kind} {}", text::quoted([name.as_ref()?])))),
    )
    .join(", ")
}
