//! A record of calls.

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
    steps: &["
        CREATE TABLE calls (
            number INTEGER PRIMARY KEY, started_nanos INTEGER NOT NULL, id TEXT NOT NULL, session TEXT, turn INTEGER NOT NULL,
            tool TEXT NOT NULL, provider TEXT, arguments TEXT NOT NULL, metadata TEXT NOT NULL, status TEXT NOT NULL,
            error TEXT, message TEXT, data TEXT NOT NULL, fuel INTEGER, memory INTEGER, micros INTEGER
        );
        CREATE INDEX calls_by_start ON calls (started_nanos);
    "],
};
/// Most characters kept of a call's arguments, metadata, message and data, each.
const MAX_FIELD: usize = 8 << 10;
/// Entries that may wait for the disk. Beyond them calls wait too, so that none goes unrecorded.
const MAX_WAITING: usize = 4096;
const RUNNING: &str = "running";

/// An [`Observer`] that records each call in SQLite, on a thread of its own. Dropping it waits for
/// what is not yet written.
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
    Flush(SyncSender<()>),
}

/// One recorded call. A value that was too long is kept as a string of its start.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JournalEntry {
    /// When it started.
    #[serde(serialize_with = "as_rfc_3339")]
    pub started: SystemTime,
    /// The call's id.
    pub id: String,
    /// The session.
    pub session: Option<String>,
    /// The turn.
    pub turn: u32,
    /// The tool's name.
    pub tool: String,
    /// The tool's provider.
    pub provider: Option<String>,
    /// The model's arguments, or null for a call that was refused before it started.
    pub arguments: Value,
    /// The context's metadata.
    pub metadata: Value,
    /// "success", the tool's own word, "error", or "running" if its end was never recorded.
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
    /// Opens or makes the journal at `path`, which keeps the latest `keep` calls.
    pub fn open(path: impl Into<PathBuf>, keep: usize) -> Result<Journal, Problem> {
        let path = path.into();
        let mut connection = FORMAT.open(&path)?;
        connection
            .pragma_update(None, "synchronous", "NORMAL")
            .map_err(|error| FORMAT.sql_problem(&path, &error))?;
        let (sender, receiver) = mpsc::sync_channel(MAX_WAITING);
        let place = path.clone();
        let writer = std::thread::Builder::new().name("toolcrib-journal".into());
        let writer = writer
            .spawn(move || write_all(&mut connection, &place, &receiver, keep))
            .map_err(|error| FORMAT.problem(&path, error))?;
        Ok(Journal { sender: Some(sender), writer: Some(writer) })
    }

    /// Blocks until all that has been observed is written.
    pub fn flush(&self) {
        let (sender, receiver) = mpsc::sync_channel(1);
        self.send(Message::Flush(sender));
        let _ = receiver.recv();
    }

    /// The latest `limit` calls in the journal at `path`, of one session or of all, the oldest first.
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
                .query_map(params![session, signed(limit as u64)], from_row)?
                .collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| FORMAT.sql_problem(path, &error))
    }

    fn send(&self, message: Message) {
        self.sender.as_ref().map(|sender| sender.send(message));
    }

    fn record(&self, call: &Call, outcome: Option<Result<&Output, &Error>>) {
        let mut entry = entry(call.tool.name(), &call.context, call.started, outcome);
        (entry.provider, entry.arguments) =
            (call.tool.provider().map(str::to_owned), shortened(&call.arguments));
        entry.micros = outcome.map(|_| call.elapsed().as_micros() as u64);
        if call.tool.definition().traits.model_schema.is_some() {
            (entry.message, entry.data) = (None, Value::Null);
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
        self.send(Message::Record(Box::new(entry(
            &text::clip(name, 256),
            context,
            SystemTime::now(),
            Some(Err(error)),
        ))));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.sender = None;
        self.writer.take().map(JoinHandle::join);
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

fn write_all(connection: &mut Connection, path: &Path, messages: &Receiver<Message>, keep: usize) {
    while let Ok(first) = messages.recv() {
        let (mut entries, mut waiting) = (Vec::new(), Vec::new());
        for message in [first].into_iter().chain(messages.try_iter().take(MAX_WAITING)) {
            match message {
                Message::Record(entry) => entries.push(*entry),
                Message::Flush(sender) => waiting.push(sender),
            }
        }
        if let Err(error) = write(connection, &entries, keep) {
            tracing::error!("{} entries are lost: {:#}", entries.len(), FORMAT.sql_problem(path, &error));
        }
        drop(waiting);
    }
}

fn write(connection: &mut Connection, entries: &[JournalEntry], keep: usize) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // A call's end takes the row of its start. The id may have changed, if a later observer gave one.
    let sql = "INSERT OR REPLACE INTO calls VALUES (
        (SELECT number FROM calls WHERE ?15 IS NOT NULL AND started_nanos = ?1 AND tool = ?5 AND micros IS NULL AND error IS NULL ORDER BY id != ?2),
        ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)";
    for entry in entries {
        let started = signed(entry.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64);
        let [arguments, metadata, data] =
            [&entry.arguments, &entry.metadata, &entry.data].map(Value::to_string);
        let [fuel, memory, micros] =
            [entry.fuel, entry.memory, entry.micros].map(|number| number.map(signed));
        let JournalEntry { id, session, turn, tool, provider, status, error, message, .. } = entry;
        let values = params![
            started, id, session, turn, tool, provider, arguments, metadata, status, error, message, data,
            fuel, memory, micros
        ];
        transaction.prepare_cached(sql)?.execute(values)?;
    }
    transaction.execute(
        "DELETE FROM calls WHERE number <= (SELECT max(number) FROM calls) - ?",
        [signed(keep as u64)],
    )?;
    transaction.commit()
}

fn signed(number: u64) -> i64 {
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
