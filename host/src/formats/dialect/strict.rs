//! The strict dialects, in which a provider constrains the model's output to the schema. A schema
//! that one cannot express gives `None`, and its tool is declared as usual.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::reader::Reader;
use super::shape::{Fields, Form, Kind, Shape, distinct};
use super::{Object, Plain, describe, is_simple_pattern, list, write_keywords};
use crate::schema::resolve;

const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// OpenAI's limits on one schema. The text is that of property names and enum values.
const MAX_DEPTH: usize = 10;
const MAX_PROPERTIES: usize = 5000;
const MAX_ENUM_VALUES: usize = 1000;
const MAX_TEXT: usize = 120_000;
/// An enum of more than this many values may hold only that much text.
const LARGE_ENUM: (usize, usize) = (250, 15_000);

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
    // Every property must be sent, which a rule such as "this one or that one" may then refuse.
    if plain.is_loosened {
        return None;
    }
    // References stay only where inlining fails, as it does for a recursive schema.
    [false, true].into_iter().find_map(|keeps_references| {
        let mut reader = Reader::new(&plain.schema, MAX_DEPTH, keeps_references);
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
    let root = writer.root(&Reader::new(&plain.schema, MAX_DEPTH, false).shape(&[&plain.schema]).ok()?)?;
    let (optional, unions) =
        (budget.optional.checked_sub(writer.optional)?, budget.unions.checked_sub(writer.unions)?);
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
        shape.description.iter().for_each(|description| describe(&mut root, description));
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
        let has_notes = shape.description.is_some() || shape.default.is_some();
        let mut schema = match branches.as_mut_slice() {
            [] => return None,
            // A `$ref` may have no siblings.
            [only] if !(only.contains_key("$ref") && has_notes) => std::mem::take(only),
            [only, null]
                if self.is_openai && is_null(null) && !is_null(only) && only.contains_key("type") =>
            {
                only["type"] = json!([only["type"], "null"]);
                only.get_mut("enum")
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .for_each(|values| values.push(Value::Null));
                self.enum_values += usize::from(only.contains_key("enum"));
                std::mem::take(only)
            }
            _ => Object::from_iter([("anyOf".to_owned(), branches.into())]),
        };
        let own = schema.shift_remove("description");
        shape
            .description
            .as_deref()
            .into_iter()
            .chain(own.as_ref().and_then(Value::as_str))
            .for_each(|line| describe(&mut schema, line));
        let default = shape
            .default
            .iter()
            .filter(|default| !default.is_null())
            .map(|default| ("default".to_owned(), default.clone()));
        let keeps_default = !self.is_openai && schema.contains_key("type");
        write_keywords(&mut schema, &default.collect(), |_, _| keeps_default);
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
                self.references.extend((reference != "#").then(|| reference.clone()));
                return Some(Object::from_iter([("$ref".to_owned(), reference.as_str().into())]));
            }
            Kind::Any | Kind::Array { .. } | Kind::Object(_) | Kind::Cut(..) => return None,
        };
        let keywords = distinct(&form.keywords);
        self.count_enum(list(&keywords, "enum"))?;
        form.description.iter().for_each(|description| describe(&mut schema, description));
        write_keywords(&mut schema, &keywords, |keyword, value| self.keeps(keyword, value));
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
            // The host drops a null that stands for "absent", but not one that the schema allows.
            if self.is_openai && is_optional && fields.minds_presence && shape.allows_null() {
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

    fn keeps(&self, keyword: &str, value: &Value) -> bool {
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
        (!self.is_openai || values.len() <= LARGE_ENUM.0 || self.text - before <= LARGE_ENUM.1).then_some(())
    }

    /// OpenAI's grammar takes no literal that JSON would have to escape.
    fn count_text(&mut self, text: &str) -> Option<()> {
        self.text += text.len();
        (!self.is_openai || !text.contains(|c: char| c == '"' || c == '\\' || c.is_control())).then_some(())
    }
}

fn typed(name: &str) -> Object {
    Object::from_iter([("type".to_owned(), name.into())])
}
