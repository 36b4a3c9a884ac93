//! The part of a result that the model sees. Usage, events and the audio URL are only for the embedder.

use serde_json::{Map, Value, json};

use crate::registry::ToolResult;
use crate::tool::{Attachment, Error, Output};

pub(super) struct Answer<'a> {
    pub output: &'a Output,
    pub error: Option<&'a Error>,
    /// The attachments that the provider accepts, each with its normalised media type.
    pub media: Vec<(&'static str, &'a Attachment)>,
    /// Descriptions of the other attachments, so that the model knows that they exist.
    pub described: Vec<Value>,
}

impl<'a> Answer<'a> {
    /// `accepted` lists the media types that the provider accepts in a result.
    pub fn new(result: &'a ToolResult, accepted: &[&'static str]) -> Answer<'a> {
        let output = result.outcome.as_ref().unwrap_or_else(|error| error.output());
        let mut answer =
            Answer { output, error: result.outcome.as_ref().err(), media: Vec::new(), described: Vec::new() };
        for attachment in &output.attachments {
            let media_type =
                attachment.mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
            match accepted.iter().find(|accepted| **accepted == media_type) {
                Some(accepted) if !attachment.bytes.is_empty() => answer.media.push((accepted, attachment)),
                _ => answer.described.push(describe(attachment, &media_type)),
            }
        }
        answer
    }

    /// The result as JSON text, with the keys that `toolcrib call --json` prints.
    pub fn text(&self) -> String {
        let status = if self.error.is_some() { "error" } else { self.output.status() };
        object_without_none([
            ("status", Some(status.into())),
            (
                "error",
                self.error.map(|error| json!({"kind": error.kind().as_str(), "message": error.message()})),
            ),
            ("message", self.output.message.as_deref().map(Value::from)),
            ("data", self.output.data.clone()),
            ("instruction", self.output.instruction.as_deref().map(Value::from)),
            ("attachments", (!self.described.is_empty()).then(|| self.described.clone().into())),
        ])
        .to_string()
    }
}

fn describe(attachment: &Attachment, media_type: &str) -> Value {
    let is_text =
        media_type.starts_with("text/") || media_type.ends_with("json") || media_type.ends_with("xml");
    let bytes = Some(attachment.bytes.as_slice()).filter(|bytes| !bytes.is_empty());
    let text = bytes.filter(|_| is_text).and_then(|bytes| str::from_utf8(bytes).ok());
    object_without_none([
        ("mime_type", Some(attachment.mime_type.as_str().into())),
        ("name", attachment.name().map(Value::from)),
        ("uri", attachment.uri.as_deref().map(Value::from)),
        ("text", text.map(Value::from)),
        ("bytes_not_shown", bytes.filter(|_| text.is_none()).map(|bytes| bytes.len().into())),
    ])
}

/// A JSON object of the fields that have a value.
pub(super) fn object_without_none<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Map<_, _>>().into()
}
