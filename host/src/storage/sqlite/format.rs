//! Opens a SQLite database, and migrates it to the current version of its format. A file that is
//! damaged, from a newer release or from another program is refused and left unchanged.

use std::error::Error;
use std::fs::OpenOptions;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::sandbox::private_dir;
use crate::tool::{Problem, ProblemKind};

/// How long to wait for another process's write, which normally takes milliseconds.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// The size to which the write-ahead log is cut back after a large write.
const MAX_IDLE_LOG: i64 = 1 << 20;
/// How many pages the log takes before they are copied to the database, which is about that size.
const LOG_PAGES: i64 = 250;

pub(super) struct Format {
    /// What messages call the file, such as "state store".
    pub name: &'static str,
    /// SQLite's `application_id`.
    pub id: i32,
    /// Migration `n` takes the format from version `n` to `n + 1`. A released migration never changes.
    pub migrations: &'static [&'static str],
}

/// Why one attempt to open a database failed.
enum OpenError {
    Sqlite(rusqlite::Error),
    /// The file is another program's database.
    Foreign,
    /// The file has this version of the format, which this release does not know.
    UnknownVersion(i64),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> OpenError {
        OpenError::Sqlite(error)
    }
}

impl Format {
    /// A problem with the file at `path`, with `error` as its source.
    pub fn caused_by(&self, path: &Path, error: impl Error + Send + Sync + 'static) -> Problem {
        Problem::caused_by(ProblemKind::Storage, self.cannot_use(path), error)
    }

    /// Like [`Format::caused_by`], for the latest error of `connection`, with help for those that an
    /// operator can fix.
    pub fn sql_problem(&self, path: &Path, connection: &Connection, error: rusqlite::Error) -> Problem {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let code = error.sqlite_error_code();
        // SAFETY: the handle is that of an open connection, which is borrowed and so not in use elsewhere.
        let number = unsafe { rusqlite::ffi::sqlite3_system_errno(connection.handle()) };
        // SQLite calls most failures of the system a "disk I/O error".
        let of_system =
            matches!(code, Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen)) && number != 0;
        let cause = of_system.then(|| io::Error::from_raw_os_error(number));
        let is_full = code == Some(ErrorCode::DiskFull)
            || matches!(
                cause.as_ref().map(io::Error::kind),
                Some(StorageFull | QuotaExceeded | FileTooLarge)
            );
        let problem = match cause {
            Some(cause) if is_full => Problem::caused_by(
                ProblemKind::Storage,
                format_args!("{}: the disk is full", self.cannot_use(path)),
                cause,
            ),
            Some(cause) => self.caused_by(path, cause),
            None => self.caused_by(path, error),
        };
        match code {
            _ if is_full => problem.with_help("free some disk space; what was stored is intact"),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => problem.with_help(
                "run `toolcrib restore --replace` with a back-up, or move it away to start with an empty one",
            ),
            Some(ErrorCode::DatabaseBusy) => problem.with_help("another program is writing to it"),
            _ => problem,
        }
    }

    /// Opens the file, and creates or migrates it if necessary.
    pub fn open(&self, path: &Path) -> Result<Connection, Problem> {
        // Create the file first, because SQLite would make it readable by everyone. Its `-wal` and
        // `-shm` files get the same mode.
        let mut file = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        if let Some(parent) = path.parent() {
            private_dir::create(parent).map_err(|error| self.caused_by(path, error))?;
        }
        // Only a new file is opened here: closing a descriptor drops the process's SQLite locks on it.
        drop(file.write(true).create_new(true).open(path));

        let started = Instant::now();
        loop {
            let mut connection = Connection::open(path).map_err(|error| self.caused_by(path, error))?;
            match self.prepare(&mut connection) {
                Ok(()) => return Ok(connection),
                // SQLite ignores the busy timeout when two processes turn on the write-ahead log at once.
                Err(OpenError::Sqlite(error))
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && started.elapsed() < BUSY_TIMEOUT =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                Err(error) => return Err(self.open_problem(path, &connection, error)),
            }
        }
    }

    fn prepare(&self, connection: &mut Connection) -> Result<(), OpenError> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let version = self.version(connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "journal_size_limit", MAX_IDLE_LOG)?;
        connection.pragma_update(None, "wal_autocheckpoint", LOG_PAGES)?;
        if version < self.migrations.len() {
            let upgrade = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Read the version again, because another process may have migrated the file meanwhile.
            for migration in &self.migrations[self.version(&upgrade)?..] {
                upgrade.execute_batch(migration)?;
            }
            upgrade.pragma_update(None, "application_id", self.id)?;
            upgrade.pragma_update(None, "user_version", self.migrations.len() as i64)?;
            upgrade.commit()?;
        }
        // A read opens the log, which may not exist before.
        self.version(connection).map(drop)
    }

    /// The version of the file's format, which is 0 for an empty file.
    fn version(&self, connection: &Connection) -> Result<usize, OpenError> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let (id, version, tables): (i32, i64, i64) = connection.query_row(query, [], |row| row.try_into())?;
        match usize::try_from(version) {
            _ if (id, version, tables) == (0, 0, 0) => Ok(0),
            _ if id != self.id => Err(OpenError::Foreign),
            Ok(version) if version <= self.migrations.len() => Ok(version),
            _ => Err(OpenError::UnknownVersion(version)),
        }
    }

    fn open_problem(&self, path: &Path, connection: &Connection, error: OpenError) -> Problem {
        let refuse = |reason: &str| {
            Problem::new(ProblemKind::Storage, format_args!("{}: {reason}", self.cannot_use(path)))
        };
        match error {
            OpenError::Sqlite(error) => self.sql_problem(path, connection, error),
            OpenError::Foreign => {
                refuse("it is another program's database").with_help("choose another data directory")
            }
            OpenError::UnknownVersion(version) => {
                let latest = self.migrations.len();
                refuse(&format!(
                    "it has format {version}, from a newer release, and this one reads up to {latest}"
                ))
                .with_help("upgrade toolcrib, or choose another data directory")
            }
        }
    }

    fn cannot_use(&self, path: &Path) -> String {
        format!("cannot use the {} {}", self.name, path.display())
    }
}
