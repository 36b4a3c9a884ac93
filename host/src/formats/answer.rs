//! The part of a result that the model sees. Usage, events and the audio URL are only for the embedder.

use serde_json::{Map, Value, json};

use super::media::{Media, Room};
use crate::mcp_json::repeated::{Repeated, repeated};
use crate::registry::ToolResult;
use crate::tool::{Attachment, Error, Output};

pub(super) struct Answer<'a> {
    pub output: &'a Output,
    pub error: Option<&'a Error>,
    /// The output's message and data, without one that only repeats the other.
    pub message: Option<&'a str>,
    pub data: Option<&'a Value>,
    /// The attachments that the provider accepts, each with its normalised media type.
    pub media: Vec<(&'static str, &'a Attachment)>,
    /// Descriptions of the other attachments, so that the model knows that they exist.
    pub described: Vec<Value>,
}

impl<'a> Answer<'a> {
    /// `room` is shared by all the results in one message.
    pub fn new(result: &'a ToolResult, room: &mut Room) -> Answer<'a> {
        let (output, error) =
            (result.outcome.as_ref().unwrap_or_else(|error| error.output()), result.outcome.as_ref().err());
        let repeated = repeated(
            error.map(Error::reason).or(output.message.as_deref()),
            output,
            output.as_sent.result().is_some(),
        );
        let mut answer = Answer {
            output,
            error,
            message: output.message.as_deref().filter(|_| repeated != Some(Repeated::Message)),
            data: output.data.as_ref().filter(|_| repeated != Some(Repeated::Data)),
            media: Vec::new(),
            described: Vec::new(),
        };
        for attachment in &output.attachments {
            let media_type =
                attachment.mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
            match room.admit(attachment, &media_type) {
                Ok(accepted) => answer.media.push((accepted, attachment)),
                Err(reason) => answer.described.push(describe(attachment, &media_type, reason)),
            }
        }
        answer
    }

    /// An answer that describes every attachment.
    pub fn without_media(result: &'a ToolResult) -> Answer<'a> {
        Answer::new(result, &mut Room::new(Media::NONE))
    }

    /// Like [`Answer::new`], for a provider that accepts only text in an error.
    pub fn with_media_unless_error(result: &'a ToolResult, room: &mut Room) -> Answer<'a> {
        if result.outcome.is_ok() { Answer::new(result, room) } else { Answer::without_media(result) }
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
            ("message", self.message.map(Value::from)),
            ("data", self.data.cloned()),
            ("instruction", self.output.instruction.as_deref().map(Value::from)),
            ("attachments", (!self.described.is_empty()).then(|| self.described.clone().into())),
        ])
        .to_string()
    }
}

fn describe(attachment: &Attachment, media_type: &str, reason: Option<String>) -> Value {
    let is_text =
        media_type.starts_with("text/") || media_type.ends_with("json") || media_type.ends_with("xml");
    let bytes = Some(attachment.bytes.as_slice()).filter(|bytes| !bytes.is_empty());
    let text = bytes.filter(|_| is_text).and_then(|bytes| str::from_utf8(bytes).ok());
    object_without_none([
        ("mime_type", Some(attachment.mime_type.as_str().into())),
        ("name", attachment.name().map(Value::from)),
        ("title", attachment.metadata.get("title").filter(|title| title.is_string()).cloned()),
        ("description", attachment.metadata.get("description").filter(|text| text.is_string()).cloned()),
        ("uri", attachment.uri.as_deref().map(Value::from)),
        ("text", text.map(Value::from)),
        ("bytes_not_shown", bytes.filter(|_| text.is_none()).map(|bytes| bytes.len().into())),
        ("reason", reason.map(Value::from)),
    ])
}

/// A JSON object of the fields that have a value.
pub(super) fn object_without_none<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Map<_, _>>().into()
}
