//! Opening a database whose format has a version. A file that is damaged, from a newer release or
//! not ours is refused and left as it is.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::sandbox::private_dir;
use crate::tool::{Problem, ProblemKind};

/// How long to wait for another process's write, which normally takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Format {
    /// Such as "state store", for messages.
    pub name: &'static str,
    /// SQLite's `application_id`.
    pub id: i32,
    /// Step `n` takes the format from version `n` to `n + 1`. A released step never changes.
    pub steps: &'static [&'static str],
}

impl Format {
    pub fn problem(&self, path: &Path, cause: impl Display) -> Problem {
        Problem::new(
            ProblemKind::Storage,
            format_args!("cannot use the {} {}: {cause}", self.name, path.display()),
        )
    }

    pub fn sql_problem(&self, path: &Path, error: &rusqlite::Error) -> Problem {
        let problem = self.problem(path, error);
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                problem.with_help("restore it from a backup, or move it away to start afresh")
            }
            Some(ErrorCode::DiskFull) => problem.with_help("free some disk space; what was stored is intact"),
            _ => problem,
        }
    }

    /// Opens the file, and makes it or brings it up to date as needed.
    pub fn open(&self, path: &Path) -> Result<Connection, Problem> {
        // SQLite would make the file readable by all, and gives its side files the same mode.
        let mut file = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        path.parent().map_or(Ok(()), private_dir::create).map_err(|error| self.problem(path, error))?;
        // Only a new file is opened here: closing a descriptor drops the process's SQLite locks on it.
        drop(file.write(true).create_new(true).open(path));

        let started = Instant::now();
        loop {
            match self.try_open(path) {
                Ok(opened) => return opened,
                // Turning on the write-ahead log does not wait by itself for a process that does the same.
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && started.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                Err(error) => return Err(self.sql_problem(path, &error)),
            }
        }
    }

    fn try_open(&self, path: &Path) -> rusqlite::Result<Result<Connection, Problem>> {
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        let version = match self.version(&connection, path)? {
            Ok(version) => version,
            Err(refusal) => return Ok(Err(refusal)),
        };
        connection.pragma_update(None, "journal_mode", "WAL")?;
        if version < self.steps.len() {
            let upgrade = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another process may have got there first.
            match self.version(&upgrade, path)? {
                Ok(version) => {
                    self.steps[version..].iter().try_for_each(|step| upgrade.execute_batch(step))?
                }
                Err(refusal) => return Ok(Err(refusal)),
            }
            upgrade.pragma_update(None, "application_id", self.id)?;
            upgrade.pragma_update(None, "user_version", self.steps.len() as i64)?;
            upgrade.commit()?;
        }
        Ok(Ok(connection))
    }

    fn version(&self, connection: &Connection, path: &Path) -> rusqlite::Result<Result<usize, Problem>> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let (id, version, tables): (i32, i64, i64) = connection.query_row(query, [], |row| row.try_into())?;
        Ok(match usize::try_from(version) {
            _ if (id, version, tables) == (0, 0, 0) => Ok(0),
            _ if id != self.id => Err(self
                .problem(path, "it is another program's database")
                .with_help("choose another data directory")),
            Ok(version) if version <= self.steps.len() => Ok(version),
            _ => Err(self
                .problem(
                    path,
                    format_args!(
                        "it has format {version}, from a newer release, and this one reads up to {}",
                        self.steps.len()
                    ),
                )
                .with_help("upgrade toolcrib, or choose another data directory")),
        })
    }
}
