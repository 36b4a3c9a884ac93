//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::answer::Answer;
use super::declarations::{Declarations, Limits, declare};
use super::names::{Aliases, Rule};
use super::reply::{self, Source, field};
use super::{Format, dialect};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::Problem;

const SOURCE: Source = Source::OpenAi;
pub(super) const NAMES: Rule = Rule { punctuation: "-", max_length: 64, starts_as_identifier: false };
const LIMITS: Limits = Limits { provider: SOURCE.name(), names: NAMES, max_tools: 128 };
/// The finish reasons with which compatible servers report their own failure.
const FAILURES: [&str; 4] = ["error", "abort", "network_error", "insufficient_system_resource"];

/// OpenAI's Chat Completions API, which many other servers also implement.
///
/// Results are a list of `tool` messages to append to `messages`. Those contain only text, so an
/// attachment that is not text is described but not sent.
///
/// ```
/// use toolcrib::{Registry, formats::OpenAi, json};
///
/// let declarations = OpenAi::default().strict().tools(&Registry::new());
/// assert_eq!(declarations.tools, json!([]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenAi {
    strict: bool,
}

impl OpenAi {
    /// Declares each tool as `strict` if strict mode can express its schema, and the rest without it.
    pub fn strict(mut self) -> OpenAi {
        self.strict = true;
        self
    }
}

impl Format for OpenAi {
    fn tools(&self, registry: &Registry) -> Declarations {
        declare(registry, &LIMITS, |mut function, schema| {
            let (parameters, is_strict) = parameters(schema, self.strict)?;
            function.insert("parameters".into(), parameters);
            // Some compatible servers reject this key, so it is sent only if strict mode was requested.
            if self.strict {
                function.insert("strict".into(), is_strict.into());
            }
            Ok(json!({"type": "function", "function": function}))
        })
    }

    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem> {
        SOURCE.check(reply)?;
        let choice = match field(reply, &["choices"]) {
            Some(choices) => match SOURCE.list(choices, "`choices`")?.first() {
                Some(choice) => choice,
                None => return Ok(Vec::new()),
            },
            None => reply,
        };
        let finish_reason = choice["finish_reason"].as_str().unwrap_or_default();
        if let Some(error) = field(choice, &["error"]) {
            return Err(reply::failure(error));
        } else if FAILURES.contains(&finish_reason) {
            return Err(reply::failure(&format!("it ended with `{finish_reason}`").into()));
        }
        let message = field(choice, &["message"]).unwrap_or(choice);
        if field(message, &["function_call"]).is_some() && field(message, &["tool_calls"]).is_none() {
            return Err(SOURCE.unreadable("`tool_calls`, and not the deprecated `function_call`"));
        }
        let items = match message {
            Value::Array(_) => SOURCE.list(message, "the calls")?,
            _ if message["function"].is_object() => std::slice::from_ref(message),
            _ if message.get("tool_calls").or(message.get("role")).is_some() => {
                SOURCE.list(&message["tool_calls"], "`tool_calls`")?
            }
            _ => return Err(SOURCE.unreadable("`choices` with a whole message, or `tool_calls`")),
        };
        let aliases = Aliases::of_tools(registry, NAMES);
        // A `custom` call is to a tool that the embedder declared itself, so the embedder must answer
        // it.
        let calls = items.iter().filter(|item| item["type"] != "custom").map(|item| {
            let function =
                field(item, &["function"]).ok_or_else(|| SOURCE.unreadable("a `function` in each call"))?;
            Ok(reply::call(&aliases, &item["id"], &function["name"], &function["arguments"]))
        });
        let mut calls = calls.collect::<Result<Vec<_>, Problem>>()?;
        match (finish_reason, calls.last_mut()) {
            ("content_filter" | "sensitive", _) => {
                calls.iter_mut().for_each(|call| call.arguments = reply::stopped(finish_reason))
            }
            // Other text that was cut off does not parse, but this would be read as no arguments.
            ("length" | "model_length", Some(last))
                if last.arguments.is_null()
                    || last.arguments.as_str().is_some_and(|text| text.trim().is_empty()) =>
            {
                last.arguments = reply::CUT_OFF.into()
            }
            _ => {}
        }
        Ok(calls)
    }

    fn results(&self, _: &Registry, results: &[ToolResult]) -> Value {
        let message = |result: &ToolResult| json!({"role": "tool", "tool_call_id": result.id, "content": Answer::without_media(result).text()});
        results.iter().map(message).collect()
    }
}

/// A function's `parameters`, and whether they are in the strict dialect.
pub(super) fn parameters(schema: &Value, wants_strict: bool) -> Result<(Value, bool), String> {
    let plain = dialect::Plain::new(schema)?;
    Ok(match wants_strict.then(|| dialect::openai_strict(&plain)).flatten() {
        Some(strict) => (strict, true),
        None => (plain.for_openai(), false),
    })
}
