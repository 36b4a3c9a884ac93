//! Finds calls in the journal.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde_json::Value;

use super::selection::Selection;
use super::sql::{Cell, Cells, Sql, saturating_i64};
use crate::tool::Problem;

/// The columns of a call besides its number, in the order of [`JournalEntry`]'s fields.
pub(super) const COLUMNS: &str = r#"started_nanos, id, session, turn, tool, provider, arguments, metadata, status, error, message, data, fuel, memory, micros, "user", sha256, approval, parent"#;

/// Which calls to find. Each field that is set must match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallFilter {
    /// Their plugin or mounted server, user and session. Here the session may also be one that a client named
    /// within its `Mcp-Session-Id`.
    pub selection: Selection,
    /// Their tool's name.
    pub tool: Option<String>,
    /// Their [status](JournalEntry::status), or their error's kind.
    pub outcome: Option<String>,
    /// The earliest start.
    pub since: Option<SystemTime>,
    /// They started before this.
    pub until: Option<SystemTime>,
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
    /// The id of its user.
    pub user: Option<String>,
    /// The digest of the plugin whose tool it called, unless it was refused before it started.
    pub sha256: Option<String>,
    /// What came of asking a person, as [`Approval::as_str`](crate::Approval::as_str) names it.
    pub approval: Option<String>,
    /// For a call that a plugin made, the id of the call that the plugin was running.
    pub parent: Option<String>,
}

fn as_rfc_3339<S: serde::Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

pub(super) fn nanos(time: SystemTime) -> i64 {
    saturating_i64(time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos())
}

/// The latest `limit` calls that match, oldest first.
pub(super) fn latest(
    sql: &mut dyn Sql,
    filter: &CallFilter,
    limit: usize,
) -> Result<Vec<JournalEntry>, Problem> {
    let (selection, mut found) = (&filter.selection, Vec::new());
    let is_inner = |session: &str| {
        session.starts_with("http-")
            && session.split_once('/').map(|(_, inner)| inner) == selection.session.as_deref()
    };
    find(sql, filter, &mut |_, entry| {
        let session = entry.session.as_deref();
        if found.len() < limit
            && (selection.has_session(session, entry.user.as_deref()) || session.is_some_and(is_inner))
        {
            found.push(entry);
        }
        found.len() < limit
    })?;
    found.reverse();
    Ok(found)
}

/// Returns how many calls it deleted.
pub(super) fn erase(sql: &mut dyn Sql, selection: &Selection) -> Result<u64, Problem> {
    let mut numbers = Vec::new();
    find(
        sql,
        &CallFilter { selection: selection.clone(), ..CallFilter::default() },
        &mut |number, entry| {
            numbers.extend(
                selection.has_session(entry.session.as_deref(), entry.user.as_deref()).then_some(number),
            );
            true
        },
    )?;
    sql.lock()?;
    let deleted = sql.delete("calls", "number", &numbers)?;
    sql.commit().map(|()| deleted)
}

/// Gives `each` the calls and their numbers, newest first, until it returns false. It does not look at sessions.
fn find(
    sql: &mut dyn Sql,
    filter: &CallFilter,
    each: &mut dyn FnMut(i64, JournalEntry) -> bool,
) -> Result<(), Problem> {
    let text = |text: &Option<String>| text.clone().map(Cell::Text);
    let time = |time: Option<SystemTime>| time.map(nanos).map(Cell::Int);
    let tests = [
        ("lower(provider) = lower(?)", text(&filter.selection.plugin)),
        (r#""user" = ?"#, text(&filter.selection.user)),
        ("tool = ?", text(&filter.tool)),
        ("(status = ? OR error = replace(?, '_', '-'))", text(&filter.outcome)),
        ("started_nanos >= ?", time(filter.since)),
        ("started_nanos < ?", time(filter.until)),
    ];
    let (mut query, mut parameters) = (format!("SELECT number, {COLUMNS} FROM calls WHERE true"), Vec::new());
    for (test, value) in tests.into_iter().filter_map(|(test, value)| Some((test, value?))) {
        parameters.push(value);
        query += &format!(" AND {}", test.replace('?', &format!("${}", parameters.len())));
    }
    sql.query(&(query + " ORDER BY started_nanos DESC, number DESC"), &parameters, &mut |mut row| {
        Ok(each(row.int().unwrap_or_default(), from_row(row)))
    })
}

fn from_row(mut row: Cells) -> JournalEntry {
    let json = |text: Option<String>| {
        text.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap_or(Value::String(text)))
    };
    JournalEntry {
        started: UNIX_EPOCH + Duration::from_nanos(row.count().unwrap_or_default()),
        id: row.text().unwrap_or_default(),
        session: row.text(),
        turn: row.int().and_then(|turn| turn.try_into().ok()).unwrap_or_default(),
        tool: row.text().unwrap_or_default(),
        provider: row.text(),
        arguments: json(row.text()),
        metadata: json(row.text()),
        status: row.text().unwrap_or_default(),
        error: row.text(),
        message: row.text(),
        data: json(row.text()),
        fuel: row.count(),
        memory: row.count(),
        micros: row.count(),
        user: row.text(),
        sha256: row.text(),
        approval: row.text(),
        parent: row.text(),
    }
}
