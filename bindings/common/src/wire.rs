//! The library's types as JSON, and back. Results and tools have the keys that the command prints.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use toolcrib::{
    AnyTool, Approval, Attachment, Call, Context, Error, ErrorKind, Need, Output, Plugin, Problem, User,
};

use crate::job::Message;

const ERROR_KINDS: [ErrorKind; 13] = [
    ErrorKind::UnknownTool,
    ErrorKind::NotAllowed,
    ErrorKind::InvalidArguments,
    ErrorKind::ToolError,
    ErrorKind::OutOfFuel,
    ErrorKind::Timeout,
    ErrorKind::OutOfMemory,
    ErrorKind::LimitExceeded,
    ErrorKind::InvalidOutput,
    ErrorKind::Trap,
    ErrorKind::Cancelled,
    ErrorKind::Busy,
    ErrorKind::Unavailable,
];

/// Reads a request. The error names the key at fault.
pub fn read<T: DeserializeOwned>(request: &Value) -> Result<T, Message> {
    // Tracking the path allocates, so it is left until there is an error to explain.
    T::deserialize(request).or_else(|_| serde_path_to_error::deserialize(request)).map_err(Message::invalid)
}

pub fn problem(problem: &Problem) -> Value {
    let kind = format!("{:?}", problem.kind()).to_ascii_lowercase();
    json!({"kind": kind, "message": problem.to_string(), "help": problem.help().map(toolcrib::text::printable)})
}

pub fn tool(tool: &AnyTool) -> Value {
    let definition = tool.definition();
    json!({
        "name": definition.name,
        "description": definition.description,
        "schema": definition.model_schema(),
        "traits": definition.traits,
        "provider": tool.provider(),
        "sandboxed": tool.is_sandboxed(),
    })
}

pub fn plugin(plugin: &Plugin) -> Value {
    let unmet = plugin.unmet_needs();
    json!({
        "id": plugin.id(),
        "sha256": plugin.sha256(),
        "tools": plugin.tools().iter().map(AnyTool::name).collect::<Value>(),
        "unmet_needs": (!unmet.is_empty()).then(|| Need::section(plugin.id(), &unmet)),
    })
}

pub fn context(context: &Context) -> Value {
    json!({
        "id": context.call_id(),
        "user": context.user().map(User::id),
        "session": context.session(),
        "turn": context.turn(),
        "metadata": context.metadata(),
    })
}

/// A user as the embedder gives one: an id, or an object.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct GivenUser(pub User);

impl TryFrom<Value> for GivenUser {
    type Error = String;

    fn try_from(given: Value) -> Result<GivenUser, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a user's id as a string, or a user")]
        struct Parts {
            id: String,
            roles: Option<Vec<String>>,
            claims: Option<Map<String, Value>>,
            // Not strings yet, because serde's error would quote a value of another type.
            secrets: Option<Value>,
        }

        let parts = if given.is_string() { json!({"id": given}) } else { given };
        let Parts { id, roles, claims, secrets } =
            serde_path_to_error::deserialize(parts).map_err(|error| error.to_string())?;
        let secrets = secrets.map(serde_json::from_value::<BTreeMap<String, Option<String>>>).transpose();
        let secrets = secrets.map_err(|_| "secrets: expected names with strings")?.into_iter().flatten();
        let user = User::new(id).with_roles(roles.unwrap_or_default());
        let user =
            claims.into_iter().flatten().fold(user, |user, (name, value)| user.with_claim(name, value));
        let secrets = secrets.filter_map(|(name, value)| Some((name, value?)));
        Ok(GivenUser(secrets.fold(user, |user, (name, value)| user.with_secret(name, value))))
    }
}

pub fn call(call: &Call) -> Value {
    let mut object = context(&call.context);
    object["tool"] = tool(&call.tool);
    object["arguments"] = call.arguments.clone();
    object["approval"] = call.approval.as_ref().map(Approval::as_str).into();
    object["parent_id"] = call.context.parent_id().into();
    object["elapsed"] = call.elapsed().as_secs_f64().into();
    object
}

/// A failure has the key `error`.
pub fn outcome(outcome: Result<Output, Error>) -> Value {
    let mut output = match outcome {
        Ok(output) => output,
        Err(error) => return error.to_json(),
    };
    // Taken out first, so that it is moved and not copied.
    let data = output.data.take();
    let mut object = output.to_json();
    let cached = output.cached.then_some(true.into());
    for (key, value) in [("data", data), ("client_event", output.client_event), ("cached", cached)] {
        if let Some(value) = value {
            object[key] = value;
        }
    }
    object
}

/// What [`outcome`] writes, as a function returns it or the embedder passes it back.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    error: Option<Failure>,
    status: Option<String>,
    message: Option<String>,
    #[serde(deserialize_with = "even_if_null")]
    data: Option<Value>,
    instruction: Option<String>,
    client_event: Option<Value>,
    audio_url: Option<String>,
    attachments: Vec<EncodedAttachment>,
}

#[derive(Deserialize)]
struct Failure {
    kind: String,
    message: String,
}

#[derive(Deserialize)]
struct EncodedAttachment {
    mime_type: String,
    #[serde(deserialize_with = "from_base64")]
    data: Vec<u8>,
    uri: Option<String>,
    metadata: Option<Map<String, Value>>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
}

impl From<Outcome> for Result<Output, Error> {
    fn from(parts: Outcome) -> Result<Output, Error> {
        let mut output = Output::default();
        (output.message, output.data, output.instruction) = (parts.message, parts.data, parts.instruction);
        (output.client_event, output.audio_url) = (parts.client_event, parts.audio_url);
        output.data.iter_mut().for_each(quote_long_numbers);
        for EncodedAttachment { mime_type, data, uri, metadata } in parts.attachments {
            let mut attachment = Attachment::new(mime_type, data);
            (attachment.uri, attachment.metadata) = (uri, metadata.unwrap_or_default());
            output.attachments.push(attachment);
        }
        let Some(Failure { kind, message }) = parts.error else {
            output.status = parts.status;
            return Ok(output);
        };
        match ERROR_KINDS.into_iter().find(|known| known.as_str() == kind) {
            Some(kind) if kind != ErrorKind::ToolError => Err(Error::new(kind, message)),
            _ => Err(tool_error(output, message)),
        }
    }
}

/// In a result, a number that [`toolcrib::text::parse_json`] could not hold is a string of its digits.
fn quote_long_numbers(value: &mut Value) {
    match value {
        Value::Object(fields) if fields.len() == 1 && fields.contains_key("toolcrib/number") => {
            *value = value["toolcrib/number"].take();
        }
        Value::Object(fields) => fields.values_mut().for_each(quote_long_numbers),
        Value::Array(items) => items.iter_mut().for_each(quote_long_numbers),
        _ => {}
    }
}

/// A `tool-error` that keeps the output's other parts.
pub fn tool_error(mut output: Output, message: String) -> Error {
    output.message = Some(message);
    Error::from_output(output)
}
