//! Serves a server's results, and the tools of a plugin that was built from one, as the server sent them,
//! wherever the operator has changed nothing and the client can read them.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use rmcp::model::{ContentBlock, MetaObject, ProtocolVersion, Tool};
use serde::Deserialize;
use serde_json::Value;

use crate::formats::{fits_mcp_input, fits_mcp_output};
use crate::mcp_json::{keys, listed};
use crate::tool::Definition;

/// Puts back into `tool` what the server listed.
pub fn restore_tool(definition: &Definition, tool: &mut Tool) {
    let traits = &definition.traits;
    let Some(sent) = traits.extra.get(keys::SERVER) else { return };
    // The listing has put the name in the place of a description that the server did not give.
    tool.description.take_if(|listed| definition.description.is_empty() && *listed == definition.name);
    if let Some(Value::Object(schema)) =
        Some(definition.model_schema()).filter(|schema| fits_mcp_input(schema))
    {
        tool.input_schema = Arc::new(schema.clone());
    }
    if let Some(Value::Object(schema)) =
        traits.output_schema.as_ref().filter(|schema| fits_mcp_output(schema))
    {
        tool.output_schema = Some(Arc::new(schema.clone()));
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
    blocks.iter().map(|block| serde_json::from_value(with_valid_annotations(block.clone())).ok()).collect()
}

/// Adds the server's own `_meta`. It cannot speak for toolcrib, or for the protocol.
pub fn add_meta(sent: &Value, meta: &mut MetaObject) {
    let is_own = |key: &str| !key.starts_with("toolcrib/") && !key.starts_with("io.modelcontextprotocol/");
    let own = sent["_meta"].as_object().into_iter().flatten().filter(|(key, _)| is_own(key));
    meta.0.extend(own.map(|(key, value)| (key.clone(), value.clone())));
}

/// Removes the annotations for which a client would reject the whole result.
fn with_valid_annotations(mut block: Value) -> Value {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$")
            .expect("the pattern is valid")
    });
    if let Some(Value::Object(annotations)) = block.get_mut("annotations") {
        annotations.retain(|key, value| match key.as_str() {
            "priority" => value.as_f64().is_some_and(|priority| (0.0..=1.0).contains(&priority)),
            "lastModified" => value.as_str().is_some_and(|time| TIME.is_match(time)),
            "audience" => {
                value.as_array().is_some_and(|all| all.iter().all(|one| one == "user" || one == "assistant"))
            }
            _ => true,
        });
    }
    block
}
