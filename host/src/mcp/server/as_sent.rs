//! Serves the tools and results of a plugin that was built from an MCP server as that server sent them,
//! wherever the operator has changed nothing and the client can read them.

use std::sync::Arc;

use rmcp::model::{ContentBlock, JsonObject, MetaObject, ProtocolVersion, Tool};
use serde::Deserialize;
use serde_json::Value;

use crate::mcp_json::{keys, listed};
use crate::tool::Definition;

/// Puts back into `tool` what the server listed.
pub fn restore_tool(definition: &Definition, tool: &mut Tool) {
    let traits = &definition.traits;
    let Some(sent) = traits.extra.get(keys::SERVER) else { return };
    tool.description.take_if(|description| description.is_empty());
    if let Some(schema) = readable_schema(definition.model_schema()) {
        tool.input_schema = schema;
    }
    if let Some(schema) = traits.output_schema.as_ref().and_then(readable_schema) {
        tool.output_schema = Some(schema);
    }
    let mut hinted = traits.clone();
    listed::read_hints(sent, &mut hinted);
    if let (true, Ok(annotations)) = (hinted == *traits, Deserialize::deserialize(&sent["annotations"])) {
        tool.annotations = annotations;
        tool.title = sent["title"].as_str().map(str::to_owned);
    }
    tool.icons = Deserialize::deserialize(&sent["icons"]).unwrap_or_default();
    add_meta(sent, tool.meta.get_or_insert_default());
}

/// Returns the result's content, unless a client of this version would reject it.
pub fn content(sent: &Value, version: &ProtocolVersion) -> Option<Vec<ContentBlock>> {
    let is_uri = |uri: &Value| uri.as_str().is_some_and(|uri| url::Url::parse(uri).is_ok());
    let is_readable = |block: &Value| match block["type"].as_str() {
        Some("audio") => *version >= ProtocolVersion::V_2025_03_26,
        Some("resource_link") => *version >= ProtocolVersion::V_2025_06_18 && is_uri(&block["uri"]),
        Some("resource") => is_uri(&block["resource"]["uri"]),
        _ => true,
    };
    let blocks = sent["content"].as_array().filter(|blocks| blocks.iter().all(is_readable))?;
    blocks.iter().map(|block| ContentBlock::deserialize(block).ok()).collect()
}

/// Adds the server's own `_meta`. It cannot speak for toolcrib, or for the protocol.
pub fn add_meta(sent: &Value, meta: &mut MetaObject) {
    let is_own = |key: &str| !key.starts_with("toolcrib/") && !key.starts_with("io.modelcontextprotocol/");
    let own = sent["_meta"].as_object().into_iter().flatten().filter(|(key, _)| is_own(key));
    meta.0.extend(own.map(|(key, value)| (key.clone(), value.clone())));
}

/// A client rejects the whole list for one schema that is not of this form.
fn readable_schema(schema: &Value) -> Option<Arc<JsonObject>> {
    let is_readable = schema["type"] == "object"
        && schema
            .get("properties")
            .is_none_or(|all| all.as_object().is_some_and(|all| all.values().all(Value::is_object)))
        && schema.get("required").is_none_or(Value::is_array);
    schema.as_object().filter(|_| is_readable).cloned().map(Arc::new)
}
