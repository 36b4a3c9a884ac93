//! Converts a server's result to an output or an error. It is read as plain JSON, so that a content
//! block of an unknown type does not make the whole result unreadable.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value, json};

use super::keys;
use super::repeated::{is_written_as, repeated};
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

/// Where a result comes from, which decides how it is served again.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A plugin that was built from a server stands in for that server, and answers exactly as it does.
    Plugin,
    Mount,
}

/// `tool` is the tool's name on the server. The output, or the error's, keeps the result as it was sent.
pub fn read(
    mut sent: Value,
    origin: Origin,
    tool: &str,
    max_output: usize,
    context: &Context,
) -> Result<Output, Error> {
    let Some(fields) = sent.as_object_mut() else { return Err(invalid("is not an object")) };
    if fields.get("resultType").and_then(Value::as_str).is_some_and(|kind| kind != "complete") {
        return Err(Error::tool(
            "the server asked for more input or started a task, and toolcrib supports neither",
        ));
    }
    let is_error = fields.get("isError").is_some_and(|flag| flag == true || flag == "true");
    let structured = fields.remove("structuredContent").or_else(|| bare_value(fields));
    write_out_blocks(fields.entry("content").or_insert(Value::Null));

    let mut meta = sent["_meta"].clone();
    let mut output = Output {
        data: structured.or_else(|| meta.get_mut(keys::DATA).map(Value::take)),
        status: take_text(&mut meta, keys::STATUS),
        instruction: take_text(&mut meta, keys::INSTRUCTION),
        audio_url: take_text(&mut meta, keys::AUDIO_URL),
        ..Output::default()
    };
    let mut texts = read_blocks(&mut sent["content"], &mut output.attachments)?;
    let mut shows_data = false;
    if let Some(data) = &mut output.data {
        if remove_added_keys(data, &texts, &output.status, &output.instruction) {
            sent[keys::HAD_ADDED_KEYS] = true.into();
        }
        // Servers repeat their data as text, and a model need not read it twice.
        let count = texts.len();
        texts.retain(|text| data == text.as_str() || !is_written_as(std::slice::from_ref(data), text));
        shows_data = texts.len() < count;
    }
    output.message = (!texts.is_empty()).then(|| texts.join("\n"));
    let events = list(take(&mut meta, keys::EVENTS), "client events")?;
    if size(&output) + events.iter().map(|event| event.to_string().len()).sum::<usize>() > max_output {
        return Err(Error::too_large("the output", max_output));
    }
    for event in events.into_iter().filter(Value::is_object) {
        context.emit(event);
    }
    if origin == Origin::Mount {
        complete_content(&mut sent["content"], &output, shows_data, is_error);
    }
    if !is_error {
        output.keep_as_sent(sent);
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
    // The cause stands in for the message when the output is served again.
    output.message = Some(cause.to_owned());
    output.keep_as_sent(sent);
    let mut error = Error::new(kind, output.message.take().unwrap_or_default());
    *error.output_mut() = output;
    Err(error)
}

/// Some servers send one block without its list, a text without its block, or an image as a data URL.
fn write_out_blocks(content: &mut Value) {
    if content.is_string() || content["type"].is_string() {
        *content = vec![content.take()].into();
    }
    for block in content.as_array_mut().into_iter().flatten() {
        if block.is_string() {
            *block = json!({"type": "text", "text": block.take()});
        } else if let Some(Value::String(data)) = block.get_mut("data")
            && data.starts_with("data:")
            && let Some(end) = data.find(";base64,")
        {
            data.replace_range(..end + ";base64,".len(), "");
        }
    }
}

/// Returns the texts. A block that cannot be read becomes a note, in `content` too, unless no block can be.
fn read_blocks(content: &mut Value, attachments: &mut Vec<Attachment>) -> Result<Vec<String>, Error> {
    let (blocks, mut texts) = (list(content.clone(), "content blocks")?, Vec::new());
    let mut others = blocks.len();
    for (index, mut block) in blocks.into_iter().enumerate() {
        let read = match take_text(&mut block, "type").as_deref() {
            Some("text") if block["_meta"][keys::REPEATS].is_string() => continue,
            Some("text") => take_text(&mut block, "text")
                .map(|text| texts.push(text))
                .ok_or_else(|| invalid("has a text block with no text")),
            Some(kind @ ("image" | "audio" | "resource" | "resource_link")) => {
                attachment(kind, block).map(|attachment| attachments.push(attachment))
            }
            kind => {
                texts.push(format!(
                    "[content of type `{}` left out]",
                    text::one_line(kind.unwrap_or_default(), 40)
                ));
                continue;
            }
        };
        if let Err(error) = read {
            others -= 1;
            if others == 0 {
                return Err(error);
            }
            let note = format!("[content left out: {error}]");
            content[index] = json!({"type": "text", "text": note});
            texts.push(note);
        }
    }
    Ok(texts)
}

/// The result of a server that puts its value under the first revision's `toolResult`, or sends it bare.
fn bare_value(result: &mut Map<String, Value>) -> Option<Value> {
    let is_own = |key: &str| !["content", "isError", "resultType", "_meta"].contains(&key);
    if !result.get("content").is_none_or(Value::is_null) || !result.keys().any(|key| is_own(key)) {
        return None;
    }
    let own =
        result.iter_mut().filter(|(key, _)| is_own(key)).map(|(key, value)| (key.clone(), value.take()));
    let mut value: Map<_, _> = own.collect();
    Some(value.remove("toolResult").unwrap_or_else(|| value.into()))
}

/// Removes what another toolcrib added to its data, for clients that show a model nothing else. Returns
/// whether there was any.
fn remove_added_keys(
    data: &mut Value,
    texts: &[String],
    status: &Option<String>,
    instruction: &Option<String>,
) -> bool {
    let Value::Object(fields) = data else { return false };
    let count = fields.len();
    let added = [
        (keys::MESSAGE, texts.first()),
        (keys::STATUS, status.as_ref()),
        (keys::INSTRUCTION, instruction.as_ref()),
    ];
    for (key, text) in added {
        if fields.get(key).zip(text).is_some_and(|(field, text)| field == text) {
            fields.shift_remove(key);
        }
    }
    fields.len() < count
}

/// Makes a mounted server's content say all that `output` does. Null content is written anew when it is served.
fn complete_content(content: &mut Value, output: &Output, shows_data: bool, is_error: bool) {
    let Value::Array(blocks) = content else { return };
    let is_plain_text = |block: &Value| block["type"] == "text" && block["annotations"].is_null();
    // An error's text then gets the tool's name, as any other error's does.
    if blocks.is_empty() || (is_error && blocks.len() == 1 && is_plain_text(&blocks[0])) {
        *content = Value::Null;
    } else if let Some(data) = output.data.as_ref().filter(|data| !shows_data && !data.is_null())
        && repeated(output.message.as_deref(), output, true).is_none()
    {
        blocks.push(json!({"type": "text", "text": data.to_string()}));
    }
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
