//! The `toolset` interface, which the SDKs export.

use serde_json::{Map, Value};
use wasmtime::component::InstancePre;

use super::{Answer, MAX_RESULT_VALUES, check_output_size, export, has_more_values, too_many_values};
use crate::sandbox::capability::bindings::exports::toolcrib::plugin::toolset as wit;
use crate::sandbox::code::Loaded;
use crate::sandbox::instance::{Guest, Run};
use crate::tool::{Attachment, Error, ErrorKind, Output, text};

pub(super) const INTERFACE: &str = "toolcrib:plugin/toolset@0.1.0";
/// Most attachments in one result. Empty ones would count nothing against its size.
const MAX_ATTACHMENTS: usize = 64;

pub(super) type Described = wit::Definition;
type Returned = (Result<wit::Output, wit::Output>,);

pub(super) async fn describe(run: &mut Run, code: &InstancePre<Guest>) -> Result<Vec<Described>, Error> {
    let function = |name| export(code.component(), Some(INTERFACE), name);
    run.within_limits(code, async |store, instance| {
        instance.get_typed_func::<(&str, &str), Returned>(&mut *store, function("execute")?)?;
        let definitions =
            instance.get_typed_func::<(), (Vec<Described>,)>(&mut *store, function("definitions")?)?;
        Ok(definitions.call_async(store, ()).await?.0)
    })
    .await
}

pub(super) async fn execute(
    run: &mut Run,
    code: &Loaded,
    name: &str,
    arguments: &str,
) -> Result<Answer, Error> {
    let (answer,) = run
        .within_limits(&code.instance, async |store, instance| {
            instance
                .get_typed_func::<_, Returned>(&mut *store, code.functions[0])?
                .call_async(store, (name, arguments))
                .await
        })
        .await?;
    let (Ok(output) | Err(output)) = &answer;
    check_output_size(size(output), run)?;
    Ok(match answer {
        Ok(output) => Ok(convert(output)?),
        Err(output) => Err(convert(output)?),
    })
}

fn size(output: &wit::Output) -> usize {
    let of = |texts: &[&Option<String>]| texts.iter().copied().flatten().map(String::len).sum::<usize>();
    let attached = output
        .attachments
        .iter()
        .map(|file| file.mime_type.len() + file.bytes.len() + of(&[&file.uri, &file.metadata]));
    of(&[&output.message, &output.data, &output.metadata]) + attached.sum::<usize>()
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOutput, cause)
}

fn convert(output: wit::Output) -> Result<Output, Error> {
    if output.attachments.len() > MAX_ATTACHMENTS {
        return Err(Error::new(
            ErrorKind::LimitExceeded,
            format_args!("exceeded the limit of {MAX_ATTACHMENTS} attachments"),
        ));
    }
    let of_attachments = output.attachments.iter().map(|file| &file.metadata);
    if has_more_values(
        [&output.data, &output.metadata].into_iter().chain(of_attachments).flatten().map(String::as_str),
        MAX_RESULT_VALUES,
    ) {
        return Err(too_many_values());
    }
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

/// Keys that this release does not know are for a later one.
fn read_metadata(mut metadata: Map<String, Value>, output: &mut Output) -> Result<(), Error> {
    let mut text = |key: &str| match metadata.get_mut(key).map(Value::take) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(other) => {
            Err(invalid(format_args!("its result's `{key}` is {}, not a string", text::type_of(&other))))
        }
    };
    (output.status, output.instruction, output.audio_url) =
        (text("status")?, text("instruction")?, text("audio_url")?);
    output.client_event = metadata.get_mut("client_event").map(Value::take).filter(|event| !event.is_null());
    Ok(())
}

fn attachment(file: wit::Attachment) -> Result<Attachment, Error> {
    // The type goes into data URLs and headers.
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b',' || byte == b' ';
    if !file.mime_type.contains('/') || file.mime_type.len() > 255 || !file.mime_type.bytes().all(is_plain) {
        return Err(invalid(format_args!("`{}` is not a media type", text::one_line(&file.mime_type, 60))));
    }
    let metadata = object("attachment's metadata", file.metadata)?;
    Ok(Attachment { mime_type: file.mime_type, bytes: file.bytes, uri: file.uri, metadata })
}

fn parse_json(what: &str, json: &str) -> Result<Value, Error> {
    serde_json::from_str(json).map_err(|error| invalid(format_args!("its {what} is not valid JSON: {error}")))
}

fn object(what: &str, json: Option<String>) -> Result<Map<String, Value>, Error> {
    match json.map(|json| parse_json(what, &json)).transpose()? {
        None => Ok(Map::new()),
        Some(Value::Object(object)) => Ok(object),
        Some(other) => Err(invalid(format_args!("its {what} is {}, not an object", text::type_of(&other)))),
    }
}
