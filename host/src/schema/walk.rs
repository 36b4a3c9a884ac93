//! Which subschemas may apply to which parts of a value. The answer errs towards more: it is used
//! to bound the validator's work before it starts, since it cannot be stopped.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::{Measure, resolve};

type Object = Map<String, Value>;

const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const EACH_PROPERTY: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
const EACH_ITEM: [&str; 3] = ["additionalItems", "unevaluatedItems", "contains"];

/// Stands for a property's name, which is no part of the value.
static NAME: Value = Value::Null;

/// The text that counts for one step when it is searched, or copied into an error.
const BYTES_PER_STEP: usize = 256;

/// The most steps that one subschema may take over all of a value.
pub(super) fn weight(value: &Measure) -> usize {
    value.nodes + value.bytes / BYTES_PER_STEP
}

/// Pairs of a subschema and a part of the value that validation may visit.
pub(super) fn budget(value: &Measure) -> usize {
    1_000_000 + 64 * weight(value)
}

/// The same for listing errors, where each visit may allocate one. It does not grow past a point,
/// so that a large bad value cannot fill the host's memory with them. Each holds its own path.
pub(super) fn error_budget(value: &Measure) -> usize {
    (100_000 + 4 * weight(value)).min(500_000 / (1 + value.longest_path / BYTES_PER_STEP))
}

/// How often a schema's in-place subschemas and `contains` are applied. To learn what is
/// unevaluated the validator applies them again, so nesting these keywords takes exponential time.
pub(super) fn passes(schema: &Object) -> usize {
    if schema.contains_key("unevaluatedProperties") || schema.contains_key("unevaluatedItems") {
        3
    } else {
        1
    }
}

/// The steps that searching a long `enum` counts for.
pub(super) fn scan_cost(schema: &Object) -> usize {
    schema.get("enum").and_then(Value::as_array).map_or(0, |options| options.len() / 32)
}

/// The steps that searching a string, or an object's names, counts for.
fn text_cost(schema: &Object, value: &Value) -> usize {
    match value {
        Value::String(text) if text.len() >= BYTES_PER_STEP => {
            one_or_many(schema, &["pattern", "minLength", "maxLength"]).count()
                * (text.len() / BYTES_PER_STEP)
        }
        Value::Object(_) => match named(schema, &["patternProperties"]).count()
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

/// The steps that one visit's errors count for. There is one for each missing name, and one about
/// an `enum`, a `const` or a `not` holds a copy of it.
fn error_cost(schema: &Object, value: &Value) -> usize {
    let dependent =
        named(schema, &["dependentRequired", "dependencies"]).filter_map(Value::as_array).flatten();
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
            .filter_map(|held| Measure::of(held).ok())
            .map(|held| held.nodes / 4 + held.bytes / BYTES_PER_STEP)
            .sum::<usize>()
}

fn one_or_many<'a>(schema: &'a Object, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
    let held = keywords.iter().filter_map(|keyword| schema.get(*keyword));
    held.flat_map(|held| held.as_array().map_or(std::slice::from_ref(held), Vec::as_slice))
}

fn named<'a>(schema: &'a Object, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
    keywords.iter().filter_map(|keyword| schema.get(*keyword)?.as_object()).flat_map(Map::values)
}

fn target<'a>(root: &'a Value, schema: &Object) -> Option<&'a Value> {
    resolve(root, schema.get("$ref")?.as_str()?)
}

/// The subschemas that apply to the same value as `schema`.
pub(super) fn applied_in_place<'a>(root: &'a Value, schema: &'a Object) -> impl Iterator<Item = &'a Value> {
    let dependent = named(schema, &["dependentSchemas", "dependencies"]);
    target(root, schema).into_iter().chain(one_or_many(schema, &IN_PLACE)).chain(dependent)
}

/// The subschemas that apply to properties or items.
pub(super) fn applied_to_parts(schema: &Object) -> impl Iterator<Item = &Value> {
    named(schema, &["properties", "patternProperties"])
        .chain(one_or_many(schema, &EACH_PROPERTY))
        .chain(one_or_many(schema, &["propertyNames", "items", "prefixItems"]))
        .chain(one_or_many(schema, &EACH_ITEM))
}

/// Visits `start` and each subschema that applies to the same value.
pub(super) fn in_place<'a>(root: &'a Value, start: &'a Value, visit: &mut dyn FnMut(&'a Object)) {
    let (mut pending, mut seen) = (std::collections::VecDeque::from([start]), HashSet::new());
    while let Some(schema) = pending.pop_front() {
        if let Some(schema) = schema.as_object().filter(|schema| seen.insert(*schema as *const Object)) {
            visit(schema);
            pending.extend(applied_in_place(root, schema));
        }
    }
}

/// Whether `value` takes at most `budget` visits.
pub(super) fn fits(root: &Value, value: &Value, budget: usize, remembers: bool) -> bool {
    pairs(root, value, budget, remembers, &mut |_, _| {})
}

/// The strings, and their bytes, that validating `value` may match against a pattern, each
/// multiplied by that pattern's `weight`.
pub(super) fn matched(
    root: &Value,
    value: &Value,
    budget: usize,
    weight: fn(&str) -> usize,
) -> (usize, usize) {
    let (mut count, mut bytes, mut known) = (0_usize, 0_usize, HashMap::new());
    pairs(root, value, budget, true, &mut |schema, part| {
        let (of_text, of_keys) = *known.entry(schema as *const Object).or_insert_with(|| {
            let keys =
                schema.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
            let own = |schema: &Object| schema.get("pattern").and_then(Value::as_str).map_or(0, weight);
            let mut of_keys = keys.map(|pattern| weight(pattern)).fold(0, usize::saturating_add);
            if let Some(names) = schema.get("propertyNames") {
                in_place(root, names, &mut |schema| of_keys = of_keys.saturating_add(own(schema)));
            }
            (own(schema), of_keys)
        });
        let (weight, strings, length) = match part {
            Value::String(text) => (of_text, 1, text.len()),
            Value::Object(fields) if of_keys > 0 => (of_keys, fields.len(), names_size(part)),
            _ => return,
        };
        count = count.saturating_add(weight.saturating_mul(strings));
        bytes = bytes.saturating_add(weight.saturating_mul(length));
    });
    (count, bytes)
}

/// Visits each pair of a subschema and a part of `value`, and returns false if the budget ran out.
/// With `remembers`, a `$ref` target meets each container once, as in the validator's own fast path.
pub(super) fn pairs(
    root: &Value,
    value: &Value,
    mut budget: usize,
    remembers: bool,
    visit: &mut dyn FnMut(&Object, &Value),
) -> bool {
    let (mut pending, mut seen) = (vec![(root, value)], HashSet::new());
    while let Some((schema, value)) = pending.pop() {
        let Value::Object(schema) = schema else { continue };
        visit(schema, value);
        let before = pending.len();
        let is_known = remembers
            && (value.is_array() || value.is_object())
            && target(root, schema)
                .is_some_and(|target| !seen.insert((target as *const Value, value as *const Value)));
        let passes = passes(schema);
        for _ in 0..passes {
            let children = applied_in_place(root, schema).skip(usize::from(is_known));
            pending.extend(children.map(|child| (child, value)));
        }
        match value {
            Value::Object(fields) => {
                for (name, field) in fields {
                    let declared = schema.get("properties").and_then(|properties| properties.get(name));
                    let rest = one_or_many(schema, &EACH_PROPERTY).filter(|_| declared.is_none());
                    let children =
                        declared.into_iter().chain(rest).chain(named(schema, &["patternProperties"]));
                    pending.extend(children.map(|child| (child, field)));
                    pending.extend(schema.get("propertyNames").map(|child| (child, &NAME)));
                    if pending.len() - before > budget {
                        return false;
                    }
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let placed = ["items", "prefixItems"].into_iter().filter_map(|keyword| {
                        match schema.get(keyword)? {
                            Value::Array(tuple) => tuple.get(index),
                            each => Some(each),
                        }
                    });
                    let again = std::iter::repeat_n(schema.get("contains"), passes - 1).flatten();
                    pending.extend(
                        placed.chain(one_or_many(schema, &EACH_ITEM)).chain(again).map(|child| (child, item)),
                    );
                }
            }
            _ => {}
        }
        let own = scan_cost(schema)
            + text_cost(schema, value)
            + if remembers { 0 } else { error_cost(schema, value) };
        let Some(left) = budget.checked_sub(own + pending.len() - before) else { return false };
        budget = left;
    }
    true
}
