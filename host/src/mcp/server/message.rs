//! Checks a client's message before rmcp sees it, so that a malformed one gets a JSON-RPC error. rmcp
//! would ignore it, or close the connection.

use std::sync::Arc;

use rmcp::model::{ErrorData, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admission::{Account, Charge, HEAVY, Held, LIGHT, UNCOUNTED_BYTES, json};
use crate::mcp::lines::Outline;
use crate::schema::Measure;
use crate::tool::{Error, ErrorKind, text};

pub const CALL: &str = "tools/call";
pub const CANCELLED: &str = "notifications/cancelled";

/// What unread messages count against, in place of a plugin.
pub const INCOMING: &str = "incoming messages";
/// The maximum number of JSON values in a message, besides a call's arguments. rmcp handles those on the
/// runtime's threads, and copies them several times.
const MAX_ENVELOPE_VALUES: usize = 100_000;
const ENVELOPE_COPIES: usize = 4;

/// A well-formed JSON-RPC request, notification or response.
pub struct Message {
    pub id: Option<RequestId>,
    /// The whole message, which is always an object.
    pub json: Value,
    /// A call's arguments, if they are large. `json` then has an empty object in their place.
    pub arguments: Option<Held<Value>>,
    /// The memory of `json`, if it is enough to count.
    pub charge: Option<Charge>,
}

/// An error for a message that cannot be handled.
pub struct Refusal {
    pub id: Option<RequestId>,
    pub error: Box<ErrorData>,
}

impl Message {
    /// Whether a message is so small that it can be [parsed](Message::parse) without being counted.
    pub fn is_small(bytes: &[u8]) -> bool {
        bytes.len() <= UNCOUNTED_BYTES && json::parsed_size(bytes) <= UNCOUNTED_BYTES
    }

    /// Waits for the memory that the message will take, and parses a large one on another thread.
    pub async fn read(bytes: Vec<u8>, mut charge: Charge) -> Result<Message, Refusal> {
        let (account, length) = (charge.account().clone(), bytes.len());
        let estimate = move || (json::parsed_size(&bytes), bytes);
        let (size, bytes) =
            account.work(length, estimate).await.map_err(|error| Refusal::of(None, &error))?;
        let bytes = Arc::new(bytes);
        let parsed = async {
            charge.resize(length + size).await?;
            let bytes = bytes.clone();
            account.work(size.max(length), move || Message::parse(&bytes)?.counted(size, charge)).await
        };
        match parsed.await {
            Ok(message) => message,
            Err(error) => {
                let id = Account::of(account.party()).work(length, move || Outline::of(&bytes).id()).await;
                Err(Refusal::of(id.ok().flatten(), &error))
            }
        }
    }

    /// Takes large arguments out of a message that takes `size`, and divides its charge.
    fn counted(mut self, size: usize, mut charge: Charge) -> Result<Message, Refusal> {
        let (mut envelope, is_call) = (size, self.method() == Some(CALL));
        let arguments =
            self.json.pointer_mut("/params/arguments").filter(|it| is_call && size > LIGHT && it.is_object());
        if let Some(arguments) = arguments {
            let mut own = charge.account().memory();
            let arguments = std::mem::replace(arguments, json!({}));
            envelope = json::size(&self.json, HEAVY);
            // In the other order, a waiting message would be given the memory in between.
            own.force(size.saturating_sub(envelope));
            charge.force(envelope);
            self.arguments = Some(Held::new(arguments, Some(own)));
        }
        if envelope > LIGHT
            && Measure::of(&self.json).is_ok_and(|measure| measure.nodes > MAX_ENVELOPE_VALUES)
        {
            let cause = format!(
                "besides a call's arguments, a message may contain at most {MAX_ENVELOPE_VALUES} JSON values"
            );
            return Err(Refusal::invalid(self.id, cause));
        }
        charge
            .resize_now(ENVELOPE_COPIES * envelope)
            .map_err(|error| Refusal::of(self.id.clone(), &error))?;
        Ok(Message { charge: Some(charge), ..self })
    }

    pub fn parse(bytes: &[u8]) -> Result<Message, Refusal> {
        let text = str::from_utf8(bytes).map_err(serde::de::Error::custom);
        let json = text.and_then(text::parse_json).map_err(|error| Refusal {
            id: Outline::of(bytes).id(),
            error: ErrorData::parse_error(format!("the message is not valid JSON: {error}"), None).into(),
        })?;
        let id = json.get("id").and_then(|id| RequestId::deserialize(id).ok());
        let is_response = json.get("result").or(json.get("error")).is_some();
        let cause = match &json["method"] {
            _ if json.is_array() => "batches are not supported; send each message by itself",
            _ if json["jsonrpc"] != "2.0" => r#"a message must be an object with "jsonrpc": "2.0""#,
            Value::String(_) if id.is_none() && json.get("id").is_some() => {
                "`id` must be a string or an integer"
            }
            Value::String(_) => return Ok(Message { id, json, arguments: None, charge: None }),
            Value::Null if is_response => return Ok(Message { id, json, arguments: None, charge: None }),
            _ => "`method` must be a string",
        };
        Err(Refusal::invalid(id, cause))
    }

    /// The method, or `None` for a response.
    pub fn method(&self) -> Option<&str> {
        self.json["method"].as_str()
    }

    /// The id of the request that this message cancels, if it is a cancellation.
    pub fn cancelled_request(&self) -> Option<RequestId> {
        let is_cancellation = self.method() == Some(CANCELLED);
        is_cancellation.then(|| RequestId::deserialize(&self.json["params"]["requestId"]).ok()).flatten()
    }

    /// Removes `"arguments": null` from a call, which some clients send for no arguments.
    pub fn drop_null_arguments(&mut self) {
        if self.method() == Some(CALL)
            && let Some(Value::Object(params)) = self.json.get_mut("params")
        {
            params.retain(|key, value| key != "arguments" || !value.is_null());
        }
    }
}

impl Refusal {
    pub fn invalid(id: Option<RequestId>, cause: impl Into<String>) -> Refusal {
        Refusal { id, error: ErrorData::invalid_request(cause.into(), None).into() }
    }

    pub fn too_large(id: Option<RequestId>, limit: usize) -> Refusal {
        Refusal::invalid(id, format!("the message exceeded the limit of {}", text::size(limit)))
    }

    /// The host has no room for the message, now or ever.
    pub fn of(id: Option<RequestId>, error: &Error) -> Refusal {
        let (cause, data) =
            (format!("the message was not read: {error}"), Some(json!({"kind": error.kind().as_str()})));
        match error.kind() {
            ErrorKind::LimitExceeded => Refusal { id, error: ErrorData::invalid_request(cause, data).into() },
            _ => Refusal { id, error: ErrorData::internal_error(cause, data).into() },
        }
    }

    pub fn to_json(&self) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": self.error})
    }
}
