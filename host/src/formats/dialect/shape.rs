//! A schema reduced to what the narrow dialects can say: a choice of forms, each of one type, with
//! `$ref` and `allOf` merged in. Rules that cannot be merged, such as `not`, are left to the host.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{Object, list};

/// What a value may be. With no forms, nothing fits.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Shape {
    pub description: Option<String>,
    pub default: Option<Value>,
    pub forms: Vec<Form>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Form {
    pub kind: Kind,
    pub description: Option<String>,
    /// The keywords that narrow this type, `enum` among them.
    pub keywords: Object,
}

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    Any,
    Null,
    Scalar(&'static str),
    /// For a tuple, `items` is what any of its places may hold.
    Array {
        items: Shape,
        is_tuple: bool,
    },
    Object(Fields),
    /// An array or object that recurs or lies too deep, with the names of its properties.
    Cut(&'static str, Vec<String>),
    /// A `$ref` that was kept.
    Reference(String),
}

#[derive(Clone, PartialEq)]
pub(super) struct Fields {
    pub properties: IndexMap<String, Shape>,
    /// It may name properties that are not declared.
    pub required: IndexSet<String>,
    /// Whether other properties are forbidden.
    pub is_closed: bool,
    /// What other properties hold, where the schema invites them.
    pub others: Option<Shape>,
    pub minds_presence: bool,
}

impl Shape {
    pub fn allows_null(&self) -> bool {
        self.forms.iter().any(|form| matches!(form.kind, Kind::Null | Kind::Any))
    }

    /// Generators write an enum with documented values as a union of constants. It becomes one again.
    pub fn add(&mut self, mut form: Form) {
        let is_enum = |form: &Form| {
            matches!(form.kind, Kind::Scalar(_))
                && form.keywords.len() == 1
                && form.keywords.contains_key("enum")
        };
        if is_enum(&form) {
            if let ([value], Some(description)) = (list(&form.keywords, "enum"), &form.description) {
                form.description = Some(format!("{value}: {description}"));
            }
            if let Some(last) = self.forms.last_mut().filter(|last| is_enum(last) && last.kind == form.kind) {
                if let (Some(Value::Array(values)), Some(Value::Array(more))) =
                    (last.keywords.get_mut("enum"), form.keywords.shift_remove("enum"))
                {
                    values.extend(more);
                }
                if let Some(more) = form.description {
                    let description = last.description.get_or_insert_default();
                    description.extend([if description.is_empty() { "" } else { "\n" }, &more]);
                }
                return;
            }
        }
        // Looking further back would take quadratic time, and a repeat does no harm.
        if !self.forms.iter().rev().take(16).any(|other| *other == form) {
            self.forms.push(form);
        }
    }
}

/// An `enum` without the repeats that joining several may have left.
pub(super) fn distinct(keywords: &Object) -> Object {
    let (mut keywords, mut seen) = (keywords.clone(), HashSet::new());
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| seen.insert(value.clone()));
    }
    keywords
}
