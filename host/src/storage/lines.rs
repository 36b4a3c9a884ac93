//! The format of an export: one JSON object on a line for each key.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use super::calls::nanos;
use super::contents::{self, Entry};
use super::selection::{Place, Selection, is_transient};
use super::sql::Sql;
use crate::sandbox::MAX_KEY_BYTES;
use crate::tool::{Problem, ProblemKind, text, user};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object for each key, as `toolcrib state export` writes them")]
struct Line {
    plugin: String,
    user: Option<String>,
    session: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
    key: String,
    /// A value that is not UTF-8 is in `base64` instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

/// A line that has been checked.
#[derive(Deserialize)]
#[serde(try_from = "Line")]
struct Checked(Entry);

impl TryFrom<Line> for Checked {
    type Error = String;

    fn try_from(Line { plugin, user, session, shared, key, value, base64 }: Line) -> Result<Checked, String> {
        user.as_deref().map_or(Ok(()), user::check_id).map_err(|cause| format!("a user's id {cause}"))?;
        if key.len() > MAX_KEY_BYTES {
            return Err(format!("a key is limited to {MAX_KEY_BYTES} bytes"));
        }
        if plugin.is_empty() || is_transient(&plugin) {
            return Err(format!("{} is not a plugin's id", text::quoted([plugin])));
        }
        let value = match (value, base64) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(encoded)) => {
                BASE64_STANDARD.decode(encoded).map_err(|error| format!("`base64`: {error}"))?
            }
            _ => return Err("a key needs exactly one of `value` and `base64`".into()),
        };
        let used_millis = session.is_some().then(|| nanos(SystemTime::now()) / 1_000_000);
        let (plugin, scope) = Place { plugin, user, session, shared }.stored();
        Ok(Checked(Entry { plugin, scope, used_millis, key, value }))
    }
}

/// Returns the number of keys.
pub(super) fn export(sql: &mut dyn Sql, selection: &Selection, output: impl Write) -> Result<u64, Problem> {
    let (mut output, mut keys) = (BufWriter::new(output), 0);
    let cannot_write =
        |error: io::Error| Problem::caused_by(ProblemKind::System, "cannot write the export", error);
    contents::read(sql, selection, &mut |Entry { plugin, scope, key, value, .. }| {
        let Place { plugin, user, session, shared } = Place::of(&plugin, &scope);
        let (value, base64) = match String::from_utf8(value) {
            Ok(text) => (Some(text), None),
            Err(error) => (None, Some(BASE64_STANDARD.encode(error.as_bytes()))),
        };
        keys += 1;
        let line = serde_json::to_string(&Line { plugin, user, session, shared, key, value, base64 });
        writeln!(output, "{}", text::printable_json(&line.map_err(|error| cannot_write(error.into()))?))
            .map_err(cannot_write)
    })?;
    output.flush().map_err(cannot_write).map(|()| keys)
}

pub(super) fn parse(input: impl Read) -> impl Iterator<Item = Result<Entry, Problem>> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let lines = serde_json::Deserializer::from_reader(BufReader::new(text)).into_iter();
    lines.zip(1..).map(|(line, number)| {
        line.map(|Checked(entry)| entry).map_err(|error| {
            let context = format!("nothing was imported, because of entry {number}");
            Problem::caused_by(ProblemKind::Storage, context, error).with_help(
                "an export is one JSON object after another, with no array around them and no comments",
            )
        })
    })
}

#[cfg(feature = "_fuzzing")]
pub fn is_export(input: &[u8]) -> bool {
    parse(input).all(|entry| entry.is_ok())
}
