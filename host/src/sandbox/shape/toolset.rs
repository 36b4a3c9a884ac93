//! The `toolset` interface, which the SDKs export: any number of tools, with structured results.

use serde_json::{Map, Value};
use wasmtime::component::InstancePre;

use super::call::{Answer, MAX_RESULT_VALUES, check_output_size, too_many_values};
use super::definitions::{self, RawDefinition, Tools};
use super::link::{Linked, export};
use super::value_count;
use crate::sandbox::capability::bindings::exports::toolcrib::plugin::toolset as wit;
use crate::sandbox::guest::Guest;
use crate::sandbox::instance::Run;
use crate::tool::{Attachment, Error, ErrorKind, Output, Problem, json_text, text};

pub(super) const INTERFACE: &str = "toolcrib:plugin/toolset@0.1.0";
/// The maximum number of attachments in one result. The limit on size would not stop empty ones.
const MAX_ATTACHMENTS: usize = 64;

/// An output as a guest returns it, with its data and metadata still JSON text.
pub(super) type RawOutput = wit::Output;
pub(super) type RawAnswer = Result<RawOutput, RawOutput>;
type Returned = (RawAnswer,);

pub(super) async fn describe(run: &mut Run, code: &InstancePre<Guest>) -> Result<Tools, Problem> {
    let function = |name| export(code.component(), Some(INTERFACE), name);
    let raw = run.within_limits(code, async |store, instance| {
        // Checks the signature now, so that a wrong one fails the load and not every call.
        instance.get_typed_func::<(&str, &str), Returned>(&mut *store, function("execute")?)?;
        let list =
            instance.get_typed_func::<(), (Vec<RawDefinition>,)>(&mut *store, function("definitions")?)?;
        Ok(list.call_async(store, ()).await?.0)
    });
    definitions::parse(raw.await.map_err(definitions::not_given)?)
}

pub(super) async fn call(
    run: &mut Run,
    code: &Linked,
    name: &str,
    arguments: &str,
) -> Result<RawAnswer, Error> {
    let (answer,) = run
        .within_limits(&code.instance, async |store, instance| {
            instance
                .get_typed_func::<_, Returned>(&mut *store, code.functions[0])?
                .call_async(store, (name, arguments))
                .await
        })
        .await?;
    let (Ok(output) | Err(output)) = &answer;
    check_output_size(size(output), &run.policy().plugin.limits)?;
    Ok(answer)
}

pub(super) fn convert_answer(answer: RawAnswer) -> Result<Answer, Error> {
    Ok(match answer {
        Ok(output) => Ok(convert(output)?),
        Err(output) => Err(convert(output)?),
    })
}

pub(super) fn size(output: &wit::Output) -> usize {
    let of = |texts: &[&Option<String>]| texts.iter().copied().flatten().map(String::len).sum::<usize>();
    let attached = output
        .attachments
        .iter()
        .map(|file| file.mime_type.len() + file.bytes.len() + of(&[&file.uri, &file.metadata]));
    of(&[&output.message, &output.data, &output.metadata]) + attached.sum::<usize>()
}

/// The parts of an output that are JSON text.
pub(super) fn json_parts(output: &wit::Output) -> impl Iterator<Item = &str> + Clone {
    let of_attachments = output.attachments.iter().map(|file| &file.metadata);
    [&output.data, &output.metadata].into_iter().chain(of_attachments).flatten().map(String::as_str)
}

pub(super) fn check_values(output: &wit::Output) -> Result<(), Error> {
    if value_count::exceeds(json_parts(output), MAX_RESULT_VALUES) { Err(too_many_values()) } else { Ok(()) }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOutput, cause)
}

fn convert(output: wit::Output) -> Result<Output, Error> {
    check_attachments(output.attachments.iter().map(|file| file.mime_type.as_str()))?;
    let mut converted = Output { message: output.message, ..Output::default() };
    if output.metadata.is_some() {
        read_metadata(object("result's metadata", output.metadata)?, &mut converted)?;
    }
    converted.data = output.data.map(|json| parse_json("data", &json)).transpose()?;
    for file in output.attachments {
        converted.attachments.push(attachment(file)?);
    }
    Ok(converted)
}

/// Unknown keys are ignored, so that a plugin built for a later release still works.
fn read_metadata(mut metadata: Map<String, Value>, output: &mut Output) -> Result<(), Error> {
    let mut text = |key: &str| match metadata.get_mut(key).map(Value::take) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(other) => {
            Err(invalid(format_args!("its result's `{key}` is {}, not a string", text::type_of(&other))))
        }
    };
    output.status = text("status")?;
    output.instruction = text("instruction")?;
    output.audio_url = text("audio_url")?;
    output.client_event = metadata.get_mut("client_event").map(Value::take).filter(|event| !event.is_null());
    Ok(())
}

pub(super) fn check_attachments<'a>(
    mut media_types: impl ExactSizeIterator<Item = &'a str>,
) -> Result<(), Error> {
    if media_types.len() > MAX_ATTACHMENTS {
        return Err(Error::too_many("attachments", MAX_ATTACHMENTS));
    }
    // The media type is later put into data URLs and headers, so it must be safe in both.
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b',' || byte == b' ';
    match media_types.find(|it| !it.contains('/') || it.len() > 255 || !it.bytes().all(is_plain)) {
        Some(wrong) => Err(invalid(format_args!("`{}` is not a media type", text::one_line(wrong, 60)))),
        None => Ok(()),
    }
}

fn attachment(file: wit::Attachment) -> Result<Attachment, Error> {
    let metadata = object("attachment's metadata", file.metadata)?;
    Ok(Attachment { mime_type: file.mime_type, bytes: file.bytes, uri: file.uri, metadata })
}

pub(super) fn parse_json(what: &str, json: &str) -> Result<Value, Error> {
    json_text::parse_result(json)
        .map_err(|error| invalid(format_args!("its {what} is not valid JSON: {error}")))
}

fn object(what: &str, json: Option<String>) -> Result<Map<String, Value>, Error> {
    match json.map(|json| parse_json(what, &json)).transpose()? {
        None => Ok(Map::new()),
        Some(Value::Object(object)) => Ok(object),
        Some(other) => Err(invalid(format_args!("its {what} is {}, not an object", text::type_of(&other)))),
    }
}
