//! Converts a server's result to an output or an error. It is read as plain JSON, so that a content
//! block of an unknown type does not make the whole result unreadable.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value};

use super::keys;
use crate::admission::json;
use crate::tool::{Attachment, Context, Error, ErrorKind, Output, text};

/// The maximum number of content blocks, and of client events, in one result.
const MAX_PARTS: usize = 4096;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// The error kinds that are kept when a mounted toolcrib reports them. Any other becomes `ToolError`,
/// because only this host may decide, for example, that a tool is unknown or not allowed.
const FORWARDED_KINDS: [ErrorKind; 9] = [
    ErrorKind::InvalidArguments,
    ErrorKind::OutOfFuel,
    ErrorKind::Timeout,
    ErrorKind::OutOfMemory,
    ErrorKind::LimitExceeded,
    ErrorKind::InvalidOutput,
    ErrorKind::Trap,
    ErrorKind::Busy,
    ErrorKind::Unavailable,
];

/// `tool` is the tool's name on the server.
pub fn read(mut result: Value, tool: &str, max_output: usize, context: &Context) -> Result<Output, Error> {
    if !result.is_object() {
        return Err(invalid("is not an object"));
    }
    if result["resultType"].as_str().is_some_and(|kind| kind != "complete") {
        return Err(Error::tool(
            "the server asked for more input or started a task, and toolcrib supports neither",
        ));
    }
    let mut meta = take(&mut result, "_meta");
    let data = [take(&mut result, "structuredContent"), take(&mut meta, keys::DATA)];
    let mut output = Output {
        data: data.into_iter().find(|data| !data.is_null()),
        status: take_text(&mut meta, keys::STATUS),
        instruction: take_text(&mut meta, keys::INSTRUCTION),
        audio_url: take_text(&mut meta, keys::AUDIO_URL),
        ..Output::default()
    };
    let mut texts = Vec::new();
    for mut block in list(take(&mut result, "content"), "content blocks")? {
        match take_text(&mut block, "type").as_deref() {
            Some("text") if block["_meta"][keys::REPEATS].is_string() => {}
            Some("text") => texts
                .push(take_text(&mut block, "text").ok_or_else(|| invalid("has a text block with no text"))?),
            Some(kind @ ("image" | "audio" | "resource" | "resource_link")) => {
                output.attachments.push(attachment(kind, block)?)
            }
            kind => texts.push(format!(
                "[content of type `{}` left out]",
                text::one_line(kind.unwrap_or_default(), 40)
            )),
        }
    }
    let is_error = result["isError"] == true;
    // Servers repeat their data as text, and a model need not read it twice.
    if let Some(data) = &output.data {
        // A text that is far larger cannot be the same, and parsing it could take gigabytes.
        let largest = 8 * json::size(data, usize::MAX);
        let is_same = |text: &str| {
            json::parsed_size(text.as_bytes()) <= largest
                && serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *data)
        };
        texts.retain(|text| !is_same(text));
    }
    output.message = (!texts.is_empty()).then(|| texts.join("\n"));
    let events = list(take(&mut meta, keys::EVENTS), "client events")?;
    if size(&output) + events.iter().map(|event| event.to_string().len()).sum::<usize>() > max_output {
        return Err(Error::too_large("the output", max_output));
    }
    for event in events.into_iter().filter(Value::is_object) {
        context.emit(event);
    }
    if !is_error {
        return Ok(output);
    }

    let reported_kind = meta[keys::ERROR]["kind"].as_str();
    let kind = FORWARDED_KINDS
        .into_iter()
        .find(|kind| Some(kind.as_str()) == reported_kind)
        .unwrap_or(ErrorKind::ToolError);
    let message = output.message.take().unwrap_or_else(|| "failed without a message".to_owned());
    // A mounted toolcrib prefixes the message with its name for the tool. Remove that, because this
    // host's registry adds its own.
    let cause =
        message.strip_prefix(&format!("{tool}: ")).filter(|_| reported_kind.is_some()).unwrap_or(&message);
    let mut error = Error::new(kind, cause);
    *error.output_mut() = output;
    Err(error)
}

fn attachment(kind: &str, mut block: Value) -> Result<Attachment, Error> {
    let mut metadata = match take(&mut take(&mut block, "_meta"), keys::ATTACHMENT) {
        Value::Object(metadata) => metadata,
        _ => Map::new(),
    };
    let mut body = if kind == "resource" { take(&mut block, "resource") } else { block };
    for key in ["name", "title", "description"] {
        metadata.extend(take_text(&mut body, key).map(|text| (key.to_owned(), text.into())));
    }
    let encoded = take_text(&mut body, "data").or_else(|| take_text(&mut body, "blob"));
    let (bytes, default_type) = match (encoded, take_text(&mut body, "text")) {
        (Some(mut encoded), _) => {
            encoded.retain(|c| !c.is_ascii_whitespace());
            (
                BASE64.decode(encoded).map_err(|_| invalid("has content that is not Base64"))?,
                "application/octet-stream",
            )
        }
        (None, Some(text)) => (text.into_bytes(), "text/plain"),
        (None, None) if kind == "resource_link" => (Vec::new(), "application/octet-stream"),
        (None, None) => return Err(invalid(&format!("has a block of type `{kind}` with no content"))),
    };
    let mime_type = take_text(&mut body, "mimeType").unwrap_or_else(|| default_type.to_owned());
    Ok(Attachment { mime_type, bytes, uri: take_text(&mut body, "uri"), metadata })
}

fn size(output: &Output) -> usize {
    let texts = [&output.message, &output.status, &output.instruction, &output.audio_url];
    let attachment_size = |attachment: &Attachment| {
        let metadata = serde_json::to_vec(&attachment.metadata).map_or(0, |json| json.len());
        attachment.bytes.len()
            + attachment.mime_type.len()
            + attachment.uri.as_ref().map_or(0, String::len)
            + metadata
    };
    texts.into_iter().flatten().map(String::len).sum::<usize>()
        + output.data.as_ref().map_or(0, |data| data.to_string().len())
        + output.attachments.iter().map(attachment_size).sum::<usize>()
}

fn list(value: Value, what: &str) -> Result<Vec<Value>, Error> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) if items.len() <= MAX_PARTS => Ok(items),
        Value::Array(_) => Err(Error::new(
            ErrorKind::LimitExceeded,
            format_args!("the output has more than {MAX_PARTS} {what}"),
        )),
        _ => Err(invalid(&format!("has {what} that are not in a list"))),
    }
}

/// Moves the value of `key` out of `object`. Returns null if there is no such key, or it is not an object.
pub fn take(object: &mut Value, key: &str) -> Value {
    object.get_mut(key).map(Value::take).unwrap_or_default()
}

pub fn take_text(object: &mut Value, key: &str) -> Option<String> {
    if let Value::String(text) = take(object, key) { Some(text) } else { None }
}

fn invalid(cause: &str) -> Error {
    Error::new(ErrorKind::InvalidOutput, format_args!("the server's result {cause}"))
}
