//! A simplified model of a schema, with only what the restricted dialects can express: a choice of
//! forms, each of one type, with `$ref` and `allOf` merged in. Rules that cannot be merged, such as
//! `not`, are omitted. The host still enforces them.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::keywords::{Object, list};

/// The alternatives for one value. With no forms, no value is valid.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Shape {
    pub description: Option<String>,
    pub default: Option<Value>,
    pub forms: Vec<Form>,
}

/// One alternative, of a single type.
#[derive(Clone, PartialEq)]
pub(super) struct Form {
    pub kind: Kind,
    pub description: Option<String>,
    /// The keywords that constrain this type, including `enum`.
    pub keywords: Object,
}

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    Any,
    Null,
    Scalar(&'static str),
    /// For a tuple, `items` is the union of the shapes of all its positions.
    Array {
        items: Shape,
        is_tuple: bool,
    },
    Object(Fields),
    /// An array or object that was not expanded, because it is recursive or nested too deeply.
    Unexpanded {
        type_name: &'static str,
        properties: Vec<String>,
    },
    /// A `$ref` that was not inlined.
    Reference(String),
}

#[derive(Clone, PartialEq)]
pub(super) struct Fields {
    pub properties: IndexMap<String, Shape>,
    /// It may name properties that are not declared.
    pub required: IndexSet<String>,
    /// Whether other properties are forbidden.
    pub is_closed: bool,
    /// The shape of other properties, if the schema explicitly allows them.
    pub others: Option<Shape>,
    /// Whether the schema has a rule that may treat an absent property differently from a null one.
    pub depends_on_presence: bool,
}

impl Shape {
    pub fn allows_null(&self) -> bool {
        self.forms.iter().any(|form| matches!(form.kind, Kind::Null | Kind::Any))
    }

    /// Adds an alternative. Schema generators write an enum with documented values as a union of
    /// constants, and this merges those back into one enum.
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
        // Checking every earlier form would take quadratic time, and a duplicate does no harm.
        if !self.forms.iter().rev().take(16).any(|other| *other == form) {
            self.forms.push(form);
        }
    }
}

/// A copy of `keywords` whose `enum` has no duplicates, which merging enums may have left.
pub(super) fn distinct(keywords: &Object) -> Object {
    let (mut keywords, mut seen) = (keywords.clone(), HashSet::new());
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| seen.insert(value.clone()));
    }
    keywords
}
