//! Aliases for the property names that a provider forbids.

use std::collections::HashSet;

use serde_json::Value;

use super::keywords::{Object, entries, list, visit};
use crate::formats::names::{Aliases, Rule};
use crate::schema;

/// Keywords whose keys are names of properties.
const KEYED: [&str; 3] = ["properties", "dependentRequired", "dependentSchemas"];

/// Renames the properties that `rule` forbids, at every depth of an upgraded schema.
pub(in crate::formats) fn alias_keys(schema: &mut Value, rule: Rule) -> Aliases {
    let mut names = HashSet::new();
    visit(schema, &mut |schema| {
        names.extend(entries(schema, "properties").map(|(name, _)| name.clone()));
        names.extend(list(schema, "required").iter().filter_map(Value::as_str).map(str::to_owned));
    });
    let aliases = Aliases::new(names, rule);
    if aliases.is_empty() {
        return aliases;
    }
    let rename_all = |names: &mut Value| {
        for name in names.as_array_mut().into_iter().flatten() {
            *name = aliases.to_provider(name.as_str().unwrap_or_default()).into();
        }
    };
    visit(schema, &mut |schema| {
        if let Some(required) = schema.get_mut("required") {
            rename_all(required);
        }
        for (keyword, content) in schema.iter_mut().filter(|(keyword, _)| KEYED.contains(&keyword.as_str())) {
            let Value::Object(named) = content else { continue };
            *named = std::mem::take(named)
                .into_iter()
                .map(|(name, value)| (aliases.to_provider(&name).to_owned(), value))
                .collect();
            if keyword == "dependentRequired" {
                named.values_mut().for_each(rename_all);
            }
        }
    });
    aliases
}

/// Undoes [`alias_keys`] in a call's arguments. An alias ends in a hash, so no schema is needed to
/// distinguish it from a key that is only data.
pub(in crate::formats) fn restore_keys(aliases: &Aliases, arguments: &mut Value) {
    if aliases.is_empty() {
        return;
    }
    if let Some(Ok(parsed)) = arguments.is_string().then(|| schema::parse_arguments(arguments.clone())) {
        *arguments = parsed;
    }
    let mut pending = vec![arguments];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                let restored = std::mem::take(fields)
                    .into_iter()
                    .map(|(key, field)| (aliases.to_original(&key).to_owned(), field));
                *fields = restored.collect::<Object>();
                pending.extend(fields.values_mut());
            }
            _ => {}
        }
    }
}
