//! Parses and checks the definitions that a plugin gives. They are untrusted, and the host keeps them
//! even while the plugin is idle, so their size is limited.

use std::collections::HashSet;

use serde_json::Value;

use super::value_count;
use crate::registry::AnyTool;
use crate::sandbox::capability::bindings::exports::toolcrib::plugin::toolset as wit;
use crate::tool::{Definition, Error, Problem, json_text, text};

/// The maximum number of tools in one plugin.
const MAX_TOOLS: usize = 1024;
/// The maximum total size of one plugin's definitions, and the maximum number of JSON values in them.
const MAX_BYTES: usize = 4 << 20;
pub(super) const MAX_VALUES: usize = 200_000;

pub(super) const REBUILD: &str = "correct the plugin, and build it again";
const SPLIT: &str = "split it into several plugins";

/// A definition as a guest returns it, with its schema and metadata still JSON text.
pub(super) type RawDefinition = wit::Definition;

/// What a shape finds in a component.
pub(super) struct Tools {
    pub definitions: Vec<Definition>,
    /// The name of each function that could not become a tool, with the reason.
    pub left_out: Vec<String>,
}

pub(super) fn parse(raw: Vec<RawDefinition>) -> Result<Tools, Problem> {
    check_count(raw.len())?;
    let json = raw.iter().flat_map(|tool| [Some(tool.schema.as_str()), tool.metadata.as_deref()]).flatten();
    let prose = raw.iter().map(|tool| tool.name.len() + tool.description.len());
    if json.clone().map(str::len).chain(prose).sum::<usize>() > MAX_BYTES
        || value_count::exceeds(json, MAX_VALUES)
    {
        return Err(too_large());
    }
    let definitions = raw.into_iter().map(parse_one).collect::<Result<_, _>>().map_err(invalid)?;
    Ok(Tools { definitions, left_out: Vec::new() })
}

fn parse_one(raw: RawDefinition) -> Result<Definition, Problem> {
    let mut definition = Definition::new(raw.name, raw.description, Value::Null);
    let parse_json = |what, json: &str| {
        json_text::parse_schema(json).map_err(|error| {
            definition.problem(format_args!("its {what} is not JSON: {error}")).with_source(error)
        })
    };
    let metadata = raw.metadata.filter(|json| !json.trim().is_empty());
    let traits = metadata.map(|json| parse_json("metadata", &json)).transpose()?;
    definition.schema = parse_json("schema", &raw.schema)?;
    match traits {
        Some(traits) => definition.with_traits(traits),
        None => Ok(definition),
    }
}

/// Checks the definitions as the registry would, and returns them as a JSON array. It compiles every
/// schema, so it can be slow.
pub(super) fn check_and_serialize(definitions: &[Definition]) -> Result<String, Problem> {
    check_count(definitions.len())?;
    let not_storable = |error| Problem::plugin_caused_by("has an invalid definition", error, REBUILD);
    let json = serde_json::to_string(definitions).map_err(not_storable)?;
    if json.len() > MAX_BYTES {
        return Err(too_large());
    }
    let mut names = HashSet::new();
    for definition in definitions {
        AnyTool::check(definition).map_err(invalid)?;
        if !names.insert(&definition.name) {
            let message = format_args!("has two tools named `{}`", definition.name);
            return Err(Problem::plugin(message, "give each tool a name of its own"));
        }
    }
    // The array nests each schema a few levels deeper, which can exceed the JSON parser's limit.
    serde_json::from_str::<Vec<Definition>>(&json).map_err(not_storable)?;
    Ok(json)
}

fn check_count(tools: usize) -> Result<(), Problem> {
    if tools == 0 {
        return Err(Problem::plugin("offers no tools", "mark a function as a tool, and build it again"));
    }
    check_not_too_many(tools)
}

pub(super) fn check_not_too_many(tools: usize) -> Result<(), Problem> {
    if tools > MAX_TOOLS {
        return Err(Problem::plugin(
            format_args!("offers {tools} tools, and the limit is {MAX_TOOLS}"),
            SPLIT,
        ));
    }
    Ok(())
}

pub(super) fn too_large() -> Problem {
    let size = text::size(MAX_BYTES);
    Problem::plugin(format_args!("has definitions of more than {size} or {MAX_VALUES} JSON values"), SPLIT)
}

/// The guest crashed or exceeded a limit while it was listing its tools.
pub(super) fn not_given(error: Error) -> Problem {
    Problem::plugin(format_args!("failed to give its definitions: {}", error.reason()), REBUILD)
        .with_source(error)
}

fn invalid(cause: Problem) -> Problem {
    let help = cause.help().unwrap_or(REBUILD);
    Problem::plugin(format_args!("has an invalid definition: {}", cause.message()), help).with_source(cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(name: &str, metadata: &str) -> RawDefinition {
        RawDefinition {
            name: name.into(),
            description: String::new(),
            schema: "{}".into(),
            metadata: Some(metadata.into()),
        }
    }

    #[test]
    fn metadata_becomes_traits_and_may_be_blank() {
        let tools = parse(vec![raw("a", " "), raw("b", r#"{"read_only": true}"#)]).unwrap();
        assert_eq!(
            tools.definitions.iter().map(|tool| tool.traits.read_only).collect::<Vec<_>>(),
            [false, true]
        );
    }

    #[test]
    fn two_tools_cannot_share_a_name() {
        let tools = parse(vec![raw("a", ""), raw("a", "")]).unwrap();
        assert_eq!(check_and_serialize(&tools.definitions).unwrap_err().message(), "has two tools named `a`");
    }
}
