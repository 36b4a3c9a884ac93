//! OpenAI's Responses API.

use serde_json::{Map, Value, json};

use super::Format;
use super::answer::Answer;
use super::declarations::{Declarations, Limits, declare};
use super::media::{Media, Room};
use super::names::Aliases;
use super::openai::{NAMES, parameters};
use super::reply::{self, Source, field};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::Problem;

const SOURCE: Source = Source::OpenAiResponses;
const LIMITS: Limits = Limits { provider: SOURCE.name(), names: NAMES, max_tools: usize::MAX };
const MEDIA: Media = Media {
    types: &["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"],
    max_image: 20_000_000,
    max_total: 32_000_000,
    max_side: usize::MAX,
    max_pages: usize::MAX,
    takes_animation: false,
};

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

    /// A stream has each call twice: in the event that completes it, and in the response at the end.
    fn calls_in_stream(&self, registry: &Registry, events: &[Value]) -> Result<Vec<ToolCall>, Problem> {
        events.iter().try_for_each(|event| SOURCE.check(event))?;
        let last = events.iter().rfind(|event| event["response"].is_object());
        let mut last = last.cloned().unwrap_or_else(|| json!({"response": {}}));
        // The response says why the model stopped, even where it does not repeat the items.
        if last["response"]["output"].as_array().is_none_or(Vec::is_empty) {
            let completed = events.iter().filter(|event| event["type"] == "response.output_item.done");
            last["response"]["output"] = completed.map(|event| event["item"].clone()).collect();
        }
        self.calls(registry, &last)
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
        let is_event = |item: &Value| item["type"].as_str().is_some_and(|kind| kind.starts_with("response."));
        if reply.as_array().is_some_and(|items| items.iter().any(is_event)) {
            return self.calls_in_stream(registry, SOURCE.list(reply, "the events")?);
        }
        let has_failed = reply["type"] == "response.failed";
        let reply = match reply["type"].as_str() {
            Some("response.output_item.done") => &reply["item"],
            // A stream's last event contains the response.
            _ => field(reply, &["response"]).unwrap_or(reply),
        };
        // The Realtime API gives the cause in `status_details`. An item's failure is not the reply's.
        let details = field(reply, &["incomplete_details", "status_details"]).unwrap_or(&Value::Null);
        let is_response = reply["type"].is_null();
        if has_failed || (is_response && (reply["status"] == "failed" || !reply["error"].is_null())) {
            let unexplained = "the response failed".into();
            return Err(reply::failure(
                field(reply, &["error"]).or(field(details, &["error"])).unwrap_or(&unexplained),
            ));
        }
        let stopped_by = match reply["status"].as_str() {
            Some("cancelled") if is_response => Some("cancelled"),
            _ => details["reason"].as_str().filter(|reason| *reason == "content_filter"),
        };
        let items = match field(reply, &["output"]).unwrap_or(reply) {
            item @ Value::Object(_) => std::slice::from_ref(item),
            list @ Value::Array(_) => SOURCE.list(list, "`output`")?,
            _ => return Err(SOURCE.unreadable("`output`, or its items")),
        };
        if !items.iter().all(|item| item["type"].is_string()) {
            return Err(SOURCE.unreadable("`output`, or items that each have a `type`"));
        }
        let aliases = Aliases::of_tools(registry, NAMES);
        let is_last = |item| items.last().is_some_and(|last| std::ptr::eq(last, item));
        let call = |item| {
            let item: &Value = item;
            // Where an item has no status, only the response says that its end is missing.
            let status = field(item, &["status"]).or(is_last(item).then(|| &reply["status"]));
            let arguments = match (stopped_by, status.and_then(Value::as_str)) {
                (Some(reason), _) => &reply::stopped(reason),
                (None, Some("incomplete" | "in_progress")) => &reply::CUT_OFF.into(),
                _ => &item["arguments"],
            };
            reply::call(&aliases, &item["call_id"], &item["name"], arguments)
        };
        Ok(items.iter().filter(|item| is_ours(item)).map(call).collect())
    }

    fn results(&self, _: &Registry, results: &[ToolResult]) -> Value {
        let mut room = Room::new(MEDIA);
        let item = |result: &ToolResult| json!({"type": "function_call_output", "call_id": result.id, "output": output(result, &mut room)});
        results.iter().map(item).collect()
    }
}

/// A namespace is one that the embedder declared itself, so the embedder must answer its calls. A function
/// outside any may still come with the default one, or with its own name if it was loaded by a search.
fn is_ours(item: &Value) -> bool {
    let is_top_level =
        |namespace: &Value| namespace == "" || namespace == "functions" || *namespace == item["name"];
    item["type"] == "function_call" && field(item, &["namespace"]).is_none_or(is_top_level)
}

fn output(result: &ToolResult, room: &mut Room) -> Value {
    let answer = Answer::new(result, room);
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
