//! Combines the types and bounds of layers. A layer is one of several schemas that all apply to the same
//! value, such as the parts of an `allOf`.

use serde_json::Value;

use super::keywords::Object;
pub(super) use crate::schema::is_of_type;

pub(super) const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
const BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"];

/// The value of `keyword` in the first layer that has it.
pub(super) fn find<'a>(layers: &[&'a Object], keyword: &str) -> Option<&'a Value> {
    layers.iter().find_map(|layer| layer.get(keyword))
}

/// The most restrictive value of a numeric `keyword`, or the first value of any other.
pub(super) fn tightest<'a>(layers: &[&'a Object], keyword: &str) -> Option<&'a Value> {
    let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
    let values = layers.iter().filter_map(|layer| layer.get(keyword));
    values.reduce(
        |best, next| {
            if next.is_number() && (next.as_f64() > best.as_f64()) == is_lower { next } else { best }
        },
    )
}

/// The keywords that constrain values of the type `name`.
pub(super) fn keywords_of(name: &str) -> &'static [&'static str] {
    match name {
        "string" => &["format", "pattern", "minLength", "maxLength", "contentEncoding", "contentMediaType"],
        "integer" | "number" => &BOUNDS,
        "array" => &["minItems", "maxItems", "uniqueItems"],
        "object" => &["minProperties", "maxProperties"],
        _ => &[],
    }
}

/// The types that `layers` allow. `values` is what their `enum` and `const` allow, if they have any. If
/// they name neither a type nor values, the types are inferred from their keywords, and `None` means any
/// type.
pub(super) fn types(layers: &[&Object], values: Option<&[&Value]>) -> Option<Vec<&'static str>> {
    let allows = |kind: &Value, name: &str| {
        let names = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
        names.iter().any(|one| one == name || (one == "number" && name == "integer"))
    };
    let is_implied = |name: &str| {
        let parts: &[_] = match name {
            "array" => &["items", "prefixItems"],
            "object" => &["properties", "required", "additionalProperties", "patternProperties"],
            _ => &[],
        };
        parts.iter().chain(keywords_of(name)).any(|keyword| find(layers, keyword).is_some())
    };
    let mut types = TYPES.to_vec();
    types.retain(|name| layers.iter().filter_map(|layer| layer.get("type")).all(|kind| allows(kind, name)));
    if let Some(values) = values {
        types.retain(|name| values.iter().any(|value| is_of_type(value, name)));
        if types.contains(&"integer") && values.iter().all(|value| !value.is_f64()) {
            types.retain(|name| *name != "number");
        }
    } else if find(layers, "type").is_none() {
        types.retain(|name| is_implied(name));
        if types.is_empty() {
            return None;
        }
    }
    if types.contains(&"number") {
        types.retain(|name| *name != "integer");
    }
    Some(types)
}
