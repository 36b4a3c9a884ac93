//! Anthropic's Messages API.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Format;
use super::answer::Answer;
use super::declarations::{Declarations, Limits, declare};
use super::dialect::{self, AnthropicBudget, Plain};
use super::media::{Media, Room};
use super::names::{Aliases, Rule};
use super::reply::{self, Source, field};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::Problem;

const SOURCE: Source = Source::Anthropic;
const NAMES: Rule = Rule { punctuation: "-", max_length: 128, starts_as_identifier: false };
/// The rule for property names.
pub(super) const KEYS: Rule = Rule { punctuation: "-.", max_length: 64, starts_as_identifier: false };
const LIMITS: Limits = Limits { provider: SOURCE.name(), names: NAMES, max_tools: usize::MAX };
/// These hold on Bedrock and Vertex AI too, and for models with the smaller context.
pub(super) const MEDIA: Media = Media {
    types: &["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"],
    max_image: 5 << 20,
    max_total: 24 << 20,
    max_side: 8000,
    max_pages: 100,
    takes_animation: true,
};

/// Anthropic's Messages API.
///
/// Results are one `user` message of `tool_result` blocks. They can include images and PDFs.
///
/// ```
/// use toolcrib::formats::{Anthropic, Format};
/// use toolcrib::{Output, Registry, ToolResult};
///
/// let result = ToolResult::new("toolu_1", "now", Ok(Output::text("Noon.")));
/// let message = Anthropic::default().results(&Registry::new(), &[result]);
/// assert_eq!(message["content"][0]["tool_use_id"], "toolu_1");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Anthropic {
    strict: bool,
}

impl Anthropic {
    /// Declares tools as `strict`, in the order of their names, until the request reaches Anthropic's
    /// limits for strict tools. The rest, and any whose schema strict mode cannot express, are declared
    /// without it.
    pub fn strict(mut self) -> Anthropic {
        self.strict = true;
        self
    }
}

impl Format for Anthropic {
    fn tools(&self, registry: &Registry) -> Declarations {
        let mut budget = AnthropicBudget::default();
        declare(registry, &LIMITS, |mut tool, schema| {
            let mut plain = Plain::new(schema)?;
            dialect::alias_keys(&mut plain.schema, KEYS);
            match self.strict.then(|| dialect::anthropic_strict(&plain, &mut budget)).flatten() {
                Some(strict) => {
                    tool.extend([("input_schema".to_owned(), strict), ("strict".to_owned(), true.into())])
                }
                None => tool.extend([("input_schema".to_owned(), plain.schema)]),
            }
            Ok(tool.into())
        })
    }

    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem> {
        SOURCE.check(reply)?;
        let blocks = match (reply, reply.get("content")) {
            (_, Some(Value::String(_))) => &[],
            (_, Some(list)) | (list @ Value::Array(_), _) => SOURCE.list(list, "`content`")?,
            _ if reply["type"] == "tool_use" || reply["type"] == "text" => std::slice::from_ref(reply),
            _ => return Err(SOURCE.unreadable("a message with `content`, or its blocks")),
        };
        if !blocks.iter().all(|block| block["type"].is_string()) {
            return Err(SOURCE.unreadable("a `type` in each block"));
        }
        let stop_reason = match reply.get("stop_reason") {
            // The stream that this message was put together from broke off.
            Some(Value::Null) if reply["type"] == "message" => "max_tokens",
            reason => reason.and_then(Value::as_str).unwrap_or("tool_use"),
        };
        // Such a turn is sent back as it is, and its calls run when it has ended.
        if matches!(stop_reason, "pause_turn" | "compaction") {
            return Ok(Vec::new());
        }
        // When a turn is resumed, the API drops what came before another model took it over.
        let fallback = blocks.iter().rposition(|block| block["type"] == "fallback");
        let blocks = &blocks[field(reply, &["incomplete_content"]).and(fallback).unwrap_or(0)..];
        let (aliases, mut keys) = (Aliases::of_tools(registry, NAMES), HashMap::new());
        let call = |(index, block): (usize, &Value)| {
            let input = match stop_reason {
                "max_tokens" | "stop_sequence" if index + 1 == blocks.len() => &reply::CUT_OFF.into(),
                _ if block["incomplete"] == true => &reply::CUT_OFF.into(),
                // Compatible servers often say `end_turn` after a whole call.
                "tool_use" | "end_turn" | "max_tokens" | "stop_sequence" => &block["input"],
                other => &reply::stopped(other),
            };
            let mut call = reply::call(&aliases, &block["id"], &block["name"], input);
            if let Some(keys) =
                keys.entry(call.name.clone()).or_insert_with(|| key_aliases(registry, &call.name))
            {
                dialect::restore_keys(keys, &mut call.arguments);
            }
            call
        };
        // A toolset is one that the embedder declared itself, so the embedder must answer its calls.
        let is_ours = |block: &Value| block["type"] == "tool_use" && block["toolset_name"].is_null();
        Ok(blocks.iter().enumerate().filter(|(_, block)| is_ours(block)).map(call).collect())
    }

    fn results(&self, _: &Registry, results: &[ToolResult]) -> Value {
        let mut room = Room::new(MEDIA);
        let blocks = results.iter().map(|result| result_block(result, &mut room));
        json!({"role": "user", "content": blocks.collect::<Value>()})
    }
}

/// The aliases of a tool's properties.
pub(super) fn key_aliases(registry: &Registry, tool: &str) -> Option<Aliases> {
    let mut plain = Plain::new(registry.get(tool)?.definition().model_schema()).ok()?;
    Some(dialect::alias_keys(&mut plain.schema, KEYS))
}

fn result_block(result: &ToolResult, room: &mut Room) -> Value {
    let answer = Answer::with_media_unless_error(result, room);
    let media = answer.media.iter().map(|(kind, attachment)| {
        let source = json!({"type": "base64", "media_type": kind, "data": attachment.base64()});
        json!({"type": if kind.starts_with("image/") { "image" } else { "document" }, "source": source})
    });
    let content: Value = if answer.media.is_empty() {
        answer.text().into()
    } else {
        [json!({"type": "text", "text": answer.text()})].into_iter().chain(media).collect()
    };
    let mut block = json!({"type": "tool_result", "tool_use_id": result.id, "content": content});
    if answer.error.is_some() {
        block["is_error"] = true.into();
    }
    block
}
