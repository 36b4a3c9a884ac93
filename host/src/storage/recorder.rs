//! The thread that writes the journal.
//!
//! Calls are slowed down for a writer that is behind, so that every call is recorded. They are not for one
//! that is locked out, or cannot reach its database: its entries are kept up to a limit, and then counted and dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::sync::watch;

use crate::tool::{BoxFuture, Problem, ProblemKind};

/// Calls wait while entries of this size are queued, unless the writer is locked out.
const SLOW_DOWN_AT: usize = 2 << 20;
/// The maximum size of the queued entries. Further ones are dropped.
const MAX_QUEUED: usize = 32 << 20;
/// How long a flush, and the end, wait for a writer that is locked out.
const PATIENCE: Duration = Duration::from_secs(10);

/// Where entries go.
pub(super) trait Sink: Send + 'static {
    /// Writes `rows`, and deletes all but the latest `keep` calls. It calls `stalled` if that is taking long.
    fn write(&mut self, rows: &[Row], keep: usize, stalled: &dyn Fn()) -> Result<Attempt, Problem>;
}

pub(super) enum Attempt {
    Written,
    /// The rows should be offered again. The text completes "they were lost, because".
    Later(String),
}

/// The columns of one entry.
#[derive(Serialize)]
pub(super) struct Row {
    /// The same in each entry of one call.
    pub serial: i64,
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
    pub parent: Option<String>,
}

impl Row {
    fn size(&self) -> usize {
        let texts = [&self.id, &self.tool, &self.arguments, &self.metadata, &self.data];
        let optional = [&self.session, &self.message, &self.user, &self.sha256, &self.parent];
        2 * size_of::<Row>()
            + texts.into_iter().chain(optional.into_iter().flatten()).map(String::len).sum::<usize>()
    }
}

/// Dropping it blocks until the queued entries are written, or the writer has been locked out for too long.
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
    pub fn start(sink: impl Sink, keep: usize) -> Result<Recorder, Problem> {
        let (queue, (sender, messages)) = (Arc::<Queue>::default(), mpsc::channel());
        let mut writer =
            Writer { sink, keep, last_obstacle: "the writer was behind".into(), queue: queue.clone() };
        let thread = std::thread::Builder::new().name("toolcrib-journal".into());
        let thread = thread
            .spawn(move || writer.run(&messages))
            .map_err(|error| Problem::caused_by(ProblemKind::Storage, "cannot start the journal", error))?;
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

struct Writer<S> {
    sink: S,
    keep: usize,
    last_obstacle: String,
    queue: Arc<Queue>,
}

impl<S: Sink> Writer<S> {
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
            let stalled = || {
                self.queue.is_locked_out.store(true, Relaxed);
                self.queue.attempts.send_replace(());
            };
            let started = Instant::now();
            let outcome = if rows.is_empty() {
                Ok(Attempt::Written)
            } else {
                self.sink.write(&rows, self.keep, &stalled)
            };
            if let Ok(Attempt::Later(obstacle)) = &outcome {
                self.last_obstacle.clone_from(obstacle);
            }
            let is_locked = matches!(outcome, Ok(Attempt::Later(_)));
            locked_since = is_locked.then(|| locked_since.unwrap_or(started));
            let is_overdue = locked_since.is_some_and(|since| since.elapsed() > PATIENCE);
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

    fn report_losses(&self, outcome: Result<Attempt, Problem>, rows: usize) {
        let mut locked_out = self.queue.dropped.swap(0, Relaxed);
        match outcome {
            Ok(Attempt::Written) => {}
            Ok(Attempt::Later(_)) => locked_out += rows,
            Err(problem) => tracing::error!("{rows} journal entries were lost: {problem:#}"),
        }
        if locked_out > 0 {
            tracing::error!("{locked_out} journal entries were lost, because {}", self.last_obstacle);
        }
    }
}
