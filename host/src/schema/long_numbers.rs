//! Passes on a number that is too long for a `Value` as its digits, or refuses it. It is never rounded.

use std::collections::HashSet;

use serde_json::Value;

use super::measure::Measure;
use super::pointer;
use super::walk::{self, Pass};
use crate::tool::json_text::long_number;

/// Replaces each long number with its text. Fails if the schema `root` does not ask for a string there.
pub(super) fn make_strings(root: &Value, value: &mut Value, measure: &Measure) -> Result<(), String> {
    let mut takes_string = HashSet::new();
    walk::visit_pairs(root, value, walk::budget(measure), Pass::Validate, &mut |schema, part| {
        let names_string = |kind| walk::names_type(kind, "string");
        if long_number(part).is_some() && schema.get("type").is_some_and(names_string) {
            takes_string.insert(part as *const Value);
        }
    });
    pointer::visit_parts(value, &mut String::new(), &mut |part, path| {
        let Some(digits) = long_number(part) else { return Ok(()) };
        if !takes_string.contains(&(part as *const Value)) {
            return Err(format!(
                "{}: this number cannot be passed exactly; use an integer of at most 64 bits, or at most 15 digits",
                pointer::display(path)
            ));
        }
        *part = digits.into();
        Ok(())
    })
}
