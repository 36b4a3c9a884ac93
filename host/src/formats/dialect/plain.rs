//! Rewrites a schema's root as a plain object with `properties`, which every provider requires.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::keywords::{Object, entries, is_never, list, target, visit};
use super::upgrade::upgrade;
use super::write::{describe, is_portable_pattern, move_patterns};
use crate::tool::text;

/// The keywords that no provider accepts at the root.
const FORBIDDEN_AT_ROOT: [&str; 10] =
    ["$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum", "const"];
/// The maximum number of unions, of alternatives in each, and of names in each alternative, that the
/// root's description lists.
const MAX_DESCRIBED: usize = 16;
/// The maximum number of required names to read, since many references can share one long list. Any
/// further properties are declared as optional.
const MAX_REQUIRED: usize = 100_000;

/// A schema in draft 2020-12 with none of the [`FORBIDDEN_AT_ROOT`] keywords at its root.
pub(in crate::formats) struct Plain {
    pub schema: Value,
    /// Whether flattening the root lost rules about which properties go together.
    pub(super) is_loosened: bool,
}

impl Plain {
    /// The error is a phrase to follow "its schema".
    pub fn new(schema: &Value) -> Result<Plain, String> {
        let mut root = upgrade(schema);
        let mut is_loosened = false;
        if FORBIDDEN_AT_ROOT.iter().any(|keyword| root.contains_key(*keyword)) {
            (root, is_loosened) = flatten(&root.into())?;
        }
        root.insert("type".into(), "object".into());
        root.entry("properties").or_insert_with(|| json!({}));
        let mut schema = Value::Object(root);
        visit(&mut schema, &mut |schema| move_patterns(schema, is_portable_pattern));
        Ok(Plain { schema, is_loosened })
    }

    /// The schema with `items` on every array.
    pub fn for_openai(mut self) -> Value {
        visit(&mut self.schema, &mut |schema| {
            if schema.get("type").is_some_and(|kind| kind == "array")
                || list(schema, "type").contains(&"array".into())
            {
                schema.entry("items").or_insert_with(|| json!({}));
            }
        });
        self.schema
    }
}

/// Merges the root into one object with the properties of every branch. A property stays required only
/// if all branches require it. Also returns whether any rule was lost.
fn flatten(root: &Value) -> Result<(Object, bool), String> {
    let (certain, possible) = (root_layers(root, false), root_layers(root, true));
    if certain.iter().any(|layer| is_never(layer)) {
        return Err("allows no arguments at all".into());
    }
    let mut flat = Object::new();
    for (keyword, value) in certain.iter().copied().flatten() {
        if !FORBIDDEN_AT_ROOT.contains(&keyword.as_str()) && !flat.contains_key(keyword) {
            flat.insert(keyword.clone(), value.clone());
        }
    }
    let always = declarations(&certain);
    let properties = declarations(&possible).into_iter().map(|(name, sometimes)| {
        let always = always.get(name).filter(|schemas| schemas.iter().any(|schema| **schema != json!({})));
        let (keyword, schemas) = always.map_or(("anyOf", &sometimes), |always| ("allOf", always));
        let mut schemas: Vec<_> = schemas.iter().copied().filter(|schema| **schema != json!({})).collect();
        (
            name.to_owned(),
            if schemas.len() > 1 {
                json!({keyword: schemas})
            } else {
                schemas.pop().cloned().unwrap_or(json!({}))
            },
        )
    });
    flat.insert("properties".into(), properties.collect());

    let mut requirements = Requirements { root, names_left: MAX_REQUIRED };
    let required = requirements.of(root);
    flat.shift_remove("required");
    if !required.is_empty() {
        flat.insert("required".into(), required.iter().copied().collect());
    }
    let unions = certain.iter().flat_map(|layer| [list(layer, "oneOf"), list(layer, "anyOf")]);
    for branches in
        unions.filter(|branches| (2..=MAX_DESCRIBED).contains(&branches.len())).take(MAX_DESCRIBED)
    {
        let branches: Vec<_> = branches.iter().map(|branch| requirements.summary(branch)).collect();
        describe(&mut flat, &format!("Give one of: {}.", branches.join("; or ")));
    }
    let has_rule =
        |layer: &&Object| ["not", "if", "enum", "const"].iter().any(|keyword| layer.contains_key(*keyword));
    Ok((flat, possible.len() > certain.len() || certain.iter().any(has_rule)))
}

/// The schemas that always apply to the root value. If `with_branches` is set, also those that apply
/// conditionally.
fn root_layers(root: &Value, with_branches: bool) -> Vec<&Object> {
    let (mut pending, mut seen, mut found) = (vec![root], HashSet::new(), Vec::new());
    while let Some(schema) = pending.pop() {
        let Some(schema) = schema.as_object().filter(|schema| seen.insert(*schema as *const Object)) else {
            continue;
        };
        found.push(schema);
        let mut next: Vec<_> = target(root, schema).into_iter().chain(list(schema, "allOf")).collect();
        if with_branches {
            next.extend(list(schema, "anyOf").iter().chain(list(schema, "oneOf")));
            next.extend(["then", "else"].iter().filter_map(|keyword| schema.get(*keyword)));
        }
        pending.extend(next.into_iter().rev());
    }
    found
}

/// Each property's distinct schemas.
fn declarations<'a>(layers: &[&'a Object]) -> IndexMap<&'a str, IndexSet<&'a Value>> {
    let mut declarations = IndexMap::<_, IndexSet<_>>::new();
    for (name, schema) in layers.iter().flat_map(|layer| entries(layer, "properties")) {
        declarations.entry(name.as_str()).or_default().insert(schema);
    }
    declarations
}

/// Finds required properties, reading at most [`MAX_REQUIRED`] names in all.
struct Requirements<'a> {
    root: &'a Value,
    names_left: usize,
}

impl<'a> Requirements<'a> {
    /// The properties that every object which matches `schema` must have.
    fn of(&mut self, schema: &'a Value) -> IndexSet<&'a str> {
        let Value::Object(object) = schema else { return IndexSet::new() };
        let own = list(object, "required").iter().filter_map(Value::as_str).take(self.names_left);
        let mut names: IndexSet<_> = own.collect();
        self.names_left -= names.len();
        for part in target(self.root, object).into_iter().chain(list(object, "allOf")) {
            names.extend(self.of(part));
        }
        for union in ["anyOf", "oneOf"] {
            let branches = list(object, union).iter().map(|branch| self.of(branch));
            names.extend(branches.reduce(|all, one| &all & &one).unwrap_or_default());
        }
        names
    }

    /// Describes what a branch requires, such as "`kind` = 1 and `radius`".
    fn summary(&mut self, branch: &'a Value) -> String {
        let declared = branch.as_object().and_then(|branch| target(self.root, branch)).unwrap_or(branch);
        let word = |name: &str| match declared["properties"][name].get("const") {
            Some(value) => format!("`{name}` = {value}"),
            None => format!("`{name}`"),
        };
        let words: Vec<_> = self.of(branch).into_iter().take(MAX_DESCRIBED).map(word).collect();
        let words = if words.is_empty() { "nothing more".to_owned() } else { words.join(" and ") };
        let purpose = declared["description"].as_str().map(|purpose| format!(" ({purpose})"));
        text::one_line(&(words + &purpose.unwrap_or_default()), 400)
    }
}
