//! OpenAI's Responses API.

use serde_json::{Map, Value, json};

use super::Format;
use super::answer::Answer;
use super::declarations::{Declarations, Limits, declare};
use super::names::Aliases;
use super::openai::{NAMES, parameters};
use super::reply::{self, Source, field};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::Problem;

const SOURCE: Source = Source::OpenAiResponses;
const LIMITS: Limits = Limits { provider: SOURCE.name(), names: NAMES, max_tools: usize::MAX };
const MEDIA: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

/// OpenAI's Responses API.
///
/// Results are a list of `function_call_output` items to append to `input`. They can include images and PDFs.
///
/// ```
/// use toolcrib::formats::{Format, OpenAiResponses};
/// use toolcrib::{Registry, json};
///
/// let reply = json!({"output": [{"type": "function_call", "call_id": "1", "name": "now", "arguments": "{}"}]});
/// assert_eq!(OpenAiResponses::default().calls(&Registry::new(), &reply)?[0].name, "now");
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenAiResponses {
    strict: bool,
}

impl OpenAiResponses {
    /// Declares each tool as `strict` if strict mode can express its schema, and the rest without it.
    pub fn strict(mut self) -> OpenAiResponses {
        self.strict = true;
        self
    }
}

impl Format for OpenAiResponses {
    fn tools(&self, registry: &Registry) -> Declarations {
        declare(registry, &LIMITS, |head, schema| {
            let (parameters, is_strict) = parameters(schema, self.strict)?;
            let mut tool = Map::from_iter([("type".to_owned(), "function".into())]);
            tool.extend(head);
            // If `strict` is absent, this API tries strict mode by default.
            tool.extend([("parameters".to_owned(), parameters), ("strict".to_owned(), is_strict.into())]);
            Ok(tool.into())
        })
    }

    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem> {
        SOURCE.check(reply)?;
        // A stream's last event contains the response.
        let reply = field(reply, &["response"]).unwrap_or(reply);
        let items = match field(reply, &["output"]).unwrap_or(reply) {
            item @ Value::Object(_) => std::slice::from_ref(item),
            list @ Value::Array(_) => SOURCE.list(list, "`output`")?,
            _ => return Err(SOURCE.unreadable("`output`, or its items")),
        };
        if !items.iter().all(|item| item["type"].is_string()) {
            return Err(SOURCE.unreadable("`output`, or items that each have a `type`"));
        }
        let aliases = Aliases::of_tools(registry, NAMES);
        let call = |item: &Value| {
            let is_whole = item["status"] != "incomplete" && item["status"] != "in_progress";
            let arguments = if is_whole { &item["arguments"] } else { &reply::CUT_OFF.into() };
            reply::call(&aliases, &item["call_id"], &item["name"], arguments)
        };
        Ok(items.iter().filter(|item| item["type"] == "function_call").map(call).collect())
    }

    fn results(&self, _: &Registry, results: &[ToolResult]) -> Value {
        let item = |result: &ToolResult| json!({"type": "function_call_output", "call_id": result.id, "output": output(result)});
        results.iter().map(item).collect()
    }
}

fn output(result: &ToolResult) -> Value {
    let answer = Answer::new(result, &MEDIA);
    if answer.media.is_empty() {
        return answer.text().into();
    }
    let media = answer.media.iter().map(|(kind, attachment)| {
        let url = format!("data:{kind};base64,{}", attachment.base64());
        if kind.starts_with("image/") {
            json!({"type": "input_image", "image_url": url, "detail": "auto"})
        } else {
            json!({"type": "input_file", "filename": attachment.name().unwrap_or("attachment.pdf"), "file_data": url})
        }
    });
    [json!({"type": "input_text", "text": answer.text()})].into_iter().chain(media).collect()
}
