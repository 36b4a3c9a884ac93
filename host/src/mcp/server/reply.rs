//! Converts a call's output or error to an MCP result.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{
    AudioContent, CallToolResult, ContentBlock, EmbeddedResource, ImageContent, MetaObject, ProtocolVersion,
    Resource, ResourceContents, ResultType, TextContent,
};
use serde_json::{Value, json};

use super::as_sent;
use crate::mcp_json::keys;
use crate::mcp_json::repeated::repeated;
use crate::tool::{Attachment, Error, ErrorKind, Output};

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// What decides the form of a result, besides the outcome.
pub struct Reader {
    pub version: ProtocolVersion,
    /// Whether the tool was listed with an output schema, against which the client then checks its data.
    pub has_output_schema: bool,
}

pub fn reply(
    outcome: Result<Output, Error>,
    Reader { version, has_output_schema }: &Reader,
) -> CallToolResult {
    let mut kind = outcome.as_ref().err().map(Error::kind);
    let retry_after = outcome.as_ref().err().and_then(Error::retry_after);
    let mut full_message = None;
    let output = outcome.unwrap_or_else(|mut error| {
        full_message = Some(error.message().to_owned());
        Output { message: Some(error.reason().to_owned()), ..std::mem::take(error.output_mut()) }
    });
    // The protocol forbids a success that strays from the schema, and clients throw all of one away.
    let mismatch = output.as_sent.mismatch().filter(|_| *has_output_schema).map(|mismatch| {
        kind = Some(ErrorKind::InvalidOutput);
        format!("The call succeeded, so do not repeat it. It is marked as an error only because {mismatch}")
    });
    let (is_error, mut meta) = (kind.is_some(), MetaObject::new());
    if let Some(kind) = kind {
        let mut error = json!({"kind": kind.as_str()});
        if let Some(wait) = retry_after {
            error["retry_after"] = wait.as_secs().into();
        }
        meta.insert(keys::ERROR.into(), error);
    }
    let sent = output.as_sent().inspect(|sent| as_sent::add_meta(sent, &mut meta));
    let sent_content = sent.and_then(|sent| as_sent::content(sent, version));
    let is_as_chosen = sent.is_some_and(|sent| sent[keys::HAD_ADDED_KEYS].is_null());
    let needs_data_block = sent_content.is_none()
        && (sent.is_none() || repeated(output.message.as_deref(), &output, true).is_none());
    let status = output.status.filter(|status| status != "success" && !is_error);
    let message = full_message.or(output.message).filter(|message| !message.is_empty());

    let mut result = CallToolResult::default();
    result.result_type = (!version.has_initialize()).then_some(ResultType::COMPLETE);
    result.is_error = Some(is_error);
    let content = &mut result.content;
    if let Some(mut data) = output.data {
        // Many clients show a model only the text.
        if needs_data_block {
            content.push(ContentBlock::text(data.to_string()));
        }
        // Others show it only the structured content. That of a server stays as the server chose.
        if let Some(fields) =
            data.as_object_mut().filter(|_| !is_as_chosen && !is_error && !has_output_schema)
        {
            for (key, text) in
                [(keys::MESSAGE, &message), (keys::STATUS, &status), (keys::INSTRUCTION, &output.instruction)]
            {
                if let Some(text) = text {
                    fields.entry(key).or_insert_with(|| text.as_str().into());
                }
            }
        }
        // Clients validate structured content against the output schema even for a failure, and
        // revisions before 2026-07-28 accept only an object there.
        let may_be_structured = !is_error || (sent_content.is_some() && !has_output_schema);
        if may_be_structured && (data.is_object() || !version.has_initialize()) {
            result.structured_content = Some(data);
        } else {
            meta.insert(keys::DATA.into(), data);
        }
    }
    content.splice(..0, message.map(ContentBlock::text));
    for (index, attachment) in output.attachments.into_iter().enumerate() {
        content.push(attachment_block(attachment, index, version));
    }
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
    content.extend(mismatch.map(ContentBlock::text));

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
    let contents = match str::from_utf8(&attachment.bytes) {
        Ok(text) if attachment.is_text() => ResourceContents::text(text, uri),
        _ => ResourceContents::blob(attachment.base64(), uri),
    };
    let mut embedded = EmbeddedResource::new(contents.with_mime_type(mime_type));
    embedded.meta = meta;
    ContentBlock::Resource(embedded)
}
