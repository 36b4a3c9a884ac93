//! The keywords of draft 2020-12, and helpers to read a schema that uses them.

use serde_json::{Map, Value};

pub(super) use crate::schema::target;

pub(super) type Object = Map<String, Value>;

/// Keywords whose value is one subschema.
pub(super) const SUBSCHEMA_KEYWORDS: [&str; 11] = [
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
/// Keywords whose value is a list of subschemas.
pub(super) const LIST_KEYWORDS: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
/// Keywords whose value maps names to subschemas.
pub(super) const MAP_KEYWORDS: [&str; 4] = ["properties", "patternProperties", "dependentSchemas", "$defs"];
/// Keywords that do not affect validation.
pub(super) const ANNOTATIONS: [&str; 8] =
    ["title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"];

/// Visits an upgraded schema and each of its subschemas, parents first.
pub(super) fn visit(schema: &mut Value, change: &mut dyn FnMut(&mut Object)) {
    let Value::Object(schema) = schema else { return };
    change(schema);
    for (keyword, content) in schema {
        match (keyword.as_str(), content) {
            (keyword, Value::Array(list)) if LIST_KEYWORDS.contains(&keyword) => {
                list.iter_mut().for_each(|child| visit(child, change))
            }
            (keyword, Value::Object(named)) if MAP_KEYWORDS.contains(&keyword) => {
                named.values_mut().for_each(|child| visit(child, change))
            }
            (keyword, child) if SUBSCHEMA_KEYWORDS.contains(&keyword) => visit(child, change),
            _ => {}
        }
    }
}

/// The items under `keyword`, or none if it is not a list.
pub(super) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The entries under `keyword`, or none if it is not an object.
pub(super) fn entries<'a>(
    schema: &'a Object,
    keyword: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema.get(keyword).and_then(Value::as_object).into_iter().flatten()
}

/// Whether the schema has `"not": {}` and so allows no value. `upgrade` writes `false` this way.
pub(super) fn is_never(schema: &Object) -> bool {
    schema.get("not").and_then(Value::as_object).is_some_and(Map::is_empty)
}
