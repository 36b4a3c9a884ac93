//! A format for a framework that chooses the provider itself. Every provider accepts its names, and both
//! OpenAI and Anthropic accept its schemas.

use serde_json::Value;

use super::answer::Answer;
use super::anthropic;
use super::declarations::{Declarations, Limits, declare};
use super::dialect::{self, Plain};
use super::names::{Aliases, Rule};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::Attachment;

const NAMES: Rule = Rule { punctuation: "-", max_length: 64, starts_as_identifier: true };
const LIMITS: Limits = Limits { provider: "rig", names: NAMES, max_tools: usize::MAX };
const IMAGES: [&str; 3] = ["image/png", "image/jpeg", "image/webp"];

/// Each declaration has a `name`, `parameters`, and perhaps a `description`.
pub(crate) fn tools(registry: &Registry) -> Declarations {
    declare(registry, &LIMITS, |mut tool, schema| {
        let mut plain = Plain::new(schema)?;
        dialect::alias_keys(&mut plain.schema, anthropic::KEYS);
        tool.insert("parameters".into(), plain.for_openai());
        Ok(tool.into())
    })
}

/// A call to the tool that was declared as `name`.
pub(crate) fn call(registry: &Registry, name: &str, arguments: Value) -> ToolCall {
    let mut call = ToolCall::new("", Aliases::of_tools(registry, NAMES).to_original(name), arguments);
    if let Some(keys) = anthropic::key_aliases(registry, &call.name) {
        dialect::restore_keys(&keys, &mut call.arguments);
    }
    call
}

/// A result's text, and its images with their media types.
pub(crate) fn result(result: &ToolResult) -> (String, Vec<(&'static str, &Attachment)>) {
    let answer = Answer::new(result, if result.outcome.is_ok() { &IMAGES } else { &[] });
    (answer.text(), answer.media)
}
