//! The journal: a record of calls in SQLite.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, Row, TransactionBehavior, params};
use serde::Serialize;
use serde_json::Value;

use super::database::Format;
use crate::registry::{Call, Observer};
use crate::schema::Measure;
use crate::tool::{Context, Error, Output, Problem, text};

const FORMAT: Format = Format {
    name: "journal",
    id: i32::from_be_bytes(*b"tcrJ"),
    migrations: &["
        CREATE TABLE calls (
            number INTEGER PRIMARY KEY, started_nanos INTEGER NOT NULL, id TEXT NOT NULL, session TEXT, turn INTEGER NOT NULL,
            tool TEXT NOT NULL, provider TEXT, arguments TEXT NOT NULL, metadata TEXT NOT NULL, status TEXT NOT NULL,
            error TEXT, message TEXT, data TEXT NOT NULL, fuel INTEGER, memory INTEGER, micros INTEGER
        );
        CREATE INDEX calls_by_start ON calls (started_nanos);
    "],
};
/// The maximum number of characters that are kept of each of a call's arguments, metadata, message and data.
const MAX_FIELD: usize = 8 << 10;
/// The maximum number of entries queued for the writer. When the queue is full, calls wait, so that
/// every call is recorded.
const MAX_QUEUED: usize = 4096;
const RUNNING: &str = "running";

/// An [`Observer`] that records each call in SQLite, on a thread of its own. Dropping it blocks until
/// the queued entries are written.
///
/// Hidden arguments are never recorded. Nor is the result of a tool that has any, since it may repeat them.
///
/// ```no_run
/// use toolcrib::{Registry, storage::Journal};
///
/// let registry = Registry::new();
/// registry.observe(Journal::open("journal.db", 10_000)?);
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Debug)]
pub struct Journal {
    sender: Option<SyncSender<Message>>,
    writer: Option<JoinHandle<()>>,
}

enum Message {
    Record(Box<JournalEntry>),
    /// The writer drops the sender once it has written the earlier entries.
    Flush(SyncSender<()>),
}

/// One recorded call. A JSON value that was too long is stored as a string, cut to its first 8,192
/// characters.
///
/// ```no_run
/// use toolcrib::storage::Journal;
///
/// for entry in Journal::read("journal.db", Some("chat-7"), 20)? {
///     println!("{}: {}", entry.tool, entry.status);
/// }
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JournalEntry {
    /// When the call started.
    #[serde(serialize_with = "as_rfc_3339")]
    pub started: SystemTime,
    /// The call's id.
    pub id: String,
    /// The session.
    pub session: Option<String>,
    /// The conversation's turn.
    pub turn: u32,
    /// The tool's name.
    pub tool: String,
    /// The tool's provider.
    pub provider: Option<String>,
    /// The model's arguments, or null for a call that was refused before it started.
    pub arguments: Value,
    /// The context's metadata.
    pub metadata: Value,
    /// "success", a status that the tool chose, "error", or "running" if the call's end was never recorded.
    pub status: String,
    /// The error's kind.
    pub error: Option<String>,
    /// The result's or the error's message.
    pub message: Option<String>,
    /// The result's data.
    pub data: Value,
    /// Fuel used.
    pub fuel: Option<u64>,
    /// Bytes of memory used.
    pub memory: Option<u64>,
    /// Microseconds from start to end.
    pub micros: Option<u64>,
}

fn as_rfc_3339<S: serde::Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

impl Journal {
    /// Opens or creates the journal at `path`, which keeps the latest `keep` calls.
    ///
    /// # Errors
    ///
    /// [`Storage`](crate::ProblemKind::Storage) if the file cannot be created or opened, is damaged, or
    /// was written by a newer release or another program, or if the writer's thread cannot start.
    pub fn open(path: impl Into<PathBuf>, keep: usize) -> Result<Journal, Problem> {
        let path = path.into();
        let mut connection = FORMAT.open(&path)?;
        connection
            .pragma_update(None, "synchronous", "NORMAL")
            .map_err(|error| FORMAT.sql_problem(&path, error))?;
        let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED);
        let writer_path = path.clone();
        let writer = std::thread::Builder::new().name("toolcrib-journal".into());
        let writer = writer
            .spawn(move || run_writer(&mut connection, &writer_path, &receiver, keep))
            .map_err(|error| FORMAT.caused_by(&path, error))?;
        Ok(Journal { sender: Some(sender), writer: Some(writer) })
    }

    /// Blocks until every entry so far has been written.
    pub fn flush(&self) {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.send(Message::Flush(sender));
        let _ = receiver.recv();
    }

    /// Reads the latest `limit` calls from the journal at `path`, oldest first. With a `session`, it
    /// reads only that session's calls. A file that does not exist has no calls.
    ///
    /// # Errors
    ///
    /// [`Storage`](crate::ProblemKind::Storage) if the file cannot be read, is damaged, or was written
    /// by a newer release or another program.
    pub fn read(
        path: impl AsRef<Path>,
        session: Option<&str>,
        limit: usize,
    ) -> Result<Vec<JournalEntry>, Problem> {
        let path = path.as_ref();
        if !path.exists() {
            return Ok(Vec::new());
        }
        let connection = FORMAT.open(path)?;
        let sql = "SELECT * FROM (SELECT * FROM calls WHERE ?1 IS NULL OR session = ?1 ORDER BY number DESC LIMIT ?2) ORDER BY number";
        let read = || {
            connection
                .prepare(sql)?
                .query_map(params![session, saturating_i64(limit as u64)], from_row)?
                .collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| FORMAT.sql_problem(path, error))
    }

    fn send(&self, message: Message) {
        if let Some(sender) = &self.sender {
            let _ = sender.send(message);
        }
    }

    /// Records a call's end, or its start if `outcome` is `None`.
    fn record(&self, call: &Call, outcome: Option<Result<&Output, &Error>>) {
        let mut entry = entry(call.tool.name(), &call.context, call.started, outcome);
        entry.provider = call.tool.provider().map(str::to_owned);
        entry.arguments = shortened(&call.arguments);
        entry.micros = outcome.map(|_| call.elapsed().as_micros() as u64);
        // A tool with a model schema has hidden arguments, which its result may repeat.
        if call.tool.definition().traits.model_schema.is_some() {
            entry.message = None;
            entry.data = Value::Null;
        }
        self.send(Message::Record(Box::new(entry)));
    }
}

impl Observer for Journal {
    fn start(&self, call: &Call) -> Option<String> {
        self.record(call, None);
        None
    }

    fn complete(&self, call: &Call, output: &Output) {
        self.record(call, Some(Ok(output)));
    }

    fn error(&self, call: &Call, error: &Error) {
        self.record(call, Some(Err(error)));
    }

    fn refused(&self, name: &str, context: &Context, error: &Error) {
        let entry = entry(&text::clip(name, 256), context, SystemTime::now(), Some(Err(error)));
        self.send(Message::Record(Box::new(entry)));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Closing the channel makes the writer finish the queue and exit.
        self.sender = None;
        if let Some(writer) = self.writer.take() {
            let _ = writer.join();
        }
    }
}

fn entry(
    tool: &str,
    context: &Context,
    started: SystemTime,
    outcome: Option<Result<&Output, &Error>>,
) -> JournalEntry {
    let output = outcome.map(|outcome| outcome.unwrap_or_else(Error::output));
    let (status, message) = match outcome {
        None => (RUNNING, None),
        Some(Ok(output)) => (output.status(), output.message.as_deref()),
        Some(Err(error)) => ("error", Some(error.message())),
    };
    let usage = output.and_then(|output| output.usage);
    JournalEntry {
        started,
        id: text::clip(context.call_id(), 256).into_owned(),
        session: context.session().map(|session| text::clip(session, MAX_FIELD).into_owned()),
        turn: context.turn(),
        tool: tool.to_owned(),
        provider: None,
        arguments: Value::Null,
        metadata: shortened(&context.metadata().clone().into()),
        status: status.to_owned(),
        error: outcome.and_then(Result::err).map(|error| error.kind().to_string()),
        message: message.map(|message| text::clip(message, MAX_FIELD).into_owned()),
        data: output.and_then(|output| output.data.as_ref()).map(shortened).unwrap_or_default(),
        fuel: usage.map(|usage| usage.fuel),
        memory: usage.map(|usage| usage.memory as u64),
        micros: None,
    }
}

fn shortened(value: &Value) -> Value {
    match Measure::of(value) {
        Ok(measure) if measure.bytes <= MAX_FIELD => value.clone(),
        _ => text::clip(&value.to_string(), MAX_FIELD).into(),
    }
}

/// The writer's thread. It writes whatever is queued in one transaction, until the channel closes.
fn run_writer(connection: &mut Connection, path: &Path, messages: &Receiver<Message>, keep: usize) {
    while let Ok(first) = messages.recv() {
        let mut entries = Vec::new();
        let mut flushes = Vec::new();
        for message in [first].into_iter().chain(messages.try_iter().take(MAX_QUEUED)) {
            match message {
                Message::Record(entry) => entries.push(*entry),
                Message::Flush(sender) => flushes.push(sender),
            }
        }
        if let Err(error) = write(connection, &entries, keep) {
            tracing::error!(
                "{} journal entries were lost: {:#}",
                entries.len(),
                FORMAT.sql_problem(path, error)
            );
        }
        drop(flushes);
    }
}

fn write(connection: &mut Connection, entries: &[JournalEntry], keep: usize) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // The entry for a call's end replaces the row for its start. A row with the same id is preferred but
    // not required, because a later observer may have changed the id.
    let sql = "INSERT OR REPLACE INTO calls VALUES (
        (SELECT number FROM calls WHERE ?15 IS NOT NULL AND started_nanos = ?1 AND tool = ?5 AND micros IS NULL AND error IS NULL ORDER BY id != ?2),
        ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)";
    for entry in entries {
        let started =
            saturating_i64(entry.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64);
        let [arguments, metadata, data] =
            [&entry.arguments, &entry.metadata, &entry.data].map(Value::to_string);
        let [fuel, memory, micros] =
            [entry.fuel, entry.memory, entry.micros].map(|number| number.map(saturating_i64));
        let JournalEntry { id, session, turn, tool, provider, status, error, message, .. } = entry;
        let values = params![
            started, id, session, turn, tool, provider, arguments, metadata, status, error, message, data,
            fuel, memory, micros
        ];
        transaction.prepare_cached(sql)?.execute(values)?;
    }
    transaction.execute(
        "DELETE FROM calls WHERE number <= (SELECT max(number) FROM calls) - ?",
        [saturating_i64(keep as u64)],
    )?;
    transaction.commit()
}

fn saturating_i64(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn from_row(row: &Row) -> rusqlite::Result<JournalEntry> {
    let json = |column| {
        row.get::<_, String>(column).map(|text| serde_json::from_str(&text).unwrap_or(Value::String(text)))
    };
    let count = |column| row.get::<_, Option<i64>>(column).map(|number| number.map(i64::unsigned_abs));
    Ok(JournalEntry {
        started: UNIX_EPOCH + Duration::from_nanos(count("started_nanos")?.unwrap_or_default()),
        id: row.get("id")?,
        session: row.get("session")?,
        turn: row.get("turn")?,
        tool: row.get("tool")?,
        provider: row.get("provider")?,
        arguments: json("arguments")?,
        metadata: json("metadata")?,
        status: row.get("status")?,
        error: row.get("error")?,
        message: row.get("message")?,
        data: json("data")?,
        fuel: count("fuel")?,
        memory: count("memory")?,
        micros: count("micros")?,
    })
}
