//! Rewrites a schema of draft 4 or later as draft 2020-12.

use std::collections::{HashMap, HashSet, VecDeque};

use indexmap::IndexSet;
use jsonschema::Draft;
use serde_json::{Value, json};

use super::keywords::{
    ANNOTATIONS, LIST_KEYWORDS, MAP_KEYWORDS, Object, SUBSCHEMA_KEYWORDS, entries, target,
};
use super::layers::{TYPES, is_of_type};
use crate::schema::{draft_of, localise, resolve};

/// The formats that draft 2020-12 defines.
const FORMATS: [&str; 19] = [
    "date-time",
    "date",
    "time",
    "duration",
    "email",
    "idn-email",
    "hostname",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "iri",
    "iri-reference",
    "uuid",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
    "regex",
];

/// Returns an equivalent schema in which each `$ref` is `#` or `#/$defs/NAME`, each definition is used,
/// subschemas are objects, and formats are standard. `schema` must be one that compiles.
pub(crate) fn upgrade(schema: &Value) -> Object {
    let Ok(root) = localise(schema) else { return Object::new() };
    let mut upgrade = Upgrade {
        root: &root,
        ignores_siblings: matches!(draft_of(schema), Draft::Draft4 | Draft::Draft6 | Draft::Draft7),
        targets: HashMap::new(),
        names: HashMap::new(),
        taken: HashSet::new(),
        pending: VecDeque::new(),
        is_hoisting: false,
    };
    upgrade.find_targets(&root);
    let mut upgraded = upgrade.schema(&root);
    upgrade.is_hoisting = true;
    let mut definitions = Object::new();
    while let Some((name, target)) = upgrade.pending.pop_front() {
        definitions.insert(name, upgrade.schema(target).into());
    }
    if !definitions.is_empty() {
        upgraded.insert("$defs".into(), definitions.into());
    }
    upgraded
}

/// The state of one upgrade. Renaming a keyword would break each pointer that goes through it, so every
/// target of a `$ref` is copied to `$defs`.
struct Upgrade<'a> {
    root: &'a Value,
    /// Up to draft 7, the keywords next to a `$ref` are ignored.
    ignores_siblings: bool,
    /// The last step of the pointer to each target.
    targets: HashMap<*const Value, &'a str>,
    /// The name in `$defs` of each target that has been referred to.
    names: HashMap<*const Value, String>,
    /// The names in use in `$defs`.
    taken: HashSet<String>,
    /// The targets that have yet to be copied.
    pending: VecDeque<(String, &'a Value)>,
    /// Set while copying targets to `$defs`. A target inside another then becomes a `$ref`, or it would
    /// be copied once for each level of nesting.
    is_hoisting: bool,
}

impl<'a> Upgrade<'a> {
    fn find_targets(&mut self, value: &'a Value) {
        if let Some(reference) = value["$ref"].as_str() {
            let step = reference.rsplit('/').next().unwrap_or_default();
            if let Some(target) = resolve(self.root, reference) {
                self.targets.insert(target, step);
            }
        }
        children(value).for_each(|child| self.find_targets(child));
    }

    fn reference(&mut self, target: &'a Value) -> Value {
        if std::ptr::eq(target, self.root) {
            return "#".into();
        }
        let name = self.names.entry(target).or_insert_with(|| {
            let step = self.targets.get(&(target as *const Value)).copied().unwrap_or_default();
            let mut name: String =
                step.chars().filter(|c| c.is_ascii_alphanumeric() || "_-.".contains(*c)).take(64).collect();
            while name.is_empty() || !self.taken.insert(name.clone()) {
                name = format!("{name}_{}", self.taken.len());
            }
            self.pending.push_back((name.clone(), target));
            name
        });
        format!("#/$defs/{name}").into()
    }

    fn child(&mut self, schema: &'a Value) -> Value {
        if self.is_hoisting && self.targets.contains_key(&(schema as *const Value)) {
            return json!({"$ref": self.reference(schema)});
        }
        self.schema(schema).into()
    }

    fn schema(&mut self, schema: &'a Value) -> Object {
        let mut new = Object::new();
        let Value::Object(old) = schema else {
            if schema == false {
                new.insert("not".into(), json!({}));
            }
            return new;
        };
        let is_only_reference = self.ignores_siblings && old.contains_key("$ref");
        for (keyword, value) in old {
            if !is_only_reference || keyword == "$ref" || ANNOTATIONS.contains(&keyword.as_str()) {
                self.keyword(keyword, value, old, &mut new);
            }
        }
        if !is_only_reference {
            self.dependencies(old, &mut new);
        }
        new
    }

    /// Merges `dependencies` into `dependentRequired` and `dependentSchemas`, which replaced it and may
    /// already have the same names.
    fn dependencies(&mut self, old: &'a Object, new: &mut Object) {
        for (name, dependency) in entries(old, "dependencies") {
            let (keyword, added) = match dependency {
                Value::Array(names) if names.iter().all(Value::is_string) => {
                    ("dependentRequired", deduplicated(names))
                }
                Value::Array(_) => continue,
                _ => ("dependentSchemas", self.child(dependency)),
            };
            let entry = &mut new.entry(keyword).or_insert_with(|| json!({}))[name];
            *entry = match (entry.take(), added) {
                (Value::Null, added) => added,
                (Value::Array(names), Value::Array(more)) => deduplicated(&[names, more].concat()),
                (schema, added) => json!({"allOf": [schema, added]}),
            };
        }
    }

    fn keyword(&mut self, keyword: &str, value: &'a Value, old: &'a Object, new: &mut Object) {
        let is_set = |flag: &str| old.get(flag) == Some(&Value::Bool(true));
        let is_schema = value.is_object() || value.is_boolean();
        let (keyword, value) = match (keyword, value) {
            ("$schema" | "$defs" | "definitions" | "$vocabulary" | "$recursiveAnchor", _) => return,
            ("$ref", _) => match target(self.root, old) {
                Some(target) => (keyword, self.reference(target)),
                None => return,
            },
            ("minimum", _) if is_set("exclusiveMinimum") && value.is_number() => {
                ("exclusiveMinimum", value.clone())
            }
            ("maximum", _) if is_set("exclusiveMaximum") && value.is_number() => {
                ("exclusiveMaximum", value.clone())
            }
            ("items", Value::Array(_)) => return self.keyword("prefixItems", value, old, new),
            ("additionalItems", _) if is_schema && old.get("items").is_some_and(Value::is_array) => {
                ("items", self.child(value))
            }
            ("additionalItems" | "dependencies", _) => return,
            // Clients expect these two as booleans, so they are not rewritten as objects.
            ("additionalProperties" | "unevaluatedProperties", Value::Bool(_)) => (keyword, value.clone()),
            _ if SUBSCHEMA_KEYWORDS.contains(&keyword) && is_schema => (keyword, self.child(value)),
            (_, Value::Array(list)) if LIST_KEYWORDS.contains(&keyword) && !list.is_empty() => {
                (keyword, list.iter().map(|child| self.child(child)).collect())
            }
            (_, Value::Object(named)) if MAP_KEYWORDS.contains(&keyword) => {
                (keyword, named.iter().map(|(name, child)| (name.clone(), self.child(child))).collect())
            }
            ("required" | "type", Value::Array(names)) if is_valid(keyword, &deduplicated(names)) => {
                (keyword, deduplicated(names))
            }
            _ if is_valid(keyword, value) => (keyword, value.clone()),
            _ => return,
        };
        new.insert(keyword.to_owned(), value);
    }
}

/// Whether a keyword with no subschema has a valid value, and so may stay. Compiling does not check what
/// is nested under a keyword that is newer than the schema's draft.
fn is_valid(keyword: &str, value: &Value) -> bool {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    match keyword {
        "const" | "default" => true,
        "type" => {
            is_type(value) || (is_name_list(value) && is_type(&value[0]) && children(value).all(is_type))
        }
        "required" => is_name_list(value),
        "format" => value.as_str().is_some_and(|format| FORMATS.contains(&format)),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64() > Some(0.0),
        "minContains" | "maxContains" | "minItems" | "maxItems" | "minLength" | "maxLength"
        | "minProperties" | "maxProperties" => is_of_type(value, "integer") && value.as_f64() >= Some(0.0),
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
        "title" | "description" | "pattern" | "$comment" | "contentEncoding" | "contentMediaType" => {
            value.is_string()
        }
        "enum" | "examples" => value.is_array(),
        "dependentRequired" => value.as_object().is_some_and(|named| named.values().all(is_name_list)),
        "$id" | "$anchor" | "$dynamicAnchor" | "$dynamicRef" | "$recursiveRef" => false,
        _ => {
            !SUBSCHEMA_KEYWORDS.contains(&keyword)
                && !LIST_KEYWORDS.contains(&keyword)
                && !MAP_KEYWORDS.contains(&keyword)
                && !has_reference(value)
        }
    }
}

fn deduplicated(names: &[Value]) -> Value {
    names.iter().collect::<IndexSet<_>>().into_iter().cloned().collect()
}

/// Whether this is a list of distinct strings.
fn is_name_list(names: &Value) -> bool {
    let mut seen = HashSet::new();
    names.as_array().is_some_and(|names| names.iter().all(|name| name.is_string() && seen.insert(name)))
}

fn has_reference(value: &Value) -> bool {
    value.get("$ref").is_some() || children(value).any(has_reference)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Object::values))
}
