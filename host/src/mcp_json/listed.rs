//! Reads a tool that a server has listed.

use serde_json::{Value, json};

use super::result::take;
use super::{keys, slips};
use crate::schema::Schema;
use crate::tool::{Definition, Traits, text};

/// The maximum number of characters in a server's instructions. The rest is cut off.
const MAX_INSTRUCTIONS: usize = 16 << 10;

pub fn instructions(sent: &str) -> Option<String> {
    (!sent.trim().is_empty()).then(|| text::clip(sent, MAX_INSTRUCTIONS).into())
}

/// Takes the output schema and the traits from `tool`. Each repair is logged as one of `source`'s. It
/// compiles the output schema, so it can be slow.
pub fn definition(
    name: String,
    description: String,
    input_schema: Value,
    tool: &mut Value,
    source: &str,
) -> Definition {
    // A tool with no schema takes any object.
    let schema = if input_schema.is_null() || input_schema == json!([]) {
        json!({"type": "object"})
    } else {
        input_schema
    };
    let mut definition = Definition::new(name, description, schema);
    read_traits(tool, &mut definition.traits);

    let name = text::quoted([&definition.name]);
    let note =
        |which: &str, what: &str| tracing::warn!("{source}: tool {name}: in its {which} schema, {what}");
    if let Some(mended) = slips::mend(&mut definition.schema) {
        note("input", &mended);
    }
    if let Some(mut schema) = Some(take(tool, "outputSchema")).filter(Value::is_object) {
        if let Some(mended) = slips::mend(&mut schema) {
            note("output", &mended);
        }
        match Schema::compile(&schema) {
            Ok(_) => definition.traits.output_schema = Some(schema),
            Err(cause) => {
                tracing::warn!("{source}: tool {name}: its output schema is ignored, because it {cause}")
            }
        }
    }
    definition
}

fn read_traits(tool: &Value, traits: &mut Traits) {
    if let Value::Object(mut claimed) = tool["_meta"][keys::TRAITS].clone() {
        claimed.retain(|key, _| !keys::UNLISTED_TRAITS.contains(&key.as_str()));
        *traits = Traits::try_from(Value::Object(claimed)).unwrap_or_default();
    }
    // MCP's hint says that a second call has no further effect. Only the trait that another toolcrib lists
    // says that a read gives the same result.
    let claims_idempotent = traits.idempotent;
    read_hints(tool, traits);
    traits.no_cache |= traits.idempotent && !claims_idempotent;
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
