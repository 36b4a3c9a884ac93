//! A format for a framework that chooses the provider itself.

use serde_json::{Value, json};

use super::answer::{Answer, object_without_none};
use super::declarations::{Declarations, Limits, declare};
use super::dialect::{self, Plain};
use super::media::{Media, Room};
use super::names::{Aliases, Rule};
use super::{Format, anthropic, gemini};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::{Attachment, Problem, ProblemKind};

const NAMES: Rule = Rule { punctuation: "-", max_length: 64, starts_as_identifier: true };
const LIMITS: Limits = Limits { provider: "an agent framework", names: NAMES, max_tools: usize::MAX };
/// What every provider accepts.
pub(crate) const MEDIA: Media = Media {
    max_image: anthropic::MEDIA.max_image,
    max_side: anthropic::MEDIA.max_side,
    max_pages: anthropic::MEDIA.max_pages,
    ..gemini::MEDIA
};

/// A neutral format, for giving tools to an agent framework that talks to the provider itself. Every
/// provider accepts its names, and both OpenAI and Anthropic accept its schemas.
///
/// | | is a list of objects with |
/// | --- | --- |
/// | the declarations | `name`, `parameters`, and perhaps `description` |
/// | a reply | `name`, `arguments`, and perhaps `id` |
/// | the results | `id`, `is_error`, `text`, and `media`: images and PDFs, each with `mime_type`, `data` in Base64, and perhaps `name` |
///
/// ```
/// use toolcrib::formats::{Format, Portable};
/// use toolcrib::{Output, Registry, ToolResult};
///
/// let result = ToolResult::new("1", "now", Ok(Output::text("Noon.")));
/// let results = Portable::default().results(&Registry::new(), &[result]);
/// assert_eq!(results[0]["text"], r#"{"status":"success","message":"Noon."}"#);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Portable {
    is_text_only: bool,
}

impl Portable {
    /// Leaves `media` empty, and describes every attachment in the text. OpenAI's Chat Completions
    /// accepts nothing else in a result.
    pub fn text_only(mut self) -> Portable {
        self.is_text_only = true;
        self
    }
}

impl Format for Portable {
    fn tools(&self, registry: &Registry) -> Declarations {
        declare(registry, &LIMITS, |mut tool, schema| {
            let mut plain = Plain::new(schema)?;
            dialect::alias_keys(&mut plain.schema, anthropic::KEYS);
            tool.insert("parameters".into(), plain.for_openai());
            Ok(tool.into())
        })
    }

    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem> {
        let read = |item: &Value| {
            let call = call(registry, item["name"].as_str()?, item["arguments"].clone());
            Some(ToolCall { id: item["id"].as_str().unwrap_or_default().to_owned(), ..call })
        };
        reply.as_array().and_then(|items| items.iter().map(read).collect()).ok_or_else(|| {
            Problem::new(ProblemKind::Format, "the reply is not a list of calls that each have a `name`")
        })
    }

    fn results(&self, _: &Registry, results: &[ToolResult]) -> Value {
        let mut room = Room::new(if self.is_text_only { Media::NONE } else { MEDIA });
        let write = |result: &ToolResult| {
            let (text, media) = text_and_media(result, &mut room);
            let media = media.into_iter().map(|(kind, attachment)| {
                object_without_none([
                    ("mime_type", Some(kind.into())),
                    ("data", Some(attachment.base64().into())),
                    ("name", attachment.name().map(Value::from)),
                ])
            });
            let (is_error, media) = (result.outcome.is_err(), media.collect::<Value>());
            json!({"id": result.id, "is_error": is_error, "text": text, "media": media})
        };
        results.iter().map(write).collect()
    }
}

/// A call to the tool that was declared as `name`.
pub(crate) fn call(registry: &Registry, name: &str, arguments: Value) -> ToolCall {
    let mut call = ToolCall::new("", Aliases::of_tools(registry, NAMES).to_original(name), arguments);
    if let Some(keys) = anthropic::key_aliases(registry, &call.name) {
        dialect::restore_keys(&keys, &mut call.arguments);
    }
    call
}

/// A result's text, and its attachments that fit in `room`. An error has none, as Anthropic requires.
pub(crate) fn text_and_media<'a>(
    result: &'a ToolResult,
    room: &mut Room,
) -> (String, Vec<(&'static str, &'a Attachment)>) {
    let answer = Answer::with_media_unless_error(result, room);
    (answer.text(), answer.media)
}
