//! Gemini's `generateContent` API, and what Gemini Live shares with it.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Format;
use super::answer::{Answer, object_without_none};
use super::declarations::{Declarations, Limits, declare};
use super::dialect::GeminiSchema;
use super::media::{Media, Room};
use super::names::{Aliases, Rule};
use super::reply::{self, Source, field};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::schema::withheld;
use crate::tool::Problem;

const SOURCE: Source = Source::Gemini;
const NAMES: Rule = Rule { punctuation: "-.:", max_length: 128, starts_as_identifier: true };
const LIMITS: Limits = Limits { provider: SOURCE.name(), names: NAMES, max_tools: 512 };
pub(super) const MEDIA: Media = Media {
    types: &["image/png", "image/jpeg", "image/webp", "application/pdf"],
    max_image: 9_000_000,
    max_total: 16_000_000,
    max_side: usize::MAX,
    max_pages: 1000,
    takes_animation: false,
};
/// The finish reasons that mean that Gemini failed. The others, besides `STOP`, mean that it was stopped.
const FAILURES: [&str; 6] = [
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "MISSING_THOUGHT_SIGNATURE",
    "OTHER",
    "TOO_MANY_TOOL_CALLS",
    "UNEXPECTED_TOOL_CALL",
];
/// Each part has one of these keys. A bare call, which has a `name`, counts as a part.
const PART_KEYS: [&str; 19] = [
    "functionCall",
    "function_call",
    "name",
    "text",
    "thought",
    "thoughtSignature",
    "thought_signature",
    "inlineData",
    "inline_data",
    "fileData",
    "file_data",
    "executableCode",
    "executable_code",
    "codeExecutionResult",
    "code_execution_result",
    "toolCall",
    "tool_call",
    "toolResponse",
    "tool_response",
];
/// The keys of a response that a tool's data must not use. Gemini takes `output` for the whole result, and
/// `error` for a failure.
const RESERVED_KEYS: [&str; 5] = ["status", "message", "instruction", "output", "error"];

/// Google's Gemini API, through `generateContent`.
///
/// Results are one `user` content of `functionResponse` parts. They can include images and PDFs. Each
/// response contains `status`, `message` and `instruction`, next to the fields of the data. A data field
/// with one of those three names, or named `output` or `error`, gets the prefix `data_`.
///
/// Models before Gemini 3 refuse an attachment inside a response. If the reply's `modelVersion` names one,
/// [`dispatch`](Format::dispatch) and [`results_for`](Format::results_for) put attachments after the responses.
///
/// ```
/// use toolcrib::formats::{Format, Gemini};
/// use toolcrib::{Output, Registry, ToolResult, json};
///
/// let result = ToolResult::new("", "count", Ok(Output::from(json!({"words": 2}))));
/// let content = Gemini::default().results(&Registry::new(), &[result]);
/// assert_eq!(content["parts"][0]["functionResponse"]["response"], json!({"status": "success", "words": 2}));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Gemini {}

impl Format for Gemini {
    fn tools(&self, registry: &Registry) -> Declarations {
        let mut declarations = declare(registry, &LIMITS, |mut function, schema| {
            if let Some(parameters) = GeminiSchema::new(schema)?.parameters() {
                function.insert("parameters".into(), parameters);
            }
            Ok(function.into())
        });
        if declarations.tools != json!([]) {
            declarations.tools = json!([{"functionDeclarations": declarations.tools}]);
        }
        declarations
    }

    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem> {
        SOURCE.check(reply)?;
        let is_part = |part: &Value| field(part, &PART_KEYS).is_some();
        let candidate = match field(reply, &["candidates"]) {
            Some(candidates) => SOURCE.list(candidates, "`candidates`")?.first().unwrap_or(&Value::Null),
            None => reply,
        };
        let finish_reason = field(candidate, &["finishReason", "finish_reason"]).and_then(Value::as_str);
        if let Some(reason) = finish_reason.filter(|reason| FAILURES.contains(reason)) {
            let detail = field(candidate, &["finishMessage", "finish_message"]).and_then(Value::as_str);
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            return Err(reply::failure(&format!("it ended with `{reason}`{detail}").into()));
        }
        let content = field(candidate, &["content"]).unwrap_or(candidate);
        // A blocked prompt has no candidate, and a blocked candidate no content.
        let response_keys = [
            "candidates",
            "promptFeedback",
            "prompt_feedback",
            "usageMetadata",
            "usage_metadata",
            "finishReason",
            "finish_reason",
        ];
        let parts = match content {
            Value::Array(parts) if parts.is_empty() || parts.iter().any(is_part) => {
                SOURCE.list(content, "the parts")?
            }
            _ if is_part(content) => std::slice::from_ref(content),
            _ if content.get("parts").is_some()
                || content["role"] == "model"
                || field(reply, &response_keys).is_some() =>
            {
                SOURCE.list(&content["parts"], "`parts`")?
            }
            _ => return Err(SOURCE.unreadable("`candidates`, a content with `parts`, or its parts")),
        };
        let calls = parts.iter().filter_map(|part| {
            field(part, &["functionCall", "function_call"]).or(part.get("name").and(Some(part)))
        });
        let mut calls = read_calls(registry, calls);
        match finish_reason {
            // Gemini sends a call only once it is whole.
            None | Some("STOP" | "MAX_TOKENS" | "FINISH_REASON_UNSPECIFIED") => {}
            Some(reason) => calls.iter_mut().for_each(|call| call.arguments = reply::stopped(reason)),
        }
        Ok(calls)
    }

    fn results(&self, registry: &Registry, results: &[ToolResult]) -> Value {
        let parts = responses(registry, results, MEDIA)
            .into_iter()
            .map(|response| json!({"functionResponse": response}));
        json!({"role": "user", "parts": parts.collect::<Value>()})
    }

    fn results_for(&self, registry: &Registry, reply: &Value, results: &[ToolResult]) -> Value {
        let mut content = self.results(registry, results);
        let model =
            field(reply, &["modelVersion", "model_version"]).and_then(Value::as_str).unwrap_or_default();
        if (model.contains("gemini-1.") || model.contains("gemini-2."))
            && let Value::Array(parts) = &mut content["parts"]
        {
            let inner = parts
                .iter_mut()
                .filter_map(|part| part["functionResponse"].as_object_mut()?.shift_remove("parts"));
            let inner: Vec<_> = inner.collect();
            parts.extend(
                inner.into_iter().flat_map(|mut list| list.as_array_mut().map(std::mem::take)).flatten(),
            );
        }
        content
    }
}

/// Reads `functionCall` objects, and converts their arguments back to the form of each tool's own
/// schema.
pub(super) fn read_calls<'a>(registry: &Registry, calls: impl Iterator<Item = &'a Value>) -> Vec<ToolCall> {
    let aliases = Aliases::of_tools(registry, NAMES);
    let mut schemas = HashMap::new();
    let read = |call: &Value| {
        let is_piece = field(call, &["willContinue", "will_continue"]).is_some_and(|more| more == true)
            || field(call, &["partialArgs", "partial_args"]).is_some_and(|pieces| *pieces != json!([]));
        let arguments = if is_piece { &withheld("only a piece of it had arrived") } else { &call["args"] };
        let mut call = reply::call(&aliases, &call["id"], &call["name"], arguments);
        let schema = || GeminiSchema::new(registry.get(&call.name)?.definition().model_schema()).ok();
        if let Some(schema) = schemas.entry(call.name.clone()).or_insert_with(schema) {
            schema.restore(&mut call.arguments);
        }
        call
    };
    calls.map(read).collect()
}

/// A `functionResponse` for each result.
pub(super) fn responses(registry: &Registry, results: &[ToolResult], media: Media) -> Vec<Value> {
    let (aliases, mut room) = (Aliases::of_tools(registry, NAMES), Room::new(media));
    let respond = |result: &ToolResult| {
        let answer = Answer::new(result, &mut room);
        let parts = answer
            .media
            .iter()
            .map(|(kind, attachment)| json!({"inlineData": {"mimeType": kind, "data": attachment.base64()}}));
        object_without_none([
            ("id", (!result.id.is_empty()).then(|| result.id.as_str().into())),
            ("name", Some(aliases.to_provider(&result.name).into())),
            ("response", Some(response(&answer))),
            ("parts", (!answer.media.is_empty()).then(|| parts.collect())),
        ])
    };
    results.iter().map(respond).collect()
}

fn response(answer: &Answer) -> Value {
    let (output, error) = (answer.output, answer.error);
    let own = [
        ("status", Some(if error.is_some() { "error" } else { output.status() })),
        ("message", error.map(|error| error.message()).or(answer.message)),
        ("instruction", output.instruction.as_deref()),
        ("error", error.map(|error| error.kind().as_str())),
    ];
    let mut response: Map<_, _> =
        own.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?.into()))).collect();
    if !answer.described.is_empty() {
        response.insert("attachments".into(), answer.described.clone().into());
    }
    let fields = match answer.data.cloned() {
        Some(Value::Object(fields)) => fields,
        Some(data) => Map::from_iter([("data".to_owned(), data)]),
        None => Map::new(),
    };
    // Even where the result has no instruction, data must not pose as one.
    let (displaced, merged): (Vec<_>, Vec<_>) = fields
        .into_iter()
        .partition(|(key, _)| RESERVED_KEYS.contains(&key.as_str()) || response.contains_key(key));
    response.extend(merged);
    for (key, value) in displaced {
        insert_with_prefix(&mut response, "data_", key, value);
    }
    let mut response = Value::Object(response);
    rename_references(&mut response);
    response
}

/// Gemini reads a `$ref` key in a response as the name of an attachment, and fails the request.
fn rename_references(value: &mut Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                if let Some(target) = fields.shift_remove("$ref") {
                    insert_with_prefix(fields, "_", "ref".to_owned(), target);
                }
                pending.extend(fields.values_mut());
            }
            _ => {}
        }
    }
}

/// Inserts `value` under `key` with `prefix` before it, repeating the prefix until the key is unused.
fn insert_with_prefix(fields: &mut Map<String, Value>, prefix: &str, mut key: String, value: Value) {
    key.insert_str(0, prefix);
    while fields.contains_key(&key) {
        key.insert_str(0, prefix);
    }
    fields.insert(key, value);
}
