//! Names, descriptions and traits.

use schemars::JsonSchema;
use serde::Serialize;
use toolcrib_sdk::{json, testing, tool};

use crate::definition;

/// Finds a word.
///
/// Use it for English.
///
/// # Arguments
/// * `word` - The word,
///   in any case.
///
/// # Errors
/// Of no use to a model.
#[tool]
fn documented(
    word: &str,
    /** Beside its parameter. */
    exact: bool,
) -> bool {
    exact && word.is_empty()
}

#[tool(name = "other-name", description = "From the attribute.")]
fn undocumented() -> u8 {
    1
}

/// Is named with a keyword.
#[tool]
fn r#match(r#type: u8) -> u8 {
    r#type
}

#[derive(Serialize, JsonSchema)]
struct Total {
    total: bool,
}

const HINT: &str = "sums";

/// Has traits of each form.
#[tool(
    read_only,
    destructive = false,
    capabilities = ["maths"],
    routing_hint = HINT,
    needs = {"hosts": ["example.com"]},
    output_schema = Total,
    extra(role = "admin", audited)
)]
fn with_traits() -> Total {
    Total { total: true }
}

#[test]
fn the_doc_comment_describes_the_tool_and_its_arguments() {
    let tool = definition("documented");
    assert_eq!(tool["description"], "Finds a word.\n\nUse it for English.");
    assert_eq!(tool["schema"]["properties"]["word"]["description"], "The word, in any case.");
    assert_eq!(tool["schema"]["properties"]["exact"]["description"], "Beside its parameter.");
    assert_eq!(tool["metadata"], json!({}));
}

#[test]
fn the_attribute_overrides_the_name_and_the_description() {
    assert_eq!(definition("other-name")["description"], "From the attribute.");
    assert_eq!(testing::call("other-name", json!({})).unwrap().data(), Some(json!(1)));
    let error = testing::call("undocumented", json!({})).unwrap_err();
    assert_eq!(error.message(), "this plugin has no tool named `undocumented`");
}

#[test]
fn raw_identifiers_lose_their_prefix() {
    assert_eq!(testing::call("match", json!({ "type": 7 })).unwrap().data(), Some(json!(7)));
}

#[test]
fn traits_become_metadata() {
    let expected = json!({
        "read_only": true,
        "destructive": false,
        "capabilities": ["maths"],
        "routing_hint": "sums",
        "needs": { "hosts": ["example.com"] },
        "role": "admin",
        "audited": true,
        "output_schema": { "type": "object", "properties": { "total": { "type": "boolean" } }, "required": ["total"] },
    });
    assert_eq!(definition("with_traits")["metadata"], expected);
}

#[test]
fn a_tool_without_parameters_has_an_empty_object_schema() {
    let expected = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    assert_eq!(definition("with_traits")["schema"], expected);
}

#[test]
fn tools_are_listed_in_source_order() {
    let names: Vec<_> = testing::definitions().into_iter().map(|tool| tool["name"].clone()).collect();
    assert!(
        names.windows(4).any(|run| run == ["documented", "other-name", "match", "with_traits"]),
        "{names:?}"
    );
}
