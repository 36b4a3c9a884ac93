//! A tool's schema in each provider's dialect. A rewrite only guides the model: arguments are always
//! validated against the original.
//!
//! `upgrade` writes any draft as 2020-12, and `plain` makes its root a plain object, which is enough
//! for most. The narrower dialects, `strict` and `gemini`, are written from a `shape`.

mod gemini;
mod keys;
mod layers;
mod plain;
mod reader;
mod shape;
mod strict;
mod upgrade;

use serde_json::{Map, Value};

pub(super) use gemini::GeminiSchema;
pub(super) use keys::{alias_keys, restore_keys};
pub(super) use plain::Plain;
pub(super) use strict::{AnthropicBudget, anthropic_strict, openai_strict};

type Object = Map<String, Value>;

/// Keywords that hold one subschema, a list of them, and a map of them, in draft 2020-12.
const ONE: [&str; 11] = [
    "items",
    "contains",
    "additionalProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "not",
    "if",
    "then",
    "else",
    "contentSchema",
];
const LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const NAMED: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "$defs"];
/// Keywords that rule out no value.
const ANNOTATIONS: [&str; 8] =
    ["title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"];

/// An argument schema as MCP's clients take it: draft 2020-12, with an object at the root.
#[cfg(feature = "mcp")]
pub(crate) fn mcp_schema(schema: &Value) -> Value {
    let mut root = upgrade::upgrade(schema);
    root.insert("type".into(), "object".into());
    root.into()
}

/// Like [`mcp_schema`], for a schema of any type.
#[cfg(feature = "mcp")]
pub(crate) fn mcp_output_schema(schema: &Value) -> Value {
    upgrade::upgrade(schema).into()
}

/// Visits each schema in an upgraded one, parents first.
fn visit(schema: &mut Value, change: &mut dyn FnMut(&mut Object)) {
    let Value::Object(schema) = schema else { return };
    change(schema);
    for (keyword, held) in schema {
        match (keyword.as_str(), held) {
            (keyword, Value::Array(list)) if LIST.contains(&keyword) => {
                list.iter_mut().for_each(|child| visit(child, change))
            }
            (keyword, Value::Object(named)) if NAMED.contains(&keyword) => {
                named.values_mut().for_each(|child| visit(child, change))
            }
            (keyword, child) if ONE.contains(&keyword) => visit(child, change),
            _ => {}
        }
    }
}

fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn entries<'a>(schema: &'a Object, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}

fn target<'a>(root: &'a Value, schema: &Object) -> Option<&'a Value> {
    crate::schema::resolve(root, schema.get("$ref")?.as_str()?)
}

/// Whether this is how `upgrade` writes the schema `false`.
fn is_never(schema: &Object) -> bool {
    schema.get("not").and_then(Value::as_object).is_some_and(Map::is_empty)
}

/// Adds a line to a schema's description.
fn describe(schema: &mut Object, line: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(earlier) if !earlier.is_empty() => format!("{earlier}\n{line}"),
        _ => line.to_owned(),
    };
    schema.insert("description".into(), description.into());
}

/// Writes each keyword that `is_kept`, and tells the model of the others in the description.
fn write_keywords(schema: &mut Object, keywords: &Object, is_kept: impl Fn(&str, &Value) -> bool) {
    let mut moved = Vec::new();
    for (keyword, value) in keywords {
        if is_kept(keyword, value) {
            schema.insert(keyword.clone(), value.clone());
        } else {
            moved.push(
                value
                    .as_str()
                    .map_or_else(|| format!("{keyword}: {value}"), |text| format!("{keyword}: {text}")),
            );
        }
    }
    if !moved.is_empty() {
        describe(schema, &format!("({})", moved.join(", ")));
    }
}

/// Whether a pattern keeps to the syntax that every provider's engine has: no look-around, flags,
/// named groups, back-references, word boundaries, Unicode classes or long repeats.
fn is_simple_pattern(pattern: &str) -> bool {
    let mut escapes = pattern.split("\\\\").flat_map(|run| run.split('\\').skip(1));
    let is_long = |repeat: &str| {
        repeat.split(['}', ',']).take(2).any(|count| count.parse::<u64>().is_ok_and(|count| count > 100))
    };
    escapes.all(|rest| rest.starts_with(|c: char| c.is_ascii_punctuation() || "dDwWsSnrt".contains(c)))
        && pattern.split("(?").skip(1).all(|rest| rest.starts_with(':'))
        && !pattern.split('{').skip(1).any(is_long)
}
