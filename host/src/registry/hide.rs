//! Removes hidden arguments from the schema that a model sees.

use serde_json::Value;

use crate::schema::{Measure, localise, resolve};
use crate::tool::{Definition, Problem, text};

/// The maximum number of bytes of `$ref` targets that hiding arguments may copy.
const MAX_COPIED: usize = 1 << 20;

/// Sets the definition's `model_schema` to one without the top-level properties that are hidden.
pub(super) fn hide_arguments(
    definition: &mut Definition,
    is_hidden: &dyn Fn(&str) -> bool,
) -> Result<(), Problem> {
    let schema = definition.model_schema();
    let root = localise(schema).unwrap_or_else(|_| schema.clone());
    let mut smaller = root.clone();
    let mut copied = 0;
    hide(&mut smaller, &root, is_hidden, &mut copied);
    if copied > MAX_COPIED {
        let limit = text::size(MAX_COPIED);
        return Err(definition
            .problem(format_args!("its model_schema is larger than {limit} with each `$ref` copied")));
    }
    definition.traits.model_schema = Some(smaller);
    Ok(())
}

/// Removes the hidden properties from `schema` and from its `$ref`, `allOf` and union subschemas.
/// `copied` counts the bytes of the `$ref` targets that it copies.
fn hide(schema: &mut Value, root: &Value, is_hidden: &dyn Fn(&str) -> bool, copied: &mut usize) {
    let Value::Object(object) = schema else { return };
    // The target may also describe a nested value, which keeps its properties, so change a copy.
    let target = object.get("$ref").and_then(Value::as_str).and_then(|reference| resolve(root, reference));
    if let Some(Value::Object(target)) = target.filter(|_| *copied <= MAX_COPIED) {
        object.shift_remove("$ref");
        let copy = target.iter().filter(|(key, _)| !matches!(key.as_str(), "$defs" | "definitions"));
        let copy: Value = copy.map(|(key, value)| (key.clone(), value.clone())).collect();
        *copied += Measure::of(&copy).map_or(MAX_COPIED + 1, |size| size.bytes);
        if let Value::Array(all) = object.entry("allOf").or_insert_with(|| Value::Array(Vec::new())) {
            all.push(copy);
        }
    }
    for (keyword, content) in object {
        match (keyword.as_str(), content) {
            ("properties", Value::Object(properties)) => properties.retain(|name, _| !is_hidden(name)),
            ("required", Value::Array(names)) => names.retain(|name| !name.as_str().is_some_and(is_hidden)),
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                branches.iter_mut().for_each(|branch| hide(branch, root, is_hidden, copied));
            }
            _ => {}
        }
    }
}
