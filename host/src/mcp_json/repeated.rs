//! Finds out whether a result says the same thing twice. MCP's SDKs wrap a tool's return value in an object
//! for `structuredContent`, and also send it as content blocks.

use std::borrow::Cow;

use serde_json::Value;

use crate::admission::{LIGHT, json};
use crate::tool::Output;
use crate::tool::json_text::mend_result;

/// The keys under which the Python SDK and the reference servers wrap a value.
const WRAPPERS: [&str; 2] = ["result", "content"];

/// The part of an output that a model need not read, because the rest has all of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeated {
    Message,
    Data,
}

/// `message` is the output's, or its error's.
pub fn repeated(message: Option<&str>, output: &Output, is_from_server: bool) -> Option<Repeated> {
    let (data, text) = (output.data.as_ref()?, message.unwrap_or_default());
    let wrapped = WRAPPERS.iter().find_map(|key| data.get(key));
    let value = match (data, wrapped) {
        (Value::Object(fields), Some(value)) if fields.len() == 1 => value,
        (Value::Object(fields), _) => {
            return (is_from_server && !text.is_empty() && fields.values().any(|field| field == text))
                .then_some(Repeated::Message);
        }
        (Value::String(_), _) => data,
        _ => return None,
    };
    match value {
        Value::String(same) if Some(same.as_str()) == message => Some(Repeated::Data),
        Value::Array(blocks) if are_blocks_of(blocks, text, output) => Some(Repeated::Data),
        _ if message.is_none() => None,
        Value::Array(items) if is_written_as(items, text) => Some(Repeated::Message),
        value => is_written_as(std::slice::from_ref(value), text).then_some(Repeated::Message),
    }
}

/// Whether `blocks` are the content blocks from which the text and the attachments were read.
fn are_blocks_of(blocks: &[Value], text: &str, output: &Output) -> bool {
    let texts = Vec::from_iter(
        blocks.iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()),
    );
    let is_attachment = |block: &&Value| {
        matches!(block["type"].as_str(), Some("image" | "audio" | "blob" | "resource" | "resource_link"))
    };
    let attachments = blocks.iter().filter(is_attachment).count();
    !blocks.is_empty()
        && texts.len() + attachments == blocks.len()
        && attachments == output.attachments.len()
        && texts.join("\n") == text
}

/// Whether `text` is `values` on lines of their own: a string as it is, and anything else as JSON.
pub fn is_written_as(values: &[Value], text: &str) -> bool {
    // A text that is far larger cannot be the same, and parsing it could take gigabytes. Measuring stops
    // once that is ruled out, since a result may have thousands of texts.
    let least = json::parsed_size(text.as_bytes()) / 8;
    let sizes = values.iter().map(|value| size_of::<Value>() + json::size(value, least));
    if least > LIGHT && sizes.sum::<usize>() < least {
        return false;
    }
    let after = |rest: &str, value: &Value| -> Option<usize> {
        if let Some(same) = value.as_str().filter(|same| rest.starts_with(same)) {
            return Some(same.len());
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        (stream.next()?.ok()? == *value).then(|| stream.byte_offset())
    };
    let matches = |mut rest: &str| {
        for value in values {
            let Some(length) = after(rest, value) else { return false };
            rest = rest[length..].strip_prefix('\n').unwrap_or(&rest[length..]);
        }
        rest.trim().is_empty()
    };
    matches(text) || matches!(mend_result(text), Cow::Owned(mended) if matches(&mended))
}
