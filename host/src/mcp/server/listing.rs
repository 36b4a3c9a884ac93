//! Builds the pages of a `tools/list` result.

use std::sync::Arc;

use rmcp::model::{ErrorData, JsonObject, ListToolsResult, Tool, ToolAnnotations};
use serde_json::Value;

use super::as_sent;
use crate::admission::json;
use crate::formats::{fits_mcp_input, mcp_output_schema, mcp_schema};
use crate::mcp_json::keys;
use crate::registry::{AnyTool, rules};
use crate::tool::Definition;

/// The maximum number of tools on a page. It is high because some clients read only the first page.
const MAX_PAGE_TOOLS: usize = 500;
/// A page ends once it has this many bytes, which is well below clients' limits on a message.
const PAGE_BYTES: usize = 2 << 20;
/// The memory that a full page of ordinary schemas takes, and that a tool takes besides its texts.
const MAX_PAGE_MEMORY: usize = 6 * PAGE_BYTES;
const LISTED_OVERHEAD: usize = 2 << 10;

/// Returns the page that starts at `cursor`, which is `INDEX:NAME` of the next tool. The server stores
/// nothing, so any replica can continue a listing. The name finds the tool even if earlier ones were
/// added or removed, and the index is the fallback if that tool is gone.
///
/// A capped result does not match its tool's output schema, and clients would throw it away. So if results
/// `are_capped`, no tool is listed with one.
pub fn page(tools: &[AnyTool], cursor: Option<&str>, are_capped: bool) -> Result<ListToolsResult, ErrorData> {
    let start = match cursor.filter(|cursor| !cursor.is_empty()) {
        None => 0,
        Some(cursor) => {
            let parsed = cursor.split_once(':').and_then(|(index, name)| Some((index.parse().ok()?, name)));
            let unknown = || ErrorData::invalid_params("the cursor was not issued by this server", None);
            let (index, name) = parsed.ok_or_else(unknown)?;
            tools.iter().position(|tool| tool.name() == name).unwrap_or(index)
        }
    };
    let mut page = ListToolsResult::default();
    let mut bytes = 0;
    for (index, tool) in tools.iter().enumerate().skip(start) {
        if page.tools.len() == MAX_PAGE_TOOLS || bytes >= PAGE_BYTES {
            page.next_cursor = Some(format!("{index}:{}", tool.name()));
            break;
        }
        let mut listed = describe(tool);
        listed.output_schema.take_if(|_| are_capped);
        bytes += serde_json::to_vec(&listed).map_or(0, |json| json.len());
        page.tools.push(listed);
    }
    Ok(page)
}

/// About the most memory that a page of these tools takes.
pub fn page_size(tools: &[AnyTool]) -> usize {
    let mut size = 0;
    for Definition { description, schema, traits, .. } in tools.iter().map(AnyTool::definition) {
        let schemas = [schema].into_iter().chain(&traits.output_schema);
        size += LISTED_OVERHEAD
            + description.len()
            + schemas.map(|it| json::size(it, MAX_PAGE_MEMORY)).sum::<usize>();
        if size >= MAX_PAGE_MEMORY {
            return MAX_PAGE_MEMORY;
        }
    }
    size
}

fn describe(tool: &AnyTool) -> Tool {
    let definition = tool.definition();
    let traits = &definition.traits;
    let mut listed = Tool::new(definition.name.clone(), description(definition), input_schema(tool));
    listed.output_schema = traits.output_schema.as_ref().map(|schema| object(mcp_output_schema(schema)));
    listed.title = traits.extra.get(keys::TITLE_TRAIT).and_then(Value::as_str).map(str::to_owned);
    listed.annotations = Some(ToolAnnotations::from_raw(
        None,
        Some(traits.read_only),
        Some(traits.is_destructive()),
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
    as_sent::restore_tool(definition, &mut listed);
    listed
}

/// Clients show a model no trait, so the tool's rules go here. Some providers refuse an empty description.
fn description(definition: &Definition) -> String {
    let Definition { name, description, traits, .. } = definition;
    let title = traits.extra.get(keys::TITLE_TRAIT).and_then(Value::as_str).unwrap_or_default();
    let text = [description, title].into_iter().find(|text| !text.trim().is_empty()).unwrap_or(name);
    let prefix = if traits.deprecated { "Deprecated. " } else { "" };
    let rules = rules(definition).map(|rules| format!("\n\n{rules}")).unwrap_or_default();
    format!("{prefix}{text}{rules}")
}

/// The tool's schema in the form that MCP requires. One that is already in that form is sent unchanged.
pub fn input_schema(tool: &AnyTool) -> Arc<JsonObject> {
    let schema = tool.definition().model_schema();
    let is_current =
        schema["$schema"] == "https://json-schema.org/draft/2020-12/schema" && fits_mcp_input(schema);
    object(if is_current { schema.clone() } else { mcp_schema(schema) })
}

fn object(schema: Value) -> Arc<JsonObject> {
    Arc::new(if let Value::Object(object) = schema { object } else { JsonObject::new() })
}
