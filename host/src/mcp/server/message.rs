//! Checks a client's message before rmcp sees it, so that a malformed one gets a JSON-RPC error. rmcp
//! would ignore it, or close the connection.

use rmcp::model::{ErrorData, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::mcp::lines::Outline;
use crate::tool::text;

pub const CALL: &str = "tools/call";
pub const CANCELLED: &str = "notifications/cancelled";

/// A well-formed JSON-RPC request, notification or response.
pub struct Message {
    pub id: Option<RequestId>,
    /// The whole message, which is always an object.
    pub json: Value,
}

/// An error for a message that cannot be handled.
pub struct Refusal {
    pub id: Option<RequestId>,
    pub error: Box<ErrorData>,
}

impl Message {
    pub fn parse(bytes: &[u8]) -> Result<Message, Refusal> {
        let json: Value = serde_json::from_slice(bytes).map_err(|error| Refusal {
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
            Value::String(_) => return Ok(Message { id, json }),
            Value::Null if is_response => return Ok(Message { id, json }),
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

    /// Removes `"arguments": null` from a call, which some clients send for no arguments. Returns
    /// whether it was there.
    pub fn drop_null_arguments(&mut self) -> bool {
        let is_null =
            self.method() == Some(CALL) && self.json["params"].get("arguments") == Some(&Value::Null);
        is_null && self.json["params"].as_object_mut().and_then(|params| params.remove("arguments")).is_some()
    }
}

impl Refusal {
    pub fn invalid(id: Option<RequestId>, cause: impl Into<String>) -> Refusal {
        Refusal { id, error: ErrorData::invalid_request(cause.into(), None).into() }
    }

    pub fn too_large(id: Option<RequestId>, limit: usize) -> Refusal {
        Refusal::invalid(id, format!("the message exceeded the limit of {}", text::size(limit)))
    }

    pub fn to_json(&self) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": self.error})
    }
}
