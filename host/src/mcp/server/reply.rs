//! Converts a call's output or error to an MCP result.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{
    AudioContent, CallToolResult, ContentBlock, EmbeddedResource, ImageContent, MetaObject, ProtocolVersion,
    Resource, ResourceContents, ResultType, TextContent,
};
use serde_json::{Value, json};

use super::as_sent;
use crate::mcp_json::keys;
use crate::tool::{Attachment, Error, Output};

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub fn reply(outcome: Result<Output, Error>, version: &ProtocolVersion) -> CallToolResult {
    let is_error = outcome.is_err();
    let mut meta = MetaObject::new();
    let mut full_message = None;
    let output = outcome.unwrap_or_else(|mut error| {
        meta.insert(keys::ERROR.into(), json!({"kind": error.kind().as_str()}));
        full_message = Some(error.message().to_owned());
        Output { message: Some(error.reason().to_owned()), ..std::mem::take(error.output_mut()) }
    });
    let sent_content = output.as_sent().and_then(|sent| {
        as_sent::add_meta(sent, &mut meta);
        as_sent::content(sent, version)
    });

    let mut result = CallToolResult::default();
    result.result_type = (!version.has_initialize()).then_some(ResultType::COMPLETE);
    result.is_error = Some(is_error);
    let content = &mut result.content;
    content.extend(
        full_message.or(output.message).filter(|message| !message.is_empty()).map(ContentBlock::text),
    );
    if let Some(data) = output.data {
        // Many clients show a model only the text.
        content.push(ContentBlock::text(data.to_string()));
        // Clients validate structured content against the output schema even for a failure, and
        // revisions before 2026-07-28 accept only an object there. A server answers for its own.
        if (!is_error || sent_content.is_some()) && (data.is_object() || !version.has_initialize()) {
            result.structured_content = Some(data);
        } else {
            meta.insert(keys::DATA.into(), data);
        }
    }
    for (index, attachment) in output.attachments.into_iter().enumerate() {
        content.push(attachment_block(attachment, index, version));
    }
    let status = output.status.filter(|status| status != "success" && !is_error);
    // Some model providers reject a result with no content.
    if status.is_some() || content.is_empty() {
        content
            .push(meta_as_text(keys::STATUS, format!("Status: {}", status.as_deref().unwrap_or("success"))));
    }
    if let Some(instruction) = &output.instruction {
        content.push(meta_as_text(keys::INSTRUCTION, format!("Instruction: {instruction}")));
    }
    if let Some(sent) = sent_content {
        *content = sent;
    }

    let extras = [
        (keys::STATUS, status.map(Value::from)),
        (keys::INSTRUCTION, output.instruction.map(Value::from)),
        (keys::AUDIO_URL, output.audio_url.map(Value::from)),
        (keys::USAGE, output.usage.map(|usage| usage.to_json())),
        (keys::SKIP_CONTEXT_CHUNK, output.skip_context_chunk.then_some(true.into())),
        (keys::PERSIST_CONTEXT, output.persist_context.then_some(true.into())),
    ];
    meta.0.extend(extras.into_iter().filter_map(|(key, value)| value.map(|value| (key.to_owned(), value))));
    result.meta = (!meta.is_empty()).then_some(meta);
    result
}

/// A text block that shows the model what the result's `_meta` has under `key`.
fn meta_as_text(key: &str, text: String) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text).with_meta(meta_of(keys::REPEATS, key.into())))
}

fn meta_of(key: &str, value: Value) -> MetaObject {
    MetaObject([(key.to_owned(), value)].into_iter().collect())
}

fn attachment_block(attachment: Attachment, index: usize, version: &ProtocolVersion) -> ContentBlock {
    let mime_type = attachment.mime_type.clone();
    let kind = mime_type.to_ascii_lowercase();
    let name = attachment.name().map_or_else(|| (index + 1).to_string(), str::to_owned);
    let has_metadata = !attachment.metadata.is_empty();
    let meta = has_metadata.then(|| meta_of(keys::ATTACHMENT, attachment.metadata.clone().into()));
    // A client rejects the whole result if it cannot parse a URI.
    let uri = attachment.uri.clone().filter(|uri| url::Url::parse(uri).is_ok());

    if let Some(given) = attachment.uri.as_ref().filter(|_| attachment.bytes.is_empty()) {
        let Some(uri) = uri.filter(|_| *version >= ProtocolVersion::V_2025_06_18) else {
            return ContentBlock::text(given);
        };
        let mut link = Resource::new(uri, name);
        link.description = attachment.metadata.get("description").and_then(Value::as_str).map(str::to_owned);
        link.mime_type = Some(mime_type);
        link.meta = meta;
        return ContentBlock::ResourceLink(link);
    }
    if kind.starts_with("image/") {
        let mut image = ImageContent::new(attachment.base64(), mime_type);
        image.meta = meta;
        return ContentBlock::Image(image);
    }
    if kind.starts_with("audio/") && *version >= ProtocolVersion::V_2025_03_26 {
        let mut audio = AudioContent::new(attachment.base64(), mime_type);
        audio.meta = meta;
        return ContentBlock::Audio(audio);
    }
    let uri =
        uri.unwrap_or_else(|| format!("attachment:///{}", utf8_percent_encode(&name, ESCAPED_IN_NAMES)));
    let is_text = kind.starts_with("text/") || ["json", "xml", "yaml"].iter().any(|end| kind.ends_with(end));
    let contents = match str::from_utf8(&attachment.bytes) {
        Ok(text) if is_text => ResourceContents::text(text, uri),
        _ => ResourceContents::blob(attachment.base64(), uri),
    };
    let mut embedded = EmbeddedResource::new(contents.with_mime_type(mime_type));
    embedded.meta = meta;
    ContentBlock::Resource(embedded)
}
