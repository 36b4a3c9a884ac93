//! Works out which subschemas may apply to which parts of a value. The validator cannot be interrupted,
//! so this bounds its work before it starts, and errs towards counting too much.
//!
//! Work is counted in steps: one step is one subschema applied to one part of the value. A subschema is
//! "in place" if it applies to the same value as its parent, as those of `allOf` and `$ref` do.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::measure::Measure;
use super::references::resolve;

type Object = Map<String, Value>;

const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const EACH_PROPERTY: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
const EACH_ITEM: [&str; 3] = ["additionalItems", "unevaluatedItems", "contains"];

/// A stand-in for the property name that `propertyNames` applies to, since a name is not a `Value`.
static PROPERTY_NAME: Value = Value::Null;

/// The number of bytes that count as one step when text is searched, or copied into an error.
const BYTES_PER_STEP: usize = 256;

/// Which of the validator's two passes to estimate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    /// Only decides whether the value is valid. It applies a `$ref` target to each array or object once.
    Validate,
    /// Lists every error. It caches nothing, and building the errors costs steps too.
    ListErrors,
}

/// The text that patterns apply to, weighted by pattern.
pub(super) struct PatternInput {
    pub strings: usize,
    pub bytes: usize,
}

/// The maximum number of steps that one subschema can take over a whole value.
pub(super) fn steps_per_subschema(value: &Measure) -> usize {
    value.nodes + value.bytes / BYTES_PER_STEP
}

/// The maximum number of steps that validating a value may take.
pub(super) fn budget(value: &Measure) -> usize {
    1_000_000 + 64 * steps_per_subschema(value)
}

/// The maximum number of steps for listing errors. Each step may allocate an error with its own copy of
/// the path, so this is capped, or a large invalid value could fill the host's memory.
pub(super) fn error_budget(value: &Measure) -> usize {
    (100_000 + 4 * steps_per_subschema(value)).min(500_000 / (1 + value.longest_path / BYTES_PER_STEP))
}

/// How many times a schema's in-place subschemas and `contains` are applied. The validator applies them
/// again to find what is unevaluated, so nesting the `unevaluated` keywords takes exponential time.
pub(super) fn applications(schema: &Object) -> usize {
    if schema.contains_key("unevaluatedProperties") || schema.contains_key("unevaluatedItems") {
        3
    } else {
        1
    }
}

/// Whether the value of a `type` keyword, which is one name or a list, has `name`.
pub(super) fn names_type(kind: &Value, name: &str) -> bool {
    kind == name || kind.as_array().is_some_and(|kinds| kinds.iter().any(|one| one == name))
}

/// The steps that searching a long `enum` counts for.
pub(super) fn enum_cost(schema: &Object) -> usize {
    schema.get("enum").and_then(Value::as_array).map_or(0, |options| options.len() / 32)
}

/// The steps that searching a string, or an object's names, counts for.
fn text_cost(schema: &Object, value: &Value) -> usize {
    match value {
        Value::String(text) if text.len() >= BYTES_PER_STEP => {
            one_or_many(schema, &["pattern", "minLength", "maxLength"]).count()
                * (text.len() / BYTES_PER_STEP)
        }
        Value::Object(_) => match map_values(schema, &["patternProperties"]).count()
            + one_or_many(schema, &["propertyNames"]).count()
        {
            0 => 0,
            searches => searches * (names_size(value) / BYTES_PER_STEP),
        },
        _ => 0,
    }
}

fn names_size(value: &Value) -> usize {
    value.as_object().map_or(0, |fields| fields.keys().map(String::len).sum())
}

/// The steps that the errors from one subschema count for. Each missing required name is an error, and
/// an error about `enum`, `const`, `not` or `pattern` contains a copy of that keyword's value.
fn error_cost(schema: &Object, value: &Value) -> usize {
    let dependent =
        map_values(schema, &["dependentRequired", "dependencies"]).filter_map(Value::as_array).flatten();
    let names = value.as_object().map_or(0, |fields| {
        let names = one_or_many(schema, &["required"]).chain(dependent).filter_map(Value::as_str);
        names.filter(|name| !fields.contains_key(*name)).map(|name| 1 + name.len() / BYTES_PER_STEP).sum()
    });
    let options =
        schema.get("enum").filter(|options| options.as_array().is_some_and(|all| !all.contains(value)));
    let copied =
        options.into_iter().chain(schema.get("const")).chain(schema.get("not")).chain(schema.get("pattern"));
    names
        + copied
            .filter_map(|content| Measure::of(content).ok())
            .map(|content| content.nodes / 4 + content.bytes / BYTES_PER_STEP)
            .sum::<usize>()
}

/// The values of these keywords, with each list flattened.
fn one_or_many<'a>(schema: &'a Object, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
    let content = keywords.iter().filter_map(|keyword| schema.get(*keyword));
    content.flat_map(|content| content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice))
}

/// The values in the maps that these keywords contain.
fn map_values<'a>(schema: &'a Object, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
    keywords.iter().filter_map(|keyword| schema.get(*keyword)?.as_object()).flat_map(Map::values)
}

/// The target of the schema's `$ref`, if it has one.
pub(crate) fn target<'a>(root: &'a Value, schema: &Object) -> Option<&'a Value> {
    resolve(root, schema.get("$ref")?.as_str()?)
}

/// The subschemas that apply to the same value as `schema`.
pub(super) fn applied_in_place<'a>(root: &'a Value, schema: &'a Object) -> impl Iterator<Item = &'a Value> {
    let dependent = map_values(schema, &["dependentSchemas", "dependencies"]);
    target(root, schema).into_iter().chain(one_or_many(schema, &IN_PLACE)).chain(dependent)
}

/// The subschemas that apply to properties or items.
pub(super) fn applied_to_parts(schema: &Object) -> impl Iterator<Item = &Value> {
    map_values(schema, &["properties", "patternProperties"])
        .chain(one_or_many(schema, &EACH_PROPERTY))
        .chain(one_or_many(schema, &["propertyNames", "items", "prefixItems"]))
        .chain(one_or_many(schema, &EACH_ITEM))
}

/// Visits `start` and each subschema that applies to the same value.
pub(super) fn visit_in_place<'a>(root: &'a Value, start: &'a Value, visit: &mut dyn FnMut(&'a Object)) {
    let (mut pending, mut seen) = (std::collections::VecDeque::from([start]), HashSet::new());
    while let Some(schema) = pending.pop_front() {
        if let Some(schema) = schema.as_object().filter(|schema| seen.insert(*schema as *const Object)) {
            visit(schema);
            pending.extend(applied_in_place(root, schema));
        }
    }
}

/// Returns whether `pass` over `value` takes at most `budget` steps.
pub(super) fn is_within_budget(root: &Value, value: &Value, budget: usize, pass: Pass) -> bool {
    visit_pairs(root, value, budget, pass, &mut |_, _| {})
}

/// Counts the strings that validating `value` may match against a pattern, and their bytes. Each is
/// multiplied by the `weight` of its pattern.
pub(super) fn pattern_input(
    root: &Value,
    value: &Value,
    budget: usize,
    weight: fn(&str) -> usize,
) -> PatternInput {
    let (mut count, mut bytes, mut known) = (0_usize, 0_usize, HashMap::new());
    visit_pairs(root, value, budget, Pass::Validate, &mut |schema, part| {
        let (text_weight, key_weight) = *known.entry(schema as *const Object).or_insert_with(|| {
            let keys =
                schema.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
            let own = |schema: &Object| schema.get("pattern").and_then(Value::as_str).map_or(0, weight);
            let mut key_weight = keys.map(|pattern| weight(pattern)).fold(0, usize::saturating_add);
            if let Some(names) = schema.get("propertyNames") {
                visit_in_place(root, names, &mut |schema| {
                    key_weight = key_weight.saturating_add(own(schema))
                });
            }
            (own(schema), key_weight)
        });
        let (weight, strings, length) = match part {
            Value::String(text) => (text_weight, 1, text.len()),
            Value::Object(fields) if key_weight > 0 => (key_weight, fields.len(), names_size(part)),
            _ => return,
        };
        count = count.saturating_add(weight.saturating_mul(strings));
        bytes = bytes.saturating_add(weight.saturating_mul(length));
    });
    PatternInput { strings: count, bytes }
}

/// Visits each pair of a subschema and a part of `value`. Returns false if the budget ran out.
pub(super) fn visit_pairs(
    root: &Value,
    value: &Value,
    mut budget: usize,
    pass: Pass,
    visit: &mut dyn FnMut(&Object, &Value),
) -> bool {
    let (mut pending, mut seen) = (vec![(root, value)], HashSet::new());
    while let Some((schema, value)) = pending.pop() {
        let Value::Object(schema) = schema else { continue };
        visit(schema, value);
        let before = pending.len();
        let is_cached = pass == Pass::Validate
            && (value.is_array() || value.is_object())
            && target(root, schema)
                .is_some_and(|target| !seen.insert((target as *const Value, value as *const Value)));
        let applications = applications(schema);
        for _ in 0..applications {
            // The `$ref` target comes first.
            let children = applied_in_place(root, schema).skip(usize::from(is_cached));
            pending.extend(children.map(|child| (child, value)));
        }
        match value {
            Value::Object(fields) => {
                for (name, field) in fields {
                    let declared = schema.get("properties").and_then(|properties| properties.get(name));
                    let rest = one_or_many(schema, &EACH_PROPERTY).filter(|_| declared.is_none());
                    let children =
                        declared.into_iter().chain(rest).chain(map_values(schema, &["patternProperties"]));
                    pending.extend(children.map(|child| (child, field)));
                    pending.extend(schema.get("propertyNames").map(|child| (child, &PROPERTY_NAME)));
                    if pending.len() - before > budget {
                        return false;
                    }
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let positional = ["items", "prefixItems"].into_iter().filter_map(|keyword| {
                        let content = schema.get(keyword)?;
                        content.as_array().map_or(Some(content), |tuple| tuple.get(index))
                    });
                    let again = std::iter::repeat_n(schema.get("contains"), applications - 1).flatten();
                    pending.extend(
                        positional
                            .chain(one_or_many(schema, &EACH_ITEM))
                            .chain(again)
                            .map(|child| (child, item)),
                    );
                }
            }
            _ => {}
        }
        let own = enum_cost(schema)
            + text_cost(schema, value)
            + if pass == Pass::ListErrors { error_cost(schema, value) } else { 0 };
        let Some(left) = budget.checked_sub(own + pending.len() - before) else { return false };
        budget = left;
    }
    true
}
