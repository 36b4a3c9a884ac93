//! The subset of OpenAPI's schema that Gemini accepts as `parameters`.
//!
//! It cannot express a value of any type, a map or a recursive schema. The model is asked to send those
//! as JSON text in a string, which is decoded when the call arrives.

use serde_json::{Value, json};

use super::keys::{alias_keys, restore_keys};
use super::keywords::Object;
use super::plain::Plain;
use super::reader::{Reader, References};
use super::shape::{Fields, Form, Kind, Shape, distinct};
use super::write::{describe, is_simple_pattern, prepend_description, write_default, write_keywords};
use crate::formats::names::{Aliases, Rule};
use crate::tool::text;

const KEYS: Rule = Rule { punctuation: "", max_length: 64, starts_as_identifier: true };
/// The nesting depths to try, in order, until the expanded schema is small enough.
const DEPTHS: [usize; 4] = [12, 6, 3, 1];

pub(in crate::formats) struct GeminiSchema {
    shape: Shape,
    aliases: Aliases,
}

impl GeminiSchema {
    /// The error is a phrase to follow "its schema".
    pub fn new(schema: &Value) -> Result<GeminiSchema, String> {
        let mut root = Plain::new(schema)?.schema;
        let aliases = alias_keys(&mut root, KEYS);
        let shape = DEPTHS
            .into_iter()
            .find_map(|depth| Reader::new(&root, depth, References::Inline).shape(&[&root]).ok());
        let shape = shape.ok_or("is too large once its references and unions are written out")?;
        let is_typed = |others: &Shape| others.forms.iter().all(|form| form.kind != Kind::Any);
        match shape.forms.first().map(|form| &form.kind) {
            Some(Kind::Object(fields))
                if fields.properties.is_empty() && fields.others.as_ref().is_some_and(is_typed) =>
            {
                Err("takes arguments of any name, and each must be declared".into())
            }
            Some(_) => Ok(GeminiSchema { shape, aliases }),
            None => Err("allows no arguments at all".into()),
        }
    }

    /// The `parameters` to declare. It is `None` for a tool with no arguments, since Gemini rejects an
    /// object with no properties.
    pub fn parameters(&self) -> Option<Value> {
        self.shape.forms.iter().any(|form| !is_json_text(&form.kind)).then(|| write(&self.shape).into())
    }

    /// Converts arguments that match [`parameters`](Self::parameters) to the form of the tool's own
    /// schema.
    pub fn restore(&self, arguments: &mut Value) {
        decode(&[&self.shape], arguments);
        restore_keys(&self.aliases, arguments);
    }
}

/// Whether the model is asked for such a value as JSON text.
fn is_json_text(kind: &Kind) -> bool {
    match kind {
        Kind::Any | Kind::Unexpanded { .. } | Kind::Reference(_) => true,
        Kind::Object(fields) => fields.properties.is_empty(),
        Kind::Null | Kind::Scalar(_) | Kind::Array { .. } => false,
    }
}

fn write(shape: &Shape) -> Object {
    let mut branches: Vec<_> = shape.forms.iter().flat_map(write_form).collect();
    if branches.is_empty() {
        branches.push(typed("string", Some("Always null.")));
    }
    // Gemini allows no keyword next to `anyOf`, so the description, `nullable` and the default go on the
    // first branch.
    let first = &mut branches[0];
    prepend_description(first, shape.description.as_deref());
    if shape.allows_null() {
        first.insert("nullable".into(), true.into());
    }
    let is_scalar = matches!(shape.forms.as_slice(), [Form { kind: Kind::Scalar(_), .. }]);
    write_default(first, shape.default.as_ref(), |default| {
        is_scalar && !default.is_object() && !default.is_array()
    });
    match <[Object; 1]>::try_from(branches) {
        Ok([only]) => only,
        Err(branches) => Object::from_iter([("anyOf".to_owned(), branches.into())]),
    }
}

fn write_form(form: &Form) -> Vec<Object> {
    let mut schema = match &form.kind {
        Kind::Null => return Vec::new(),
        Kind::Scalar(name) => typed(name, None),
        Kind::Array { items, .. } if items.forms.is_empty() => {
            array(json!({"type": "string"}), Some("Always empty."))
        }
        Kind::Array { items, is_tuple } => array(
            write(items).into(),
            is_tuple.then_some("Each position has its own type, in the order listed."),
        ),
        Kind::Object(fields) if !fields.properties.is_empty() => object(fields),
        Kind::Object(Fields { others: Some(others), .. })
            if others.forms.iter().all(|form| form.kind != Kind::Any) =>
        {
            let values = text::clip(&Value::from(write(others)).to_string(), 1000).into_owned();
            typed("string", Some(&format!("A JSON object, written as text. Each of its values is: {values}")))
        }
        Kind::Object(_) => typed("string", Some("A JSON object, written as text.")),
        Kind::Unexpanded { type_name: name, properties } if properties.is_empty() => {
            typed("string", Some(&format!("A JSON {name}, written as text.")))
        }
        Kind::Unexpanded { type_name: name, properties } => typed(
            "string",
            Some(&format!(
                "A JSON {name}, written as text. Its properties are {}.",
                text::quoted(properties)
            )),
        ),
        Kind::Any | Kind::Reference(_) => {
            typed("string", Some("Any text, or a JSON object or array written as text."))
        }
    };
    if let Some(description) = &form.description {
        describe(&mut schema, description);
    }
    write_keywords(&mut schema, &distinct(&form.keywords), |keyword, value| {
        !is_json_text(&form.kind) && is_supported(keyword, value)
    });
    match form.kind {
        Kind::Any => vec![schema, typed("number", None), typed("boolean", None)],
        _ => vec![schema],
    }
}

fn is_supported(keyword: &str, value: &Value) -> bool {
    match keyword {
        // Gemini rejects an empty string in an enum.
        "enum" => value
            .as_array()
            .is_some_and(|values| values.iter().all(|one| one.as_str().is_some_and(|one| !one.is_empty()))),
        "format" => value == "date-time",
        "pattern" => value.as_str().is_some_and(is_simple_pattern),
        "minimum" | "maximum" => true,
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            value.is_i64()
        }
        _ => false,
    }
}

fn typed(name: &str, description: Option<&str>) -> Object {
    let mut schema = Object::from_iter([("type".to_owned(), name.into())]);
    if let Some(description) = description {
        describe(&mut schema, description);
    }
    schema
}

fn array(items: Value, description: Option<&str>) -> Object {
    let mut array = typed("array", description);
    array.insert("items".into(), items);
    array
}

fn object(fields: &Fields) -> Object {
    let mut object = typed("object", None);
    object.insert(
        "properties".into(),
        fields.properties.iter().map(|(name, shape)| (name.clone(), write(shape))).collect(),
    );
    let required: Vec<_> =
        fields.required.iter().filter(|name| fields.properties.contains_key(*name)).cloned().collect();
    if !required.is_empty() {
        object.insert("required".into(), required.into());
    }
    object
}

/// Decodes the values that the model was asked to send as JSON text. Where the schema also allows a
/// string, the value stays a string.
fn decode(shapes: &[&Shape], value: &mut Value) {
    let kinds = || shapes.iter().flat_map(|shape| &shape.forms).map(|form| &form.kind);
    match value {
        Value::String(json)
            if json.trim_start().starts_with(['{', '['])
                && kinds().any(is_json_text)
                && !kinds().any(|kind| *kind == Kind::Scalar("string")) =>
        {
            if let Ok(decoded) = text::parse_json(json) {
                *value = decoded;
            }
        }
        Value::Array(items) => {
            let shapes: Vec<_> = kinds()
                .filter_map(|kind| if let Kind::Array { items, .. } = kind { Some(items) } else { None })
                .collect();
            if !shapes.is_empty() {
                for item in items {
                    decode(&shapes, item);
                }
            }
        }
        Value::Object(fields) => {
            let objects: Vec<_> = kinds()
                .filter_map(|kind| if let Kind::Object(fields) = kind { Some(fields) } else { None })
                .collect();
            if objects.is_empty() {
                return;
            }
            for (name, field) in fields {
                decode(
                    &objects.iter().filter_map(|object| object.properties.get(name)).collect::<Vec<_>>(),
                    field,
                );
            }
        }
        _ => {}
    }
}
