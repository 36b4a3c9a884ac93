//! Repairs the mistakes that models make in arguments, where the schema allows only one interpretation.
//!
//! Repair works from the validator's errors, so it need not interpret `$ref`, conditionals and unions
//! itself. There are four repairs: JSON that was sent as a string is decoded, a value that should be a
//! string is encoded, an optional property that is invalid as null or an empty string is dropped, and
//! `7.0` becomes `7` for an integer.

use std::collections::{BTreeMap, HashMap};

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value;

use super::measure::{Measure, whole_float};
use super::pointer;
use super::walk::{self, Pass};
use crate::tool::json_text::{long_number, parse_json};

/// Above this magnitude a float cannot represent every integer, so digits may have been lost.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// A change at a JSON pointer: a new value, or `None` to drop the property.
pub(super) type Edit = (String, Option<Value>);

/// The edits that some errors call for.
#[derive(PartialEq)]
struct Plan {
    edits: BTreeMap<String, Option<Value>>,
    /// Whether every one of the errors has an edit.
    is_complete: bool,
}

/// Where a value may be encoded as a string. Any value can be, so in a union that is the last resort.
#[derive(Clone, Copy, PartialEq)]
enum Encode<'a> {
    Nowhere,
    /// Only in the parts of the value at this pointer.
    Inside(&'a str),
    Anywhere,
}

/// The edits that would fix `errors`. It is empty if none can be repaired.
pub(super) fn plan(errors: &[ValidationError]) -> Vec<Edit> {
    plan_for(errors, Encode::Anywhere).edits.into_iter().collect()
}

fn plan_for(errors: &[ValidationError], encode: Encode) -> Plan {
    let (mut edits, mut unrepaired) = (BTreeMap::new(), Vec::new());
    for error in errors {
        let path = error.instance_path().as_str();
        let may_encode = encode != Encode::Nowhere && encode != Encode::Inside(path);
        let encoded = || (may_encode && wants_only_text(error)).then(|| encoded(error.instance()))?;
        if let Some(repaired) = decoded(error).or_else(|| as_integer(error)).or_else(encoded) {
            edits.insert(path.to_owned(), Some(repaired));
        } else if is_placeholder(error) {
            edits.entry(path.to_owned()).or_insert(None);
        } else if let Some(plan) = plan_for_union(error, encode) {
            edits.extend(plan.edits);
        } else {
            unrepaired.push(path);
        }
    }
    let is_complete = unrepaired.iter().all(|path| edits.contains_key(*path));
    Plan { edits, is_complete }
}

/// The plan for a failed `anyOf` or `oneOf`, if all the branches that can be repaired agree on it.
fn plan_for_union(error: &ValidationError, encode: Encode) -> Option<Plan> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return None };
    let inside = (encode != Encode::Nowhere).then(|| Encode::Inside(error.instance_path().as_str()));
    for encode in [Encode::Nowhere].into_iter().chain(inside) {
        let plans = context.iter().map(|branch| plan_for(branch, encode));
        let mut plans = plans.filter(|plan| plan.is_complete && !plan.edits.is_empty());
        if let Some(first) = plans.next() {
            return plans.all(|other| other == first).then_some(first);
        }
    }
    None
}

/// Whether the failed keyword takes a string, and otherwise at most null.
fn wants_only_text(error: &ValidationError) -> bool {
    let is_text = |kind| matches!(kind, JsonType::String | JsonType::Null);
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(wanted) } => *wanted == JsonType::String,
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            wanted.contains(JsonType::String) && wanted.iter().all(is_text)
        }
        Kind::Enum { options } => options.as_array().is_some_and(|all| {
            all.iter().all(|option| option.is_string() || option.is_null())
                && encoded(error.instance()).is_some_and(|text| all.contains(&text))
        }),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let path = error.instance_path().as_str();
            let has = |branch: &[ValidationError], test: fn(&ValidationError) -> bool| {
                branch.iter().any(|own| own.instance_path().as_str() == path && test(own))
            };
            let wants_null = |error: &ValidationError| {
                matches!(error.kind(), Kind::Type { kind: TypeKind::Single(JsonType::Null) })
            };
            let mut others = context.iter().filter(|branch| !has(branch, wants_null)).peekable();
            others.peek().is_some() && others.all(|branch| has(branch, wants_only_text))
        }
        _ => false,
    }
}

/// The value's JSON text, if that is the only text that the model can have meant. `1.1` may have been
/// written as `1.10`, and `["a", "b"]` may stand for two lines.
fn encoded(value: &Value) -> Option<Value> {
    let has_one_text = match value {
        Value::Bool(_) | Value::Object(_) => true,
        Value::Number(number) => !number.is_f64(),
        Value::Array(items) => items.iter().any(|item| item.is_object() || item.is_array()),
        Value::Null | Value::String(_) => false,
    };
    has_one_text.then(|| value.to_string().into())
}

/// Decodes a string as JSON, if the result is what the failed keyword expects.
fn decoded(error: &ValidationError) -> Option<Value> {
    let json = error.instance().as_str()?.trim();
    if !matches!(error.kind(), Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. }) {
        return None;
    }
    let mut value: Value = match json {
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        _ => parse_json(json).ok().filter(|value| long_number(value).is_none())?,
    };
    if let Some(whole) = whole_float(&value).filter(|whole| whole.abs() <= MAX_EXACT)
        && !matches!(error.kind(), Kind::Type { .. })
    {
        value = (whole as i64).into();
    }
    let same = |option: &Value| *option == value || (option.is_f64() && option.as_f64() == value.as_f64());
    let is_wanted = match error.kind() {
        Kind::Type { kind: TypeKind::Single(wanted) } => is_of_type(&value, &wanted.to_string()),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            wanted.iter().any(|one| is_of_type(&value, &one.to_string()))
        }
        Kind::Enum { options } => options.as_array()?.iter().any(same),
        Kind::Constant { expected_value } => same(expected_value),
        _ => false,
    };
    (is_wanted && !value.is_string()).then_some(value)
}

/// Converts `7.0` to `7` where it failed as an integer, which happens only in draft 4.
fn as_integer(error: &ValidationError) -> Option<Value> {
    let whole = whole_float(error.instance()).filter(|whole| whole.abs() <= MAX_EXACT)?;
    let is_wanted = match error.kind() {
        Kind::Type { kind: TypeKind::Single(wanted) } => wanted.to_string() == "integer",
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            wanted.iter().any(|one| one.to_string() == "integer")
        }
        _ => false,
    };
    is_wanted.then(|| (whole as i64).into())
}

pub(crate) fn is_of_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(_) => {
            name == "number" || (name == "integer" && (!value.is_f64() || whole_float(value).is_some()))
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

/// Whether the error is about a null or an empty string in a declared property. An entry of a map
/// or a list is data, and dropping it would be a guess.
fn is_placeholder(error: &ValidationError) -> bool {
    let value = error.instance().as_ref();
    if !value.is_null() && value != "" {
        return false;
    }
    // The last keyword that descends into the value shows whether this is a declared property.
    let path = error.evaluation_path().to_string();
    let (mut steps, mut is_declared) = (path.split('/'), false);
    while let Some(keyword) = steps.next() {
        match keyword {
            "properties" | "patternProperties" => {
                is_declared = steps.next().is_some() && keyword == "properties"
            }
            "dependentSchemas" | "dependencies" => drop(steps.next()),
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => is_declared = false,
            "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" => {
                is_declared = false
            }
            _ => {}
        }
    }
    is_declared
}

pub(super) fn apply(edits: Vec<Edit>, value: &mut Value) {
    for (path, edit) in edits {
        if let Some(replacement) = edit {
            if let Some(target) = value.pointer_mut(&path) {
                *target = replacement;
            }
        } else if let Some((parent, name)) = path.rsplit_once('/')
            && let Some(Value::Object(parent)) = value.pointer_mut(parent)
        {
            parent.shift_remove(&pointer::unescape(name));
        }
    }
}

/// Turns `7.0` into `7` where the schema expects an integer. JSON Schema accepts both, but most guests
/// accept only `7`.
pub(super) fn make_integers(root: &Value, value: &mut Value, measure: &Measure) -> Result<(), String> {
    // For each whole float, by address, whether it should become an integer.
    let mut wanted = HashMap::new();
    walk::visit_pairs(root, value, walk::budget(measure), Pass::Validate, &mut |schema, part| {
        let Some(whole) = whole_float(part) else { return };
        let values_of = |keyword| {
            schema
                .get(keyword)
                .map_or(&[][..], |one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice))
        };
        let (names, mut options) = (values_of("type"), values_of("enum").iter().chain(schema.get("const")));
        if names.iter().any(|name| name == "number") {
            wanted.insert(part as *const Value, false);
        } else if names.iter().any(|name| name == "integer")
            || options.any(|option| option.as_i64() == Some(whole as i64))
        {
            wanted.entry(part as *const Value).or_insert(true);
        }
    });
    if !wanted.values().any(|is_integer| *is_integer) {
        return Ok(());
    }
    pointer::visit_parts(value, &mut String::new(), &mut |part, path| {
        match whole_float(part).filter(|_| wanted.get(&(part as *const Value)) == Some(&true)) {
            Some(whole) if whole.abs() > MAX_EXACT => {
                let path = pointer::display(path);
                return Err(format!("{path}: expected an integer of at most 64 bits, in plain digits"));
            }
            Some(whole) => *part = (whole as i64).into(),
            None => {}
        }
        Ok(())
    })
}
