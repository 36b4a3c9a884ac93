//! Helpers for reading any provider's reply. A reply of the wrong shape must be an error: if it were
//! read as "no calls", an agent's loop would end silently.

use serde_json::Value;

use super::names::Aliases;
use crate::registry::ToolCall;
use crate::tool::{Problem, ProblemKind, text};

/// Replaces arguments that the provider reports as truncated. The truncated text might still parse and
/// match the schema, but this never parses, so the call fails.
pub(super) const CUT_OFF: &str = "{";

/// The API that a reply comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    OpenAi,
    OpenAiResponses,
    Anthropic,
    Gemini,
    GeminiLive,
}

impl Source {
    pub const fn name(self) -> &'static str {
        match self {
            Source::OpenAi => "OpenAI Chat Completions",
            Source::OpenAiResponses => "OpenAI Responses",
            Source::Anthropic => "Anthropic",
            Source::Gemini => "Gemini",
            Source::GeminiLive => "Gemini Live",
        }
    }

    /// Fails if `reply` is a provider's error response, or has keys that identify another provider.
    pub fn check(self, reply: &Value) -> Result<(), Problem> {
        if let Some(error) = field(reply, &["error"]) {
            let message = text::one_line(
                &error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned),
                300,
            );
            return Err(Problem::new(ProblemKind::Format, format_args!("the reply is an error: {message}")));
        }
        let inside = [reply, &reply["content"]].into_iter().filter_map(Value::as_array).flatten();
        match [reply, &reply["message"]].into_iter().chain(inside).find_map(Source::detect) {
            Some(other) if other != self => {
                let message = format!("the reply has the shape of {}, not of {}", other.name(), self.name());
                Err(Problem::new(ProblemKind::Format, message)
                    .with_help("use the format of the provider that sent it"))
            }
            _ => Ok(()),
        }
    }

    /// The API that `value` comes from, judged by its distinctive keys.
    fn detect(value: &Value) -> Option<Source> {
        let has = |keys: &[&str]| field(value, keys).is_some();
        if has(&["choices", "tool_calls", "function"]) {
            Some(Source::OpenAi)
        } else if value["output"].is_array() || value["type"] == "function_call" {
            Some(Source::OpenAiResponses)
        } else if has(&["stop_reason"]) || value["type"] == "tool_use" {
            Some(Source::Anthropic)
        } else if has(&["candidates", "parts", "functionCall", "function_call"]) {
            Some(Source::Gemini)
        } else if has(&[
            "toolCall",
            "tool_call",
            "functionCalls",
            "function_calls",
            "serverContent",
            "server_content",
        ]) {
            Some(Source::GeminiLive)
        } else {
            None
        }
    }

    /// The problem for a reply that does not have the `expected` shape.
    pub fn unreadable(self, expected: &str) -> Problem {
        let message = format!("the reply is not in the format of {}: expected {expected}", self.name());
        Problem::new(ProblemKind::Format, message)
            .with_help("pass the whole response, its message, or its list of calls")
    }

    /// The objects in a list, or none if it is missing. `name` describes the list in the error.
    pub fn list<'a>(self, value: &'a Value, name: &str) -> Result<&'a [Value], Problem> {
        match value {
            Value::Null => Ok(&[]),
            Value::Array(items) if items.iter().all(Value::is_object) => Ok(items),
            _ => Err(self.unreadable(&format!("{name} to be a list of objects"))),
        }
    }
}

/// The value of the first of `keys` that is set. SDKs write an unset field as null.
pub(super) fn field<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().map(|key| &object[*key]).find(|value| !value.is_null())
}

/// Builds a call from a reply's fields. A call with no name still needs a result, so it becomes a call
/// to an unknown tool.
pub(super) fn call(aliases: &Aliases, id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let id = id.as_number().map_or_else(|| id.as_str().unwrap_or_default().to_owned(), ToString::to_string);
    ToolCall::new(id, aliases.to_original(name.as_str().unwrap_or_default()), arguments.clone())
}
