//! Reads a tool that a server has listed.

use serde_json::{Value, json};

use super::keys;
use super::result::take;
use crate::tool::Traits;

/// A tool with no schema takes any object.
pub fn input_schema(listed: Value) -> Value {
    if listed.is_null() { json!({"type": "object"}) } else { listed }
}

/// Sets the traits that `tool` gives, and takes its output schema.
pub fn read_traits(tool: &mut Value, traits: &mut Traits) {
    if let Value::Object(mut claimed) = tool["_meta"][keys::TRAITS].clone() {
        claimed.retain(|key, _| !keys::UNLISTED_TRAITS.contains(&key.as_str()));
        *traits = Traits::try_from(Value::Object(claimed)).unwrap_or_default();
    }
    traits.output_schema = Some(take(tool, "outputSchema")).filter(Value::is_object);
    read_hints(tool, traits);
}

/// Sets the traits that stand for a tool's title and annotations.
pub fn read_hints(tool: &Value, traits: &mut Traits) {
    let hints = &tool["annotations"];
    traits.read_only = hints["readOnlyHint"] == true;
    traits.idempotent = hints["idempotentHint"] == true;
    traits.destructive = hints["destructiveHint"].as_bool();
    if let Some(title) = tool["title"].as_str().or(hints["title"].as_str()) {
        traits.extra.insert(keys::TITLE_TRAIT.to_owned(), title.into());
    }
    if let Some(is_open_world) = hints["openWorldHint"].as_bool() {
        traits.extra.insert(keys::OPEN_WORLD_TRAIT.to_owned(), is_open_world.into());
    }
}
