//! The strict dialects, in which a provider constrains the model's output to the schema. The functions
//! here return `None` for a schema that the dialect cannot express, and its tool is then declared
//! without strict mode.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::keywords::{Object, list};
use super::plain::Plain;
use super::reader::{Reader, References};
use super::shape::{Fields, Form, Kind, Shape, distinct};
use super::write::{describe, is_simple_pattern, prepend_description, write_default, write_keywords};
use crate::schema::resolve;

/// The string formats that both providers support in strict mode.
const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// OpenAI's limits on one schema. `MAX_TEXT` counts the bytes of property names and enum values.
const MAX_DEPTH: usize = 10;
const MAX_PROPERTIES: usize = 5000;
const MAX_ENUM_VALUES: usize = 1000;
const MAX_TEXT: usize = 120_000;
/// An enum of more than `LARGE_ENUM_VALUES` values may contain at most `MAX_LARGE_ENUM_TEXT` bytes.
const LARGE_ENUM_VALUES: usize = 250;
const MAX_LARGE_ENUM_TEXT: usize = 15_000;

/// What is left of Anthropic's limits on the strict tools of one request.
pub(in crate::formats) struct AnthropicBudget {
    tools: usize,
    optional: usize,
    unions: usize,
}

impl Default for AnthropicBudget {
    fn default() -> AnthropicBudget {
        AnthropicBudget { tools: 20, optional: 24, unions: 16 }
    }
}

pub(in crate::formats) fn openai_strict(plain: &Plain) -> Option<Value> {
    // Strict mode makes the model send every property, which a rule such as "this one or that one" may
    // then reject.
    if plain.is_loosened {
        return None;
    }
    // References are kept only if inlining fails, as it does for a recursive schema.
    [References::Inline, References::Keep].into_iter().find_map(|references| {
        let mut reader = Reader::new(&plain.schema, MAX_DEPTH, references);
        let mut writer = Writer { is_openai: true, ..Writer::default() };
        let mut root = writer.root(&reader.shape(&[&plain.schema]).ok()?)?;
        let mut definitions = Object::new();
        while let Some(reference) = writer.references.get_index(definitions.len()).cloned() {
            let shape = reader.shape(&[resolve(&plain.schema, &reference)?]).ok()?;
            definitions
                .insert(reference.strip_prefix("#/$defs/")?.to_owned(), writer.shape(&shape, false)?.into());
        }
        if !definitions.is_empty() {
            root["$defs"] = definitions.into();
        }
        (writer.properties <= MAX_PROPERTIES
            && writer.enum_values <= MAX_ENUM_VALUES
            && writer.text <= MAX_TEXT)
            .then_some(root)
    })
}

pub(in crate::formats) fn anthropic_strict(plain: &Plain, budget: &mut AnthropicBudget) -> Option<Value> {
    let tools = budget.tools.checked_sub(1)?;
    let mut writer = Writer::default();
    let root = writer
        .root(&Reader::new(&plain.schema, MAX_DEPTH, References::Inline).shape(&[&plain.schema]).ok()?)?;
    let optional = budget.optional.checked_sub(writer.optional)?;
    let unions = budget.unions.checked_sub(writer.unions)?;
    *budget = AnthropicBudget { tools, optional, unions };
    Some(root)
}

/// Writes one schema, and counts what the providers limit.
#[derive(Default)]
struct Writer {
    is_openai: bool,
    references: IndexSet<String>,
    properties: usize,
    optional: usize,
    unions: usize,
    enum_values: usize,
    text: usize,
}

impl Writer {
    fn root(&mut self, shape: &Shape) -> Option<Value> {
        let [Form { kind: Kind::Object(fields), .. }] = shape.forms.as_slice() else { return None };
        // At the root, an object with no properties is a tool with no arguments, not a map.
        let mut root = self.object(fields)?;
        if let Some(description) = &shape.description {
            describe(&mut root, description);
        }
        Some(root.into())
    }

    fn shape(&mut self, shape: &Shape, adds_null: bool) -> Option<Object> {
        let mut branches = shape.forms.iter().map(|form| self.form(form)).collect::<Option<Vec<_>>>()?;
        if adds_null && !shape.allows_null() {
            branches.push(typed("null"));
        }
        self.unions += usize::from(branches.len() > 1);
        let is_null = |branch: &Object| branch.get("type").is_some_and(|kind| kind == "null");
        branches.sort_by_key(is_null);
        let has_annotations = shape.description.is_some() || shape.default.is_some();
        let mut schema = match branches.as_mut_slice() {
            [] => return None,
            // Strict mode allows no keyword next to a `$ref`.
            [only] if !(only.contains_key("$ref") && has_annotations) => std::mem::take(only),
            [only, null]
                if self.is_openai && is_null(null) && !is_null(only) && only.contains_key("type") =>
            {
                only["type"] = json!([only["type"], "null"]);
                if let Some(Value::Array(values)) = only.get_mut("enum") {
                    values.push(Value::Null);
                }
                self.enum_values += usize::from(only.contains_key("enum"));
                std::mem::take(only)
            }
            _ => Object::from_iter([("anyOf".to_owned(), branches.into())]),
        };
        prepend_description(&mut schema, shape.description.as_deref());
        let keeps_default = !self.is_openai && schema.contains_key("type");
        write_default(&mut schema, shape.default.as_ref(), |_| keeps_default);
        Some(schema)
    }

    fn form(&mut self, form: &Form) -> Option<Object> {
        let mut schema = match &form.kind {
            Kind::Null => typed("null"),
            Kind::Scalar(name) => typed(name),
            Kind::Array { items, is_tuple: false } => {
                let mut array = typed("array");
                array.insert("items".into(), self.shape(items, false)?.into());
                array
            }
            Kind::Object(fields) if fields.is_closed || !fields.properties.is_empty() => {
                self.object(fields)?
            }
            Kind::Reference(reference) => {
                if reference != "#" {
                    self.references.insert(reference.clone());
                }
                return Some(Object::from_iter([("$ref".to_owned(), reference.as_str().into())]));
            }
            Kind::Any | Kind::Array { .. } | Kind::Object(_) | Kind::Unexpanded { .. } => return None,
        };
        let keywords = distinct(&form.keywords);
        self.count_enum(list(&keywords, "enum"))?;
        if let Some(description) = &form.description {
            describe(&mut schema, description);
        }
        write_keywords(&mut schema, &keywords, |keyword, value| self.is_supported(keyword, value));
        Some(schema)
    }

    fn object(&mut self, fields: &Fields) -> Option<Object> {
        if fields.others.is_some() || !fields.required.iter().all(|name| fields.properties.contains_key(name))
        {
            return None;
        }
        let mut properties = Object::new();
        for (name, shape) in &fields.properties {
            let is_optional = !fields.required.contains(name);
            // OpenAI sends null for an absent property. Repair drops that null only if the schema
            // forbids it, so here the property would count as present.
            if self.is_openai && is_optional && fields.depends_on_presence && shape.allows_null() {
                return None;
            }
            self.count_text(name)?;
            self.properties += 1;
            self.optional += usize::from(is_optional);
            properties.insert(name.clone(), self.shape(shape, is_optional && self.is_openai)?.into());
        }
        let required: Value = properties
            .keys()
            .filter(|name| self.is_openai || fields.required.contains(*name))
            .cloned()
            .collect();
        let mut object = typed("object");
        object.extend(
            [
                ("properties", properties.into()),
                ("required", required),
                ("additionalProperties", false.into()),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        Some(object)
    }

    fn is_supported(&self, keyword: &str, value: &Value) -> bool {
        match keyword {
            "enum" => true,
            "pattern" => value.as_str().is_some_and(is_simple_pattern),
            "format" => value
                .as_str()
                .is_some_and(|format| FORMATS.contains(&format) || (format == "uri" && !self.is_openai)),
            "minItems" => self.is_openai || value == 0 || value == 1,
            "maxItems" | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                self.is_openai
            }
            _ => false,
        }
    }

    fn count_enum(&mut self, values: &[Value]) -> Option<()> {
        let before = self.text;
        for value in values {
            match value {
                Value::Array(_) | Value::Object(_) => return None,
                Value::String(text) => self.count_text(text)?,
                _ => {}
            }
        }
        self.enum_values += values.len();
        (!self.is_openai || values.len() <= LARGE_ENUM_VALUES || self.text - before <= MAX_LARGE_ENUM_TEXT)
            .then_some(())
    }

    /// Counts a name or an enum value towards `MAX_TEXT`. Returns `None` for text that JSON would have
    /// to escape, if the dialect is OpenAI's, which rejects it.
    fn count_text(&mut self, text: &str) -> Option<()> {
        self.text += text.len();
        (!self.is_openai || !text.contains(|c: char| c == '"' || c == '\\' || c.is_control())).then_some(())
    }
}

fn typed(name: &str) -> Object {
    Object::from_iter([("type".to_owned(), name.into())])
}
