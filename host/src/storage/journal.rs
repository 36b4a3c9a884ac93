//! The journal: a record of calls in SQLite.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::params;
use serde::Serialize;
use serde_json::Value;

use super::recorder::{FORMAT, Recorder, Row, saturating_i64};
use crate::registry::{Approval, Call, Observer};
use crate::schema::Measure;
use crate::tool::{BoxFuture, Context, Error, Output, Problem, text};

/// The maximum number of characters that are kept of each of a call's arguments, metadata, message and data.
const MAX_FIELD: usize = 8 << 10;
/// A value that is longer than this as JSON is stored as the start of its text.
const MAX_JSON: usize = 6 * MAX_FIELD;
const RUNNING: &str = "running";

/// An [`Observer`] that records each call in SQLite, on a thread of its own. Dropping it blocks until
/// the queued entries are written. While another program has locked the file, calls do not wait: up to
/// 32 MiB of entries are kept for later, and further ones are lost.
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
pub struct Journal(Recorder);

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
    /// The id of its user.
    pub user: Option<String>,
    /// The digest of the plugin whose tool it called, unless it was refused before it started.
    pub sha256: Option<String>,
    /// What came of asking a person, as [`Approval::as_str`](crate::Approval::as_str) names it.
    pub approval: Option<String>,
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
        Recorder::start(path.into(), keep).map(Journal)
    }

    /// Blocks until every entry so far has been written, or another program has locked the file for 10 s.
    pub fn flush(&self) {
        self.0.flush();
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
                .query_map(params![session, saturating_i64(limit)], from_row)?
                .collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| FORMAT.sql_problem(path, &connection, error))
    }

    /// Records a call's end, or that it is running if `outcome` is `None`.
    fn record(&self, call: &Call, outcome: Option<Result<&Output, &Error>>) {
        let mut entry = entry(call.tool.name(), &call.context, call.started, outcome);
        entry.provider = call.tool.provider().map(str::to_owned);
        entry.sha256 = call.tool.sha256();
        entry.approval = call.approval.as_ref().map(Approval::as_str);
        entry.arguments = shortened(&call.arguments);
        entry.micros = outcome.map(|_| saturating_i64(call.elapsed().as_micros()));
        // A tool with a model schema has hidden arguments, which its result may repeat.
        if call.tool.definition().traits.model_schema.is_some() {
            entry.message = None;
            entry.data = Value::Null.to_string();
        }
        self.0.record(entry);
    }
}

impl Observer for Journal {
    fn start(&self, call: &Call) -> Option<String> {
        self.record(call, None);
        None
    }

    fn approved(&self, call: &Call) {
        self.record(call, None);
    }

    fn complete(&self, call: &Call, output: &Output) {
        self.record(call, Some(Ok(output)));
    }

    fn error(&self, call: &Call, error: &Error) {
        self.record(call, Some(Err(error)));
    }

    fn refused(&self, name: &str, context: &Context, error: &Error) {
        let entry = entry(&text::clip(name, 256), context, SystemTime::now(), Some(Err(error)));
        self.0.record(entry);
    }

    fn catch_up(&self) -> Option<BoxFuture<'_, ()>> {
        self.0.catch_up()
    }
}

fn entry(
    tool: &str,
    context: &Context,
    started: SystemTime,
    outcome: Option<Result<&Output, &Error>>,
) -> Row {
    let output = outcome.map(|outcome| outcome.unwrap_or_else(Error::output));
    let (status, message) = match outcome {
        None => (RUNNING, None),
        Some(Ok(output)) => (output.status(), output.message.as_deref()),
        Some(Err(error)) => ("error", Some(error.message())),
    };
    let usage = output.and_then(|output| output.usage);
    Row {
        started_nanos: saturating_i64(started.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()),
        id: text::clip(context.call_id(), 256).into_owned(),
        session: context.session().map(|session| text::clip(session, MAX_FIELD).into_owned()),
        turn: context.turn(),
        tool: tool.to_owned(),
        provider: None,
        arguments: Value::Null.to_string(),
        metadata: shortened(context.metadata()),
        status: status.to_owned(),
        error: outcome.and_then(Result::err).map(|error| error.kind().as_str()),
        message: message.map(|message| text::clip(message, MAX_FIELD).into_owned()),
        data: shortened(&output.and_then(|output| output.data.as_ref())),
        fuel: usage.map(|usage| saturating_i64(usage.fuel)),
        memory: usage.map(|usage| saturating_i64(usage.memory)),
        micros: None,
        user: context.user().map(|user| text::clip(user.id(), 256).into_owned()),
        sha256: None,
        approval: None,
    }
}

/// Returns `value` as JSON, or if that is too long, its start as a JSON string. It never writes all of a
/// large value, which would hold up the runtime.
fn shortened(value: &impl Serialize) -> String {
    let mut start = Start(Vec::new());
    let is_whole = serde_json::to_writer(&mut start, value).is_ok();
    let json = String::from_utf8_lossy(&start.0);
    let is_short = || {
        serde_json::from_str(&json)
            .is_ok_and(|value| Measure::of(&value).is_ok_and(|it| it.bytes <= MAX_FIELD))
    };
    match is_whole && (json.len() <= MAX_FIELD || is_short()) {
        true => json.into_owned(),
        false => Value::from(text::clip(&json, MAX_FIELD)).to_string(),
    }
}

/// Takes the first [`MAX_JSON`] bytes, and then fails.
struct Start(Vec<u8>);

impl std::io::Write for Start {
    fn write(&mut self, mut bytes: &[u8]) -> std::io::Result<usize> {
        bytes = &bytes[..bytes.len().min(MAX_JSON - self.0.len())];
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn from_row(row: &rusqlite::Row) -> rusqlite::Result<JournalEntry> {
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
        user: row.get("user")?,
        sha256: row.get("sha256")?,
        approval: row.get("approval")?,
    })
}
