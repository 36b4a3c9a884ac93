//! The journal: a record of calls.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use super::calls::{self, CallFilter, JournalEntry, nanos};
use super::recorder::{Recorder, Row, Sink};
use super::sql::{Part, saturating_i64};
use super::sqlite::{JournalFile, Session};
use crate::registry::{Approval, Call, Observer};
use crate::schema::Measure;
use crate::tool::{BoxFuture, Context, Error, Output, Problem, text};

/// The maximum number of characters that are kept of each of a call's arguments, metadata, message and data.
const MAX_FIELD: usize = 8 << 10;
/// A value that is longer than this as JSON is stored as the start of its text.
const MAX_JSON: usize = 6 * MAX_FIELD;
const RUNNING: &str = "running";

/// An [`Observer`] that records each call in a database, on a thread of its own. Dropping it blocks until
/// the queued entries are written. While the file is locked or the server is down, calls do not wait: up to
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

impl Journal {
    /// Opens or creates the journal at `path`, which keeps the latest `keep` calls.
    ///
    /// # Errors
    ///
    /// [`Storage`](crate::ProblemKind::Storage) if the file cannot be created or opened, is damaged, or
    /// was written by a newer release or another program, or if the writer's thread cannot start.
    pub fn open(path: impl Into<PathBuf>, keep: usize) -> Result<Journal, Problem> {
        Journal::writing_to(JournalFile::open(path.into())?, keep)
    }

    /// Blocks until every entry so far has been written, or the database has been out of use for 10 s.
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
        let Some(mut file) = Session::existing(path.as_ref(), Part::Journal)? else { return Ok(Vec::new()) };
        let mut filter = CallFilter::default();
        filter.selection.session = session.map(str::to_owned);
        calls::latest(&mut file, &filter, limit)
    }

    pub(super) fn writing_to(sink: impl Sink, keep: usize) -> Result<Journal, Problem> {
        Recorder::start(sink, keep).map(Journal)
    }

    /// Records a call's end, or that it is running if `outcome` is `None`.
    fn record(&self, call: &Call, outcome: Option<Result<&Output, &Error>>) {
        let mut entry = entry(call.tool.name(), &call.context, call.started, outcome);
        entry.serial = call.serial;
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
        serial: rand::random(),
        started_nanos: nanos(started),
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
        parent: context.parent_id().map(|id| text::clip(id, 256).into_owned()),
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
