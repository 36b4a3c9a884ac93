//! The parts of a result that a model reads as text, as one JSON object.
//!
//! Its keys are `message`, `data`, `instruction` and `attachments`. It is stored as two lines, of which the second
//! is the data, so that the data is nested no deeper than it was.

use serde_json::{Map, Value, json};

use super::page::length;
use crate::mcp_json::repeated::{Repeated, repeated};
use crate::tool::{Attachment, Output};

/// The maximum size of what describes an attachment that stays with a capped result.
const MAX_LABEL: usize = 128;

/// Whether a model would read more than `max` bytes. `message` is the output's, or its error's.
pub(super) fn exceeds(message: Option<&str>, output: &Output, max: usize) -> bool {
    let described = |file: &Attachment| length(&(text_of(file), label_of(file)), max);
    let others = length(&(&output.status, &output.instruction), max)
        + output.attachments.iter().map(described).sum::<usize>();
    let (of_message, of_data) = (length(&message, max), length(&output.data, max));
    others + of_message + of_data > max
        && match repeated(message, output, output.as_sent.result().is_some()) {
            Some(Repeated::Message) => others + of_data > max,
            Some(Repeated::Data) => others + of_message > max,
            None => true,
        }
}

/// Moves the text out of `output`. Images, sounds and other bytes stay there.
pub(super) fn take(message: Option<String>, output: &mut Output) -> Value {
    let mut attachments = Vec::new();
    output.attachments.retain_mut(|file| {
        let (text, has_long_label) = (text_of(file), length(&label_of(file), MAX_LABEL) > MAX_LABEL);
        if text.is_some() || has_long_label {
            let Attachment { mime_type, uri, metadata, .. } = &*file;
            attachments.push(json!({"mime_type": mime_type, "uri": uri, "metadata": metadata, "text": text}));
        }
        let stays = text.is_none();
        if has_long_label {
            (file.uri, file.metadata) = (None, Map::new());
        }
        stays
    });
    let parts = [
        ("message", message.map(Value::from)),
        ("data", output.data.take()),
        ("instruction", output.instruction.take().map(Value::from)),
        ("attachments", (!attachments.is_empty()).then(|| attachments.into())),
    ];
    Value::Object(parts.into_iter().filter_map(|(key, part)| Some((key.to_owned(), part?))).collect())
}

/// The opposite of [`take`].
pub(super) fn into_output(mut document: Value) -> Output {
    let text = |part: &mut Value| serde_json::from_value::<String>(part.take()).ok();
    let attachment = |file: &mut Value| Attachment {
        mime_type: text(&mut file["mime_type"]).unwrap_or_default(),
        bytes: text(&mut file["text"]).unwrap_or_default().into_bytes(),
        uri: text(&mut file["uri"]),
        metadata: serde_json::from_value(file["metadata"].take()).unwrap_or_default(),
    };
    Output {
        data: document.get_mut("data").map(Value::take),
        message: text(&mut document["message"]),
        instruction: text(&mut document["instruction"]),
        attachments: document["attachments"].as_array_mut().into_iter().flatten().map(attachment).collect(),
        ..Output::default()
    }
}

/// The JSON pointer of the part that a model most likely wants: the largest. Data counts double, since a server's
/// message is often the same data with more white space.
pub(super) fn main_part(document: &Value) -> String {
    let files =
        (0..document["attachments"].as_array().map_or(0, Vec::len)).map(|n| format!("/attachments/{n}/text"));
    let weight = |path: &String| {
        document.pointer(path).map(|part| length(part, usize::MAX) * if path == "/data" { 2 } else { 1 })
    };
    let paths = ["/attachments", "/instruction", "/message", "/data"].map(String::from).into_iter();
    let has_text = |path: &String| document.pointer(path).is_some_and(|text| text != "" && !text.is_null());
    let files = Vec::from_iter(files.filter(has_text));
    paths.skip(usize::from(!files.is_empty())).chain(files).max_by_key(weight).unwrap_or_default()
}

pub(super) fn write(document: &Value) -> Vec<u8> {
    let others = document.as_object().into_iter().flatten().filter(|(key, _)| *key != "data");
    let mut bytes = serde_json::to_vec(&indexmap::IndexMap::<_, _>::from_iter(others)).unwrap_or_default();
    if let Some(data) = document.get("data") {
        bytes.push(b'\n');
        let _ = serde_json::to_writer(&mut bytes, data);
    }
    bytes
}

pub(super) fn read(bytes: &[u8]) -> serde_json::Result<Value> {
    let mut lines = bytes.splitn(2, |byte| *byte == b'\n');
    let mut document: Map<_, _> = serde_json::from_slice(lines.next().unwrap_or_default())?;
    if let Some(data) = lines.next() {
        document.insert("data".into(), serde_json::from_slice(data)?);
    }
    Ok(document.into())
}

/// The attachment's text, if a model is shown that. A link has an empty one.
fn text_of(file: &Attachment) -> Option<&str> {
    str::from_utf8(&file.bytes).ok().filter(|text| text.is_empty() || file.is_text())
}

fn label_of(file: &Attachment) -> impl serde::Serialize {
    (&file.mime_type, &file.uri, &file.metadata)
}
