//! The part of a result that is for the model. Usage, events and the audio URL are the embedder's.

use serde_json::{Map, Value, json};

use crate::registry::ToolResult;
use crate::tool::{Attachment, Error, Output};

pub(super) struct Answer<'a> {
    pub output: &'a Output,
    pub error: Option<&'a Error>,
    /// The attachments that the provider takes, each with its type as the provider spells it.
    pub media: Vec<(&'static str, &'a Attachment)>,
    /// The rest in words, so that the model knows of them.
    pub described: Vec<Value>,
}

impl<'a> Answer<'a> {
    /// `accepted` lists the media types that the provider takes in a result.
    pub fn new(result: &'a ToolResult, accepted: &[&'static str]) -> Answer<'a> {
        let output = result.outcome.as_ref().unwrap_or_else(|error| error.output());
        let mut answer =
            Answer { output, error: result.outcome.as_ref().err(), media: Vec::new(), described: Vec::new() };
        for attachment in &output.attachments {
            let essence =
                attachment.mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
            match accepted.iter().find(|accepted| **accepted == essence) {
                Some(accepted) if !attachment.bytes.is_empty() => answer.media.push((accepted, attachment)),
                _ => answer.described.push(describe(attachment, &essence)),
            }
        }
        answer
    }

    /// The result as JSON text, with the keys that `toolcrib call --json` prints.
    pub fn text(&self) -> String {
        let status = if self.error.is_some() { "error" } else { self.output.status() };
        present([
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

fn describe(attachment: &Attachment, essence: &str) -> Value {
    let is_text = essence.starts_with("text/") || essence.ends_with("json") || essence.ends_with("xml");
    let bytes = Some(attachment.bytes.as_slice()).filter(|bytes| !bytes.is_empty());
    let text = bytes.filter(|_| is_text).and_then(|bytes| str::from_utf8(bytes).ok());
    present([
        ("mime_type", Some(attachment.mime_type.as_str().into())),
        ("name", attachment.name().map(Value::from)),
        ("uri", attachment.uri.as_deref().map(Value::from)),
        ("text", text.map(Value::from)),
        ("bytes_not_shown", bytes.filter(|_| text.is_none()).map(|bytes| bytes.len().into())),
    ])
}

/// An object of the fields that have a value.
pub(super) fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Map<_, _>>().into()
}
