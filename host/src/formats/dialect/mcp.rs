//! Schemas for MCP clients. A client passes an input schema on to its provider, and checks each result
//! against the output schema. One schema that it cannot use fails the whole list of tools.

use serde_json::{Value, json};

use super::keywords::{Object, entries, list, visit};
use super::plain::Plain;
use super::upgrade::upgrade;
use super::write::{describe, is_portable_pattern, move_patterns};
use crate::schema::normalise_pattern;

/// Keywords that a client may check more or less strictly than the host does.
const READ_DIFFERENTLY: [&str; 9] = [
    "format",
    "multipleOf",
    "prefixItems",
    "minContains",
    "maxContains",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords of no current draft, at which the TypeScript SDK's validator may throw.
const OF_AJV: [&str; 7] = [
    "nullable",
    "id",
    "$async",
    "formatMinimum",
    "formatMaximum",
    "formatExclusiveMinimum",
    "formatExclusiveMaximum",
];

/// An argument schema in draft 2020-12, with a plain object at the root.
pub(crate) fn mcp_schema(schema: &Value) -> Value {
    Plain::new(schema).map_or_else(|_| json!({"type": "object", "properties": {}}), Plain::for_openai)
}

/// Whether an argument schema can be sent unchanged. MCP's conformance suite requires that `allOf` and `if`
/// at the root survive, in a schema that names the current draft.
pub(crate) fn fits_mcp_input(schema: &Value) -> bool {
    let names_current_draft = schema["$schema"] == "https://json-schema.org/draft/2020-12/schema";
    let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
    is_object_schema(schema)
        && !has(&["$ref", "anyOf", "oneOf", "not", "enum", "const"])
        && (names_current_draft || !has(&["allOf", "if"]))
        && !has_odd_pattern(schema)
}

/// An output schema that allows whatever `schema` allows here, whether a client reads it as draft 2020-12
/// or, as version 1 of the TypeScript SDK does, as draft 7 with formats.
pub(crate) fn mcp_output_schema(schema: &Value) -> Value {
    let mut served = Value::from(upgrade(schema));
    let mut differs = false;
    visit(&mut served, &mut |schema| differs |= loosen(schema));
    if differs {
        visit(&mut served, &mut drop_exclusions);
    }
    served
}

/// Whether an output schema can be sent unchanged.
pub(crate) fn fits_mcp_output(schema: &Value) -> bool {
    let is_odd = |schema: &Object| {
        schema.get("format").is_some_and(Value::is_string) || schema.get("id").is_some_and(Value::is_string)
    };
    is_object_schema(schema)
        && !has_odd_pattern(schema)
        && !any_object(schema, &is_odd)
        && mcp_output_schema(schema) == Value::from(upgrade(schema))
}

fn is_object_schema(schema: &Value) -> bool {
    schema["type"] == "object"
        && schema
            .get("properties")
            .is_none_or(|all| all.as_object().is_some_and(|all| all.values().all(Value::is_object)))
        && schema.get("required").is_none_or(Value::is_array)
}

fn has_odd_pattern(schema: &Value) -> bool {
    let is_odd = |pattern: &str| normalise_pattern(pattern) != pattern || !is_portable_pattern(pattern);
    any_object(schema, &|schema| patterns(schema).any(is_odd))
}

fn patterns(schema: &Object) -> impl Iterator<Item = &str> {
    let keys = entries(schema, "patternProperties").map(|(pattern, _)| pattern.as_str());
    keys.chain(schema.get("pattern").and_then(Value::as_str))
}

fn any_object(value: &Value, test: &dyn Fn(&Object) -> bool) -> bool {
    match value {
        Value::Object(object) => test(object) || object.values().any(|part| any_object(part, test)),
        Value::Array(items) => items.iter().any(|item| any_object(item, test)),
        _ => false,
    }
}

/// Removes what a client would check more strictly than the host has. Returns whether any client now reads
/// the subschema differently from the host.
fn loosen(schema: &mut Object) -> bool {
    // Python cannot look behind by a varying length.
    let is_kept = |pattern: &str| is_portable_pattern(pattern) && !pattern.contains("(?<");
    let differs = READ_DIFFERENTLY.iter().chain(&OF_AJV).any(|keyword| schema.contains_key(*keyword))
        || !patterns(schema).all(is_kept);
    move_patterns(schema, is_kept);
    // The host does not check formats, so a date and time may have no zone.
    if let Some(Value::String(format)) = schema.shift_remove("format") {
        describe(schema, &format!("(format: {format})"));
    }
    // Clients divide floats, and find that 0.07 is no multiple of 0.01.
    if let Some(step) = schema.get("multipleOf").filter(|step| step.is_f64()).cloned() {
        schema.shift_remove("multipleOf");
        describe(schema, &format!("(multipleOf: {step})"));
    }
    // Draft 7 would apply `items` to a tuple's own positions too.
    let positions = list(schema, "prefixItems").len();
    if positions > 0 && schema.shift_remove("items").is_some_and(|rest| rest["not"] == json!({})) {
        schema.entry("maxItems").or_insert(positions.into());
    }
    if schema.get("minContains").is_some_and(|minimum| minimum == 0) {
        schema.shift_remove("contains");
    }
    schema.retain(|keyword, value| {
        !(OF_AJV.contains(&keyword.as_str()) || keyword == "enum" && *value == json!([]))
    });
    differs
}

/// Removes the keywords under which a subschema that allows more makes the whole allow less.
fn drop_exclusions(schema: &mut Object) {
    if let Some(branches) = schema.shift_remove("oneOf") {
        schema.entry("anyOf").or_insert(branches);
    }
    for keyword in ["not", "if", "then", "else", "maxContains", "unevaluatedItems", "unevaluatedProperties"] {
        schema.shift_remove(keyword);
    }
}
