//! Changing a document with JSON Patch (RFC 6902) or JSON Merge Patch (RFC 7396).

use std::collections::HashMap;

use jsonptr::Pointer;
use toolcrib_sdk::{Output, Result, json, tool};

use crate::editor::Editor;
use crate::format::{comments, lay_out};
use crate::source::Source;
use crate::value::Json;

/// The maximum number of bytes that a patch may copy. Each `copy` can double the document.
const MAX_COPIED_BYTES: usize = 2 << 20;

/// Changes a JSON document, and returns the new text. It writes no file. Numbers, the order of keys,
/// comments and a file's layout stay as they are written.
///
/// # Arguments
/// * `json` - The document, as JSON text.
/// * `file` - The document's path, instead of `json`.
/// * `patch` - JSON text: a list of JSON Patch operations, such as
///   [{"op": "replace", "path": "/a/0", "value": 1}], or an object to merge in, where null removes a key.
/// * `patch_file` - A path, instead of `patch`.
#[tool(read_only, idempotent, no_cache, capabilities = ["json"], needs = {"dirs": [{"guest": "/files"}]})]
fn json_patch(
    json: Option<&str>,
    file: Option<&str>,
    patch: Option<&str>,
    patch_file: Option<&str>,
) -> Result<Output> {
    let source = Source::choose(("json", json), ("file", file))?;
    let patch = Source::choose(("patch", patch), ("patch_file", patch_file))?;
    // The editor would accept duplicate keys, and change only the first.
    source.parse()?;
    let editor =
        if source.is_lines { Editor::new(&lines_as_array(&source)) } else { Editor::new(&source.text) }?;
    match patch.parse()? {
        Json::Array(operations) => {
            let mut copied = 0;
            for (index, operation) in operations.iter().enumerate() {
                apply(&editor, operation, &mut copied).map_err(|error| {
                    format!("operation {} of the patch failed: {}", index + 1, error.message())
                })?;
            }
        }
        Json::Object(_) if source.is_lines => {
            return Err("JSON Lines takes a list of operations, not an object".into());
        }
        Json::Object(members) => editor.merge(&members),
        _ => return Err("`patch` must be a list of operations or an object to merge in".into()),
    }
    let text = match () {
        _ if source.is_lines => array_as_lines(&editor, &source)?,
        _ if source.is_file || comments(&source.text).next().is_some() => editor.text(),
        _ => Source::new("result", editor.text().into(), false).parse()?.to_string(),
    };
    let removed = removed_comments(&source.text, &text);
    let output = Output::text(text);
    Ok(if removed.is_empty() { output } else { output.with_data(json!({ "removed_comments": removed })) })
}

fn apply(editor: &Editor, operation: &Json, copied: &mut usize) -> Result<()> {
    let Json::Object(fields) = operation else { return Err("it is not an object".into()) };
    let field = |name: &str| fields.get(name).ok_or_else(|| format!("it has no `{name}`"));
    let text = |name| match field(name)? {
        Json::String(text) => Ok(&**text),
        _ => Err(format!("`{name}` must be a string")),
    };
    let pointer = |name| {
        let text = text(name)?;
        Pointer::parse(text)
            .map_err(|_| format!("`{name}` must be a JSON Pointer such as /a/0, not {text:?}"))
    };
    let read = |path| editor.find(path).map(|node| Source::new("value", node.to_string().into(), false));
    match text("op")? {
        "add" => editor.add(pointer("path")?, field("value")?),
        "remove" => editor.remove(pointer("path")?),
        "replace" => editor.replace(pointer("path")?, field("value")?),
        "test" => {
            let (path, expected) = (pointer("path")?, field("value")?);
            let actual = read(path)?;
            if actual.parse()? != *expected {
                return Err(format!("the value at {path} did not match: it is {:.200}", actual.text).into());
            }
            Ok(())
        }
        "copy" => {
            let value = read(pointer("from")?)?;
            *copied += value.text.len();
            if *copied > MAX_COPIED_BYTES {
                return Err(format!("the patch copies more than {} MiB", MAX_COPIED_BYTES >> 20).into());
            }
            editor.add(pointer("path")?, &value.parse()?)
        }
        "move" => {
            let (from, path) = (pointer("from")?, pointer("path")?);
            let value = read(from)?;
            if from == path {
                return Ok(());
            }
            if path.starts_with(from) {
                return Err(format!("{from} cannot be moved into itself").into());
            }
            editor.remove(from)?;
            editor.add(path, &value.parse()?)
        }
        other => Err(format!("unknown op `{other}`; use add, remove, replace, move, copy or test").into()),
    }
}

fn lines_as_array(source: &Source) -> String {
    // Each comma starts a line, because a record may end in a comment.
    let records: Vec<_> = source.records().into_iter().map(|record| source.text[record].trim()).collect();
    format!("[{}\n]", records.join("\n,"))
}

fn array_as_lines(editor: &Editor, source: &Source) -> Result<String> {
    let array = editor.find(Pointer::root())?.as_array().ok_or("JSON Lines must stay an array of records")?;
    let ending = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
    // The editor spreads a new value over several lines.
    let on_one_line = |record: String| if record.contains('\n') { lay_out(&record, 0) } else { record };
    let lines: Vec<_> = array.elements().iter().map(|record| on_one_line(record.to_string())).collect();
    Ok(lines.join(ending) + if source.text.ends_with('\n') && !lines.is_empty() { ending } else { "" })
}

/// The comments that went with a value that was removed, replaced or moved.
fn removed_comments<'a>(old: &'a str, new: &str) -> Vec<&'a str> {
    let mut kept = HashMap::<&str, isize>::new();
    for comment in comments(new) {
        *kept.entry(comment).or_default() += 1;
    }
    let is_removed = |comment: &&str| {
        kept.get_mut(*comment).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    comments(old).filter(is_removed).collect()
}

#[cfg(test)]
mod tests;
