//! Tools as `tools/list` gives them, a page at a time.

use std::sync::Arc;

use rmcp::model::{ErrorData, JsonObject, ListToolsResult, Tool, ToolAnnotations};
use serde_json::Value;

use crate::formats::{mcp_output_schema, mcp_schema};
use crate::mcp::keys;
use crate::registry::AnyTool;

/// Most tools on a page. Some clients read only the first, so it is long.
const PAGE_TOOLS: usize = 500;
/// A page ends once it has this many bytes, well short of what clients take in one message.
const PAGE_BYTES: usize = 2 << 20;

/// A cursor is the next tool's place and name. It needs no state, so any replica can go on from
/// it, and the name keeps the place when tools before it come or go.
pub fn page(tools: &[AnyTool], cursor: Option<&str>) -> Result<ListToolsResult, ErrorData> {
    let start = match cursor.filter(|cursor| !cursor.is_empty()) {
        None => 0,
        Some(cursor) => {
            let read = cursor.split_once(':').and_then(|(place, name)| Some((place.parse().ok()?, name)));
            let unknown = || ErrorData::invalid_params("the cursor is not one that this server gave", None);
            let (place, name) = read.ok_or_else(unknown)?;
            tools.iter().position(|tool| tool.name() == name).unwrap_or(place)
        }
    };
    let (mut page, mut bytes) = (ListToolsResult::default(), 0);
    for (place, tool) in tools.iter().enumerate().skip(start) {
        if page.tools.len() == PAGE_TOOLS || bytes >= PAGE_BYTES {
            page.next_cursor = Some(format!("{place}:{}", tool.name()));
            break;
        }
        let listed = describe(tool);
        bytes += serde_json::to_vec(&listed).map_or(0, |json| json.len());
        page.tools.push(listed);
    }
    Ok(page)
}

fn describe(tool: &AnyTool) -> Tool {
    let definition = tool.definition();
    let traits = &definition.traits;
    let mark = if traits.deprecated { "Deprecated. " } else { "" };
    let description = format!("{mark}{}", definition.description);
    let mut listed = Tool::new(definition.name.clone(), description, input_schema(tool));
    listed.output_schema = traits.output_schema.as_ref().map(|schema| object(mcp_output_schema(schema)));
    listed.title = traits.extra.get(keys::TITLE_TRAIT).and_then(Value::as_str).map(str::to_owned);
    listed.annotations = Some(ToolAnnotations::from_raw(
        None,
        Some(traits.read_only),
        Some(traits.destructive.unwrap_or(!traits.read_only)),
        Some(traits.idempotent),
        traits.extra.get(keys::OPEN_WORLD_TRAIT).and_then(Value::as_bool),
    ));

    let meta = listed.meta.get_or_insert_default();
    meta.insert(keys::SANDBOXED.into(), tool.is_sandboxed().into());
    if let Some(provider) = tool.provider() {
        meta.insert(keys::PROVIDER.into(), provider.into());
    }
    if let Value::Object(mut traits) = Value::from(traits.clone()) {
        traits.retain(|key, _| !keys::UNLISTED_TRAITS.contains(&key.as_str()));
        if !traits.is_empty() {
            meta.insert(keys::TRAITS.into(), traits.into());
        }
    }
    listed
}

/// A schema that is already as the protocol wants it goes out as written, and any other is upgraded.
pub fn input_schema(tool: &AnyTool) -> Arc<JsonObject> {
    let schema = tool.definition().model_schema();
    let is_current = schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"
        && schema["type"] == "object"
        && schema["properties"]
            .as_object()
            .is_none_or(|properties| properties.values().all(Value::is_object));
    object(if is_current { schema.clone() } else { mcp_schema(schema) })
}

fn object(schema: Value) -> Arc<JsonObject> {
    Arc::new(if let Value::Object(object) = schema { object } else { JsonObject::new() })
}
