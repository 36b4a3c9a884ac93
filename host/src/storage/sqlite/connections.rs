//! The state store's connections. Reads never wait for a write, and calls wait for a connection without
//! holding a thread.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::Instant;

use rusqlite::{Connection, ErrorCode};
use tokio::sync::Semaphore;

use super::format::{BUSY_TIMEOUT, Format};
use super::identity::Files;
use crate::tool::{Problem, ProblemKind, lock};

/// The maximum number of reads at once, so that one long listing delays no other read.
const MAX_READS: usize = 4;

pub(super) struct Connections {
    pub path: PathBuf,
    format: &'static Format,
    /// Is read-locked during each query, so that every connection is idle when the files change.
    open: RwLock<Open>,
    idle: Mutex<Vec<Connection>>,
    /// Set after an error, so that the next query opens a file that has been replaced.
    must_reopen: AtomicBool,
    reads: Arc<Semaphore>,
    write: Arc<Semaphore>,
}

#[derive(Default)]
struct Open {
    files: Option<Files>,
    generation: Generation,
}

/// Changes when the database is deleted or replaced. What was read from one must not be written to the next.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Generation(u64);

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
}

impl Connections {
    pub fn new(path: PathBuf, format: &'static Format) -> Connections {
        let (open, idle, must_reopen) = Default::default();
        let [reads, write] = [MAX_READS, 1].map(|permits| Arc::new(Semaphore::new(permits)));
        Connections { path, format, open, idle, must_reopen, reads, write }
    }

    /// Runs `work` on a blocking thread. It fails unless the database is of the `expected` generation.
    pub async fn query<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        expected: Option<Generation>,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<(T, Generation), Problem> {
        let (this, asked) = (self.clone(), Instant::now());
        let permits = if let Access::Write = access { &self.write } else { &self.reads };
        let permit = permits.clone().acquire_owned().await;
        let run = move || {
            let _permit = permit;
            let open = this.open()?;
            if expected.is_some_and(|expected| expected != open.generation) {
                return Err(this.replaced());
            }
            let idle = lock(&this.idle).pop();
            let mut connection = idle.map_or_else(|| this.connect(), Ok)?;
            // The time counts from the request. Otherwise each waiting write would add its own ten seconds.
            let limited = connection.busy_timeout(BUSY_TIMEOUT.saturating_sub(asked.elapsed()));
            let answer = limited.and_then(|()| work(&mut connection)).map_err(|error| {
                if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) {
                    this.must_reopen.store(true, Ordering::Relaxed);
                }
                this.format.sql_problem(&this.path, &connection, error)
            });
            lock(&this.idle).push(connection);
            match access {
                Access::Write if !open.is_in_place() => Err(this.replaced()),
                _ => Ok((answer?, open.generation)),
            }
        };
        tokio::task::spawn_blocking(run).await.map_err(|error| self.format.caused_by(&self.path, error))?
    }

    /// Whether a write is under way, which a read may not have seen.
    pub fn is_writing(&self) -> bool {
        self.write.available_permits() == 0
    }

    fn open(&self) -> Result<RwLockReadGuard<'_, Open>, Problem> {
        let is_usable = |open: &Open| open.is_in_place() && !self.must_reopen.load(Ordering::Relaxed);
        let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
        if is_usable(&open) {
            return Ok(open);
        }
        drop(open);
        let mut open = self.open.write().unwrap_or_else(PoisonError::into_inner);
        if !is_usable(&open) {
            let connections = std::mem::take(&mut *lock(&self.idle));
            match open.files.take().filter(|files| !files.are_in_place()) {
                Some(files) => {
                    open.generation.0 += 1;
                    files.abandon(connections);
                }
                None => drop(connections),
            }
            self.must_reopen.store(false, Ordering::Relaxed);
            lock(&self.idle).push(self.connect()?);
            open.files = Some(Files::of(&self.path));
        }
        Ok(std::sync::RwLockWriteGuard::downgrade(open))
    }

    fn connect(&self) -> Result<Connection, Problem> {
        let connection = self.format.open(&self.path)?;
        match connection.pragma_update(None, "synchronous", "FULL") {
            Ok(()) => Ok(connection),
            Err(error) => Err(self.format.sql_problem(&self.path, &connection, error)),
        }
    }

    pub fn replaced(&self) -> Problem {
        let message = format_args!("{} was deleted or replaced during a call", self.path.display());
        Problem::new(ProblemKind::Storage, message)
    }
}

impl Open {
    fn is_in_place(&self) -> bool {
        self.files.as_ref().is_some_and(Files::are_in_place)
    }
}
