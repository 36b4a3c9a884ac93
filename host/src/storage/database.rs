//! One handle to state and the journal, wherever they are kept.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use super::calls::{self, CallFilter, JournalEntry};
use super::contents::{self, Counts, StoredState};
use super::journal::Journal;
use super::lines;
#[cfg(feature = "postgres")]
use super::postgres;
use super::selection::Selection;
use super::sql::{Part, Sql};
use super::sqlite::{self, SqliteState};
use super::transfer::{Existing, Incoming};
use crate::sandbox::StateStore;
use crate::tool::{Problem, ProblemKind};

const PARTS: [Part; 2] = [Part::State, Part::Journal];

/// Where plugins' state and the journal are kept. It is cheap to clone, and opens nothing until it is used.
///
/// Each of its tasks is safe while other processes are serving. One that writes is complete or has no effect, and
/// runs to its end even if its future is dropped. Two databases are equal if they have the same address.
///
/// ```no_run
/// use toolcrib::storage::{Database, Selection};
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let database = toolcrib::Config::new().file("toolcrib.toml").open_database()?;
/// database.back_up("backups/monday").await?;
/// let mut ada = Selection::default();
/// ada.user = Some("ada".into());
/// println!("{} keys are gone", database.erase(&ada).await?.keys);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Database {
    backend: Backend,
    state: Arc<dyn StateStore>,
}

#[derive(Clone, PartialEq)]
enum Backend {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Server),
}

impl Database {
    /// The files `state.db` and `journal.db` in the directory `dir`.
    pub fn sqlite(dir: impl Into<PathBuf>) -> Database {
        let dir = dir.into();
        Database {
            state: Arc::new(SqliteState::new(dir.join(Part::State.file()))),
            backend: Backend::Sqlite(dir),
        }
    }

    /// The schema `toolcrib` in the database at `url`, such as `postgres://toolcrib@db/tools?sslmode=verify-full`.
    /// The schema is created or migrated on first use. A `password` replaces that in the URL, and with neither,
    /// the variable `PGPASSWORD` has it.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if `url` is invalid.
    #[cfg(feature = "postgres")]
    pub fn postgres(url: &str, password: Option<&str>) -> Result<Database, Problem> {
        let server = postgres::Server::new(postgres::Address::parse(url, password)?)?;
        Ok(Database {
            state: Arc::new(postgres::State::new(server.clone())),
            backend: Backend::Postgres(server),
        })
    }

    /// Whether it is a server, and not files on this machine.
    pub fn is_server(&self) -> bool {
        !matches!(self.backend, Backend::Sqlite(_))
    }

    /// The store for [`Folder::state`](crate::Folder::state).
    pub fn state(&self) -> Arc<dyn StateStore> {
        self.state.clone()
    }

    /// Starts a journal that keeps the latest `keep` calls.
    ///
    /// # Errors
    ///
    /// As for [`Journal::open`]. A server that is down is no error here.
    pub fn journal(&self, keep: usize) -> Result<Journal, Problem> {
        match &self.backend {
            Backend::Sqlite(dir) => Journal::open(dir.join(Part::Journal.file()), keep),
            #[cfg(feature = "postgres")]
            Backend::Postgres(server) => Journal::writing_to(postgres::JournalTable::new(server)?, keep),
        }
    }

    /// Checks that the server answers and takes writes, or that the files which exist can be opened.
    ///
    /// # Errors
    ///
    /// A [`Storage`](crate::ProblemKind::Storage) problem that says why not. The other tasks fail in the same way.
    pub async fn check(&self) -> Result<(), Problem> {
        #[cfg(feature = "postgres")]
        if let Some(server) = self.server() {
            return server.check().await;
        }
        self.run(|this| PARTS.iter().try_for_each(|part| this.existing(*part).map(drop))).await
    }

    /// Lists the selected state, by plugin, user and session.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check).
    pub async fn list(&self, selection: &Selection) -> Result<Vec<StoredState>, Problem> {
        let selection = selection.clone();
        self.run(move |this| this.with(Part::State, |sql| contents::list(sql, &selection))).await
    }

    /// Finds the latest `limit` calls that match, oldest first.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check).
    pub async fn calls(&self, filter: &CallFilter, limit: usize) -> Result<Vec<JournalEntry>, Problem> {
        let filter = filter.clone();
        self.run(move |this| this.with(Part::Journal, |sql| calls::latest(sql, &filter, limit))).await
    }

    /// Writes the selected state as JSON Lines, with one object for each key.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check), or a [`System`](crate::ProblemKind::System) problem if `output` fails.
    pub async fn export(
        &self,
        selection: &Selection,
        output: impl Write + Send + 'static,
    ) -> Result<Counts, Problem> {
        let selection = selection.clone();
        let keys = self
            .run(move |this| this.with(Part::State, |sql| lines::export(sql, &selection, output)))
            .await?;
        Ok(Counts { keys, calls: 0 })
    }

    /// Reads the selected part of an export. Each session or plugin scope that is in it gets exactly those keys.
    /// Quotas are not checked.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check), if the input is invalid, or if one of its scopes has state that may
    /// not be replaced.
    pub async fn import(
        &self,
        selection: &Selection,
        input: impl Read + Send + 'static,
        existing: Existing,
    ) -> Result<Counts, Problem> {
        let selection = selection.clone();
        self.run(move |this| {
            let mut incoming = Incoming::new(this.open(Part::State)?, Part::State)?;
            for entry in lines::parse(input) {
                let entry = entry?;
                if selection.has_scope(&entry.plugin, &entry.scope) {
                    incoming.add_entry(entry)?;
                }
            }
            incoming.replace_scopes(existing)?;
            Ok(Counts { keys: incoming.commit()?, calls: 0 })
        })
        .await
    }

    /// Deletes the selected state. If the selection names a user, it then deletes those calls from the journal too.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check). It is safe to run again.
    pub async fn erase(&self, selection: &Selection) -> Result<Counts, Problem> {
        let selection = selection.clone();
        self.run(move |this| {
            let erase = |part, erase: fn(&mut dyn Sql, &Selection) -> Result<u64, Problem>| {
                this.with(part, |sql| {
                    let count = erase(sql, &selection)?;
                    let whole_user = selection
                        .user
                        .as_ref()
                        .filter(|_| selection.plugin.is_none() && selection.session.is_none());
                    whole_user.map_or(Ok(()), |user| sql.forget(user)).map(|()| count)
                })
            };
            let keys = erase(Part::State, contents::erase)?;
            Ok(Counts {
                keys,
                calls: if selection.user.is_some() { erase(Part::Journal, calls::erase)? } else { 0 },
            })
        })
        .await
    }

    /// Copies all state and calls from `source`, each as it was at one moment. If `source` lacks the file for
    /// either, that part stays as it is here.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check) of either, or if this one has data that may not be replaced.
    pub async fn copy_from(&self, source: &Database, existing: Existing) -> Result<Counts, Problem> {
        let source = source.clone();
        self.run(move |this| this.copy(&source, existing)).await
    }

    /// Creates the directory `dir`, with a copy of everything in two SQLite files. It appears only once it is complete.
    ///
    /// # Errors
    ///
    /// As for [`check`](Database::check), or if `dir` has files already or cannot be written.
    pub async fn back_up(&self, dir: impl Into<PathBuf>) -> Result<Counts, Problem> {
        let dir = dir.into();
        self.run(move |this| {
            let failed = |error| {
                Problem::caused_by(
                    ProblemKind::Storage,
                    format_args!("cannot back up to {}", dir.display()),
                    error,
                )
            };
            if fs::read_dir(&dir).is_ok_and(|mut files| files.next().is_some()) {
                return Err(failed(io::ErrorKind::DirectoryNotEmpty.into()).with_help("name a new directory"));
            }
            let target = std::path::absolute(&dir).map_err(failed)?;
            let parent = target.parent().unwrap_or(&target);
            fs::create_dir_all(parent).map_err(failed)?;
            let partial = tempfile::TempDir::with_prefix_in(".partial-", parent).map_err(failed)?;
            let files = Database::sqlite(partial.path().join("files"));
            PARTS.iter().try_for_each(|part| files.open(*part).map(drop))?;
            let counts = files.copy(this, Existing::Refuse)?;
            fs::rename(partial.path().join("files"), &target).map_err(failed).map(|()| counts)
        })
        .await
    }

    /// Like [`copy_from`](Database::copy_from), from a back-up or a copy of a data directory, which is left unchanged.
    /// A damaged file that is to be replaced is kept under another name.
    ///
    /// # Errors
    ///
    /// As for [`copy_from`](Database::copy_from), or if `dir` is not a back-up.
    pub async fn restore(&self, dir: impl Into<PathBuf>, existing: Existing) -> Result<Counts, Problem> {
        let dir = dir.into();
        self.run(move |this| {
            let copy = private_copy(&dir).map_err(|error| {
                Problem::caused_by(
                    ProblemKind::Storage,
                    format_args!("cannot restore {}", dir.display()),
                    error,
                )
            })?;
            // A problem with the copy is one with the back-up, and its advice would be for a live file.
            let copied = copy.path().display().to_string();
            this.copy(&Database::sqlite(copy.path()), existing).map_err(|problem| {
                match problem.message().contains(&copied) {
                    true => {
                        let cause = problem.message().replace(&copied, &dir.display().to_string());
                        Problem::new(ProblemKind::Storage, format_args!("nothing was restored: {cause}"))
                    }
                    false => problem,
                }
            })
        })
        .await
    }

    /// A part that `source` has no file for is left as it is.
    fn copy(&self, source: &Database, existing: Existing) -> Result<Counts, Problem> {
        let stage = |part: Part| {
            let Some(mut from) = source.existing(part)? else { return Ok(None) };
            match &self.backend {
                Backend::Sqlite(dir) if existing == Existing::Replace => {
                    sqlite::set_aside_if_damaged(&dir.join(part.file()), part)?;
                }
                _ => {}
            }
            let mut incoming = Incoming::new(self.open(part)?, part)?;
            incoming.add_all(&mut *from).map(|()| Some(incoming))
        };
        let (mut state, mut journal) = (stage(Part::State)?, stage(Part::Journal)?);
        // Calls wait from when state is locked, so that comes last.
        journal.iter_mut().chain(&mut state).try_for_each(|incoming| incoming.replace_all(existing))?;
        let commit = |incoming: Option<Incoming>| incoming.map_or(Ok(0), Incoming::commit);
        Ok(Counts { keys: commit(state)?, calls: commit(journal)? })
    }

    async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(&Database) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let this = self.clone();
        let outcome = crate::tool::runtime("a database")?.spawn_blocking(move || task(&this)).await;
        outcome.map_err(|error| {
            Problem::caused_by(ProblemKind::System, format_args!("cannot use {self}"), error)
        })?
    }

    fn open(&self, part: Part) -> Result<Box<dyn Sql>, Problem> {
        Ok(match &self.backend {
            Backend::Sqlite(dir) => Box::new(sqlite::Session::open(&dir.join(part.file()), part)?),
            #[cfg(feature = "postgres")]
            Backend::Postgres(server) => Box::new(postgres::Session::open(server, part)?),
        })
    }

    fn existing(&self, part: Part) -> Result<Option<Box<dyn Sql>>, Problem> {
        match &self.backend {
            Backend::Sqlite(dir) if !dir.join(part.file()).exists() => Ok(None),
            _ => self.open(part).map(Some),
        }
    }

    /// A file that does not exist is not created, and gives the default.
    fn with<T: Default>(
        &self,
        part: Part,
        task: impl FnOnce(&mut dyn Sql) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        self.existing(part)?.map_or_else(|| Ok(T::default()), |mut sql| task(&mut *sql))
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn server(&self) -> Option<&postgres::Server> {
        if let Backend::Postgres(server) = &self.backend { Some(server) } else { None }
    }
}

/// Opening a file may migrate it, and needs a directory that can be written.
fn private_copy(backup: &Path) -> io::Result<tempfile::TempDir> {
    let copy = tempfile::tempdir()?;
    for name in PARTS.iter().flat_map(|part| [part.file().to_owned(), format!("{}-wal", part.file())]) {
        let mut file = match fs::File::open(backup.join(&name)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                continue;
            }
            opened => opened?,
        };
        let is_empty = io::copy(&mut file, &mut fs::File::create(copy.path().join(&name))?)? == 0;
        // SQLite takes an empty file for an empty database, but it is what a failed copy leaves.
        if is_empty && name.ends_with(".db") {
            return Err(io::Error::other(format!("its {name} is empty")));
        }
    }
    if !copy.path().join(Part::State.file()).exists() {
        return Err(io::Error::other("it is not a directory with a state.db"));
    }
    Ok(copy)
}

impl PartialEq for Database {
    fn eq(&self, other: &Database) -> bool {
        self.backend == other.backend
    }
}

/// Prints the directory, or the server's address without its password.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Backend::Sqlite(dir) => dir.display().fmt(f),
            #[cfg(feature = "postgres")]
            Backend::Postgres(server) => server.address().fmt(f),
        }
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Database({self})")
    }
}
