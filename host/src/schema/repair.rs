//! Mends the mistakes that models make in arguments, where the schema leaves one reading.
//!
//! The validator's errors say what to mend, so `$ref`, conditionals and unions need no second
//! interpreter here. There are three repairs: JSON that was sent as a string is decoded, a null or
//! an empty string that fails an optional property is dropped, and `7.0` becomes `7` for an integer.

use std::collections::{BTreeMap, HashMap};

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::{Map, Value};

use super::bounds::whole_float;
use super::{Measure, references, walk};
use crate::tool::text;

/// Beyond this a float has lost digits that an integer would keep.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// A change at a JSON pointer: a new value, or `None` to drop the property.
pub(super) type Edit = (String, Option<Value>);

/// The object that a model meant by `arguments`, which may be JSON text, once or twice encoded.
pub(crate) fn parse_arguments(mut arguments: Value) -> Result<Value, String> {
    for _ in 0..3 {
        let Value::String(json) = &arguments else { break };
        let json = json.trim_start_matches('\u{feff}').trim();
        arguments = match serde_json::from_str(json) {
            _ if json.is_empty() => Value::Null,
            Ok(parsed) => parsed,
            Err(error) if error.is_eof() => {
                return Err("the JSON is cut off; send the whole object again".into());
            }
            Err(error) if error.to_string().starts_with("recursion") => {
                return Err("nested more than 127 levels deep".into());
            }
            Err(error) => return Err(format!("expected a JSON object, but this is not JSON: {error}")),
        };
    }
    match arguments {
        Value::Object(_) => Ok(arguments),
        Value::Null => Ok(Map::new().into()),
        other => Err(format!("expected a JSON object, got {}", text::type_of(&other))),
    }
}

pub(super) fn plan(errors: &[ValidationError]) -> Vec<Edit> {
    mend(errors).0.into_iter().collect()
}

/// The edits that `errors` call for, and whether they answer every one.
fn mend(errors: &[ValidationError]) -> (BTreeMap<String, Option<Value>>, bool) {
    let (mut edits, mut unanswered) = (BTreeMap::new(), Vec::new());
    for error in errors {
        let path = error.instance_path().as_str();
        if let Some(decoded) = decoded(error).or_else(|| as_integer(error)) {
            edits.insert(path.to_owned(), Some(decoded));
        } else if is_placeholder(error) {
            edits.entry(path.to_owned()).or_insert(None);
        } else if let Some(only) = only_mendable_branch(error) {
            edits.extend(only);
        } else {
            unanswered.push(path);
        }
    }
    let is_complete = unanswered.iter().all(|path| edits.contains_key(*path));
    (edits, is_complete)
}

fn only_mendable_branch(error: &ValidationError) -> Option<BTreeMap<String, Option<Value>>> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else { return None };
    let mut plans =
        context.iter().map(|branch| mend(branch)).filter(|(edits, complete)| *complete && !edits.is_empty());
    let first = plans.next()?;
    plans.all(|other| other == first).then_some(first.0)
}

/// The value that a string spells, if it is what the failed keyword wants.
fn decoded(error: &ValidationError) -> Option<Value> {
    let json = error.instance().as_str()?.trim();
    if !matches!(error.kind(), Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. }) {
        return None;
    }
    let mut value: Value = match json {
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        _ => serde_json::from_str(json).ok()?,
    };
    if let Some(whole) = whole_float(&value) {
        // Digits that did not fit 64 bits were rounded on the way.
        if json.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') && whole.abs() > MAX_EXACT {
            return None;
        }
        if whole.abs() <= MAX_EXACT && !matches!(error.kind(), Kind::Type { .. }) {
            value = (whole as i64).into();
        }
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

/// Draft 4 alone does not count `7.0` as an integer.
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

fn is_of_type(value: &Value, name: &str) -> bool {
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
    // The last keyword that stepped into a part of the value says what kind of part this is.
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
        match (edit, path.rsplit_once('/')) {
            (Some(decoded), _) => drop(value.pointer_mut(&path).map(|place| *place = decoded)),
            (None, Some((parent, name))) => {
                let parent = value.pointer_mut(parent).and_then(Value::as_object_mut);
                parent.and_then(|parent| parent.shift_remove(&name.replace("~1", "/").replace("~0", "~")));
            }
            (None, None) => {}
        }
    }
}

/// Turns `7.0` into `7` where only an integer fits. The schema takes both, and most guests only one.
pub(super) fn make_integers(root: &Value, value: &mut Value, measure: &Measure) -> Result<(), String> {
    let mut wanted = HashMap::new();
    walk::pairs(root, value, walk::budget(measure), true, &mut |schema, part| {
        let Some(whole) = whole_float(part) else { return };
        let held = |keyword| {
            schema
                .get(keyword)
                .map_or(&[][..], |one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice))
        };
        let (names, mut options) = (held("type"), held("enum").iter().chain(schema.get("const")));
        if names.iter().any(|name| name == "number") {
            wanted.insert(part as *const Value, false);
        } else if names.iter().any(|name| name == "integer")
            || options.any(|option| option.as_i64() == Some(whole as i64))
        {
            wanted.entry(part as *const Value).or_insert(true);
        }
    });
    if wanted.values().any(|is_integer| *is_integer) {
        convert(value, &wanted, &mut String::new())
    } else {
        Ok(())
    }
}

fn convert(value: &mut Value, wanted: &HashMap<*const Value, bool>, path: &mut String) -> Result<(), String> {
    if let Some(whole) = whole_float(value).filter(|_| wanted.get(&(value as *const Value)) == Some(&true)) {
        if whole.abs() > MAX_EXACT {
            return Err(format!(
                "{}: expected an integer of at most 64 bits, in plain digits",
                super::explain::place(path)
            ));
        }
        *value = (whole as i64).into();
    }
    let mut enter = |key: &str, part: &mut Value| {
        let length = references::push(path, key);
        convert(part, wanted, path).map(|()| path.truncate(length))
    };
    match value {
        Value::Array(items) => {
            items.iter_mut().enumerate().try_for_each(|(index, item)| enter(&index.to_string(), item))
        }
        Value::Object(fields) => fields.iter_mut().try_for_each(|(name, field)| enter(name, field)),
        _ => Ok(()),
    }
}
