//! Helpers for reading any provider's reply. A reply of the wrong shape must be an error: if it were
//! read as "no calls", an agent's loop would end silently.

use serde_json::Value;

use super::names::Aliases;
use crate::registry::ToolCall;
use crate::schema;
use crate::tool::{Problem, ProblemKind, text};

/// Replaces arguments that the provider reports as truncated. The truncated text might still parse and
/// match the schema, but this never parses, so the call fails.
pub(super) const CUT_OFF: &str = "{";

/// Replaces the arguments of each call in a reply that the provider stopped for `reason`.
pub(super) fn stopped(reason: &str) -> Value {
    schema::withheld(format_args!("the provider stopped the reply with {}", text::quoted([reason])))
}

/// The problem for a provider's own failure. `error` is its error object, or a text.
pub(super) fn failure(error: &Value) -> Problem {
    let message = text::message_of(error);
    Problem::new(
        ProblemKind::Format,
        format_args!("the reply is an error: {}", text::one_line(&message, 300)),
    )
}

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
        // Some streams put an error's fields in the event itself.
        let is_error_event = reply["type"] == "error" || reply["type"] == "response.error";
        if let Some(error) = field(reply, &["error"]).or(is_error_event.then_some(reply)) {
            return Err(failure(error));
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
        } else if value["output"].is_array()
            || value["type"]
                .as_str()
                .is_some_and(|kind| kind == "function_call" || kind.starts_with("response."))
        {
            Some(Source::OpenAiResponses)
        } else if has(&["stop_reason"]) || value["type"] == "tool_use" {
            Some(Source::Anthropic)
        } else if has(&["candidates", "parts", "functionCall", "function_call"]) || is_server_side_call(value)
        {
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

/// Whether this is a part in which Gemini reports a call to one of its own tools. Gemini Live uses the same
/// key for a list of calls.
fn is_server_side_call(part: &Value) -> bool {
    let call = field(part, &["toolCall", "tool_call"]);
    call.is_some_and(|call| {
        field(call, &["toolType", "tool_type", "id", "args"]).is_some() && call["name"].is_null()
    })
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
