//! The journal's format, and the thread that writes to it.
//!
//! Calls are slowed down for a writer that is behind, so that every call is recorded. They are not for one
//! that another program has locked out: its entries are kept up to a limit, and then counted and dropped.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};
use tokio::sync::watch;

use super::database::{BUSY_TIMEOUT, Format};
use super::identity::Files;
use crate::tool::{BoxFuture, Problem};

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
    ],
};
/// Calls wait while entries of this size are queued, unless the file is locked.
const SLOW_DOWN_AT: usize = 2 << 20;
/// The maximum size of the queued entries. Further ones are dropped.
const MAX_QUEUED: usize = 32 << 20;
/// How long one attempt waits for another program's lock.
const ATTEMPT: Duration = Duration::from_millis(10);

/// The columns of one entry.
pub(super) struct Row {
    pub started_nanos: i64,
    pub id: String,
    pub session: Option<String>,
    pub turn: u32,
    pub tool: String,
    pub provider: Option<String>,
    pub arguments: String,
    pub metadata: String,
    pub status: String,
    pub error: Option<&'static str>,
    pub message: Option<String>,
    pub data: String,
    pub fuel: Option<i64>,
    pub memory: Option<i64>,
    pub micros: Option<i64>,
    pub user: Option<String>,
    pub sha256: Option<String>,
    pub approval: Option<&'static str>,
}

impl Row {
    fn size(&self) -> usize {
        let texts = [&self.id, &self.tool, &self.arguments, &self.metadata, &self.data];
        let optional = [&self.session, &self.message, &self.user, &self.sha256];
        2 * size_of::<Row>()
            + texts.into_iter().chain(optional.into_iter().flatten()).map(String::len).sum::<usize>()
    }
}

/// Dropping it blocks until the queued entries are written, or the file has been locked for too long.
#[derive(Debug)]
pub(super) struct Recorder {
    sender: Option<Sender<Message>>,
    thread: Option<JoinHandle<()>>,
    queue: Arc<Queue>,
}

enum Message {
    Record(Box<Row>),
    /// The writer drops the sender once it has written the earlier entries.
    Flush(Sender<()>),
}

#[derive(Debug, Default)]
struct Queue {
    bytes: AtomicUsize,
    dropped: AtomicUsize,
    is_locked_out: AtomicBool,
    /// Changes after each attempt to write.
    attempts: watch::Sender<()>,
}

impl Queue {
    fn is_behind(&self) -> bool {
        self.bytes.load(Relaxed) > SLOW_DOWN_AT && !self.is_locked_out.load(Relaxed)
    }
}

impl Recorder {
    pub fn start(path: PathBuf, keep: usize) -> Result<Recorder, Problem> {
        let (queue, (sender, messages)) = (Arc::<Queue>::default(), mpsc::channel());
        let mut writer = Writer { path: path.clone(), keep, open: None, queue: queue.clone() };
        writer.connection()?;
        let thread = std::thread::Builder::new().name("toolcrib-journal".into());
        let thread =
            thread.spawn(move || writer.run(&messages)).map_err(|error| FORMAT.caused_by(&path, error))?;
        Ok(Recorder { sender: Some(sender), thread: Some(thread), queue })
    }

    pub fn record(&self, row: Row) {
        if self.queue.bytes.load(Relaxed) > MAX_QUEUED {
            self.queue.dropped.fetch_add(1, Relaxed);
            return;
        }
        self.queue.bytes.fetch_add(row.size(), Relaxed);
        self.send(Message::Record(Box::new(row)));
    }

    pub fn catch_up(&self) -> Option<BoxFuture<'_, ()>> {
        self.queue.is_behind().then(|| {
            Box::pin(async {
                let _ = self.queue.attempts.subscribe().wait_for(|()| !self.queue.is_behind()).await;
            }) as _
        })
    }

    pub fn flush(&self) {
        let (sender, receiver) = mpsc::channel();
        self.send(Message::Flush(sender));
        let _ = receiver.recv();
    }

    fn send(&self, message: Message) {
        if let Some(sender) = &self.sender {
            let _ = sender.send(message);
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // Closing the channel makes the writer finish the queue and exit.
        self.sender = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct Writer {
    path: PathBuf,
    keep: usize,
    open: Option<(Connection, Files)>,
    queue: Arc<Queue>,
}

impl Writer {
    /// Writes whatever is queued in one transaction, until the channel closes.
    fn run(&mut self, messages: &Receiver<Message>) {
        let (mut rows, mut flushes, mut locked_since) = (Vec::new(), Vec::new(), None::<Instant>);
        loop {
            let mut next =
                if rows.is_empty() { messages.recv().map_err(Into::into) } else { messages.try_recv() };
            while let Ok(message) = next {
                match message {
                    Message::Record(row) => rows.push(*row),
                    Message::Flush(sender) => flushes.push(sender),
                }
                next = messages.try_recv();
            }
            let is_closed = matches!(next, Err(TryRecvError::Disconnected));
            let outcome = if rows.is_empty() { Ok(true) } else { self.try_write(&rows) };
            let is_locked = matches!(outcome, Ok(false));
            locked_since = is_locked.then(|| locked_since.unwrap_or_else(Instant::now));
            let is_overdue = locked_since.is_some_and(|since| since.elapsed() > BUSY_TIMEOUT);
            self.queue.is_locked_out.store(is_locked, Relaxed);

            if !is_locked || (is_overdue && is_closed) {
                self.report_losses(outcome, rows.len());
                self.queue.bytes.fetch_sub(rows.drain(..).map(|row| row.size()).sum(), Relaxed);
                rows.shrink_to(0);
            }
            if !is_locked || is_overdue {
                flushes.clear();
            }
            self.queue.attempts.send_replace(());
            if is_closed && rows.is_empty() {
                return;
            }
        }
    }

    fn report_losses(&self, outcome: Result<bool, Problem>, rows: usize) {
        let mut locked_out = self.queue.dropped.swap(0, Relaxed);
        match outcome {
            Ok(true) => {}
            Ok(false) => locked_out += rows,
            Err(problem) => tracing::error!("{rows} journal entries were lost: {problem:#}"),
        }
        if locked_out > 0 {
            let path = self.path.display();
            tracing::error!(
                "{locked_out} journal entries were lost, because another program had locked {path}"
            );
        }
    }

    /// Returns false if the file is locked.
    fn try_write(&mut self, rows: &[Row]) -> Result<bool, Problem> {
        let (keep, path) = (self.keep, self.path.clone());
        let connection = self.connection()?;
        match write(connection, rows, keep) {
            Ok(()) => Ok(true),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(false),
            Err(error) => Err(FORMAT.sql_problem(&path, connection, error)),
        }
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
        ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)";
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
            approval
        ];
        transaction.prepare_cached(sql)?.execute(values)?;
    }
    transaction.execute(
        "DELETE FROM calls WHERE number <= (SELECT max(number) FROM calls) - ?",
        [saturating_i64(keep)],
    )?;
    transaction.commit()
}

pub(super) fn saturating_i64(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
