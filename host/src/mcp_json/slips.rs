//! Mends the slips in a server's schema that have one reading. Whoever uses a server cannot correct them.

use serde_json::{Map, Value, json};

use crate::tool::text;

const SUBSCHEMA_KEYWORDS: [&str; 15] = [
    "items",
    "additionalItems",
    "prefixItems",
    "contains",
    "unevaluatedItems",
    "additionalProperties",
    "propertyNames",
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
const MAP_KEYWORDS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const BOUNDS: [&str; 11] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];
/// Keywords that the lists above lack, and for which null is not a valid value.
const OTHER_KEYWORDS: [&str; 8] =
    ["type", "enum", "required", "pattern", "uniqueItems", "$ref", "$id", "$schema"];
/// The maximum number of slips that a note lists.
const MAX_NOTED: usize = 4;

/// Returns a note on what was mended, if anything was.
pub fn mend(schema: &mut Value) -> Option<String> {
    let mut slips = Vec::new();
    visit(schema, &mut |schema| {
        mend_one(schema, &mut |keyword| {
            if slips.len() < MAX_NOTED && !slips.iter().any(|noted| noted == keyword) {
                slips.push(keyword.to_owned());
            }
        })
    });
    (!slips.is_empty()).then(|| format!("an invalid {} was corrected", text::quoted(slips)))
}

fn visit(schema: &mut Value, change: &mut dyn FnMut(&mut Map<String, Value>)) {
    match schema {
        Value::Array(list) => list.iter_mut().for_each(|child| visit(child, change)),
        Value::Object(schema) => {
            change(schema);
            for (keyword, content) in schema {
                match content {
                    Value::Object(named) if MAP_KEYWORDS.contains(&keyword.as_str()) => {
                        named.values_mut().for_each(|child| visit(child, change))
                    }
                    _ if SUBSCHEMA_KEYWORDS.contains(&keyword.as_str()) => visit(content, change),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn mend_one(schema: &mut Map<String, Value>, note: &mut dyn FnMut(&str)) {
    // Draft 3 marks a required property inside the property. The mark is dropped when that is visited.
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let marked = properties.filter(|(_, property)| property["required"] == true);
    let marked = Vec::from_iter(marked.map(|(name, _)| Value::from(name.as_str())));
    schema.retain(|keyword, value| match mended(keyword, value) {
        Mended::Kept => true,
        Mended::Dropped => {
            note(keyword);
            false
        }
        Mended::Replaced(new) => {
            note(keyword);
            *value = new;
            true
        }
    });
    if !marked.is_empty()
        && let Value::Array(required) = schema.entry("required").or_insert_with(|| json!([]))
    {
        *required = distinct(required.iter().chain(&marked));
    }
}

enum Mended {
    Kept,
    Dropped,
    Replaced(Value),
}

fn mended(keyword: &str, value: &Value) -> Mended {
    let is_in = |keywords: &[&str]| keywords.contains(&keyword);
    let dropped_unless = |is_valid: bool| if is_valid { Mended::Kept } else { Mended::Dropped };
    let new = match (keyword, value) {
        ("title" | "description" | "format" | "$comment" | "contentMediaType" | "contentEncoding", _) => {
            return dropped_unless(value.is_string());
        }
        ("deprecated" | "readOnly" | "writeOnly", _) => return dropped_unless(value.is_boolean()),
        ("examples", _) => return dropped_unless(value.is_array()),
        ("required", Value::Bool(_)) => return Mended::Dropped,
        (_, Value::Null) => {
            return dropped_unless(
                ![&SUBSCHEMA_KEYWORDS[..], &MAP_KEYWORDS, &BOUNDS, &OTHER_KEYWORDS].into_iter().any(is_in),
            );
        }
        ("required", Value::String(_)) => json!([value]),
        ("required", Value::Array(names)) => distinct(names.iter()).into(),
        ("type", Value::String(name)) if name == "any" => return Mended::Dropped,
        ("type", Value::Array(names)) => distinct(Vec::from_iter(names.iter().map(type_name)).iter()).into(),
        ("type", _) => type_name(value),
        // PHP and Lua write an empty object as an empty list.
        (_, Value::Array(none)) if none.is_empty() && is_in(&MAP_KEYWORDS) => json!({}),
        (_, Value::Array(none))
            if none.is_empty()
                && is_in(&SUBSCHEMA_KEYWORDS)
                && !is_in(&["items", "anyOf", "oneOf", "not"]) =>
        {
            return Mended::Dropped;
        }
        (_, Value::String(number)) if is_in(&BOUNDS) && number.ends_with("Infinity") => {
            return Mended::Dropped;
        }
        (_, Value::String(number)) if is_in(&BOUNDS) => {
            number.parse().map_or_else(|_| value.clone(), Value::Number)
        }
        ("properties", Value::Object(named))
            if named.values().any(|property| shorthand(property).is_some()) =>
        {
            let written_out = |(name, property): (&String, &Value)| {
                (name.clone(), shorthand(property).unwrap_or_else(|| property.clone()))
            };
            named.iter().map(written_out).collect()
        }
        _ => return Mended::Kept,
    };
    if new == *value { Mended::Kept } else { Mended::Replaced(new) }
}

/// The schema of a property that is given as a type's name, or as nothing.
fn shorthand(property: &Value) -> Option<Value> {
    match property {
        Value::String(_) => Some(json!({"type": property})),
        Value::Null => Some(json!({})),
        Value::Array(none) if none.is_empty() => Some(json!({})),
        _ => None,
    }
}

/// JSON Schema's name for a type that is written in capitals, or as in a programming language.
fn type_name(name: &Value) -> Value {
    let Some(name) = name.as_str().map(str::to_ascii_lowercase) else {
        return if name.is_null() { "null".into() } else { name.clone() };
    };
    match name.as_str() {
        "str" => "string",
        "int" | "long" => "integer",
        "float" | "double" => "number",
        "bool" => "boolean",
        "dict" => "object",
        "list" => "array",
        "none" => "null",
        other => other,
    }
    .into()
}

fn distinct<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    values.collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect()
}
