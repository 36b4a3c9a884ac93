//! Rewrites every form of `$ref` as a JSON pointer from the root. Nothing here reads a file or the
//! network. A reference is refused if it points outside the schema, or if its target depends on the path
//! by which validation reaches it.

use std::collections::HashMap;

use jsonschema::Draft;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value, json};
use url::Url;

use super::drafts::draft_of;
use super::pattern_syntax::normalise_pattern;
use super::pointer::push;
use crate::tool::text;

const REFERENCE_KEYWORDS: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords that contain example values, in which a `$ref` is only data.
const DATA_KEYWORDS: [&str; 4] = ["const", "enum", "default", "examples"];
/// Keywords whose own keys are names, not keywords.
const MAP_KEYWORDS: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
/// The maximum length of a resolved `$id`, in bytes. Each reference in its scope stores a copy.
const MAX_ID_LENGTH: usize = 2 << 10;
/// Why a reference does not resolve. Each is a phrase to follow "which".
const OUTSIDE: &str = "is not inside the schema";
const AMBIGUOUS: &str = "names two different subschemas";
const DYNAMIC: &str = "depends on the path that leads to it; use a plain `$ref`";
/// The characters that are percent-encoded in a rewritten `$ref`.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'$').remove(b'~').remove(b'_').remove(b'-').remove(b'.');

/// The target of a `$ref` that [`localise`] wrote.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// Returns an equivalent schema with no `$id` or anchor, in which each `$ref` is a valid pointer from
/// the root and each pattern is [plain](normalise_pattern). The error is a phrase to follow "its schema".
pub(crate) fn localise(schema: &Value) -> Result<Value, String> {
    let base = Url::parse("toolcrib://schema/root").map_err(|error| error.to_string())?;
    let pointers = HashMap::from([(base.clone(), Some(String::new()))]);
    let mut index = Index {
        original: schema,
        pointers,
        references: Vec::new(),
        dynamic_anchors: HashMap::new(),
        draft: draft_of(schema),
    };
    let mut local = schema.clone();
    index.collect(&mut local, &mut String::new(), &base)?;

    for Reference { path, keyword, written, target } in &index.references {
        let pointer = target
            .as_ref()
            .ok_or(OUTSIDE)
            .and_then(|target| index.dynamic_target(keyword, target, index.pointer_to(target)?));
        let pointer =
            pointer.and_then(|pointer| local.pointer(&pointer).map(|_| pointer).ok_or(OUTSIDE)).map_err(
                |cause| format!("has a `{keyword}` to `{}`, which {cause}", text::one_line(written, 120)),
            )?;
        if let Some(Value::Object(object)) = local.pointer_mut(path) {
            add_reference(object, format!("#{}", utf8_percent_encode(&pointer, ESCAPED)));
        }
    }
    Ok(local)
}

/// A subschema may have both a `$ref` and a `$dynamicRef`, and then both apply.
fn add_reference(schema: &mut Map<String, Value>, pointer: String) {
    if !schema.get("$ref").is_some_and(Value::is_string) {
        schema.insert("$ref".into(), pointer.into());
    } else if let Value::Array(parts) = schema.entry("allOf").or_insert_with(|| json!([])) {
        parts.push(json!({"$ref": pointer}));
    }
}

/// Schemas that come from OpenAPI allow null with this keyword, and the TypeScript SDK honours it.
fn apply_nullable(schema: &mut Map<String, Value>) {
    if schema.get("nullable") == Some(&Value::Bool(true))
        && let Some(kind) = schema.get_mut("type").filter(|kind| kind.is_string() && **kind != "null")
    {
        *kind = json!([kind, "null"]);
    }
}

fn normalise_patterns(schema: &mut Map<String, Value>) {
    if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
        *pattern = normalise_pattern(pattern);
    }
    if let Some(Value::Object(named)) = schema.get_mut("patternProperties") {
        for (pattern, child) in std::mem::take(named) {
            // Two spellings of one pattern both apply.
            let entry = named.entry(normalise_pattern(&pattern)).or_insert(Value::Null);
            match entry.get_mut("allOf") {
                Some(Value::Array(parts)) => parts.push(child),
                _ => {
                    *entry = if entry.is_null() {
                        child
                    } else {
                        Map::from_iter([("allOf".into(), vec![entry.take(), child].into())]).into()
                    }
                }
            }
        }
    }
}

struct Reference {
    /// The JSON pointer to the subschema that contains it.
    path: String,
    keyword: &'static str,
    /// Its text in the original schema.
    written: String,
    /// Its absolute address, or `None` if it is not a valid URL.
    target: Option<Url>,
}

/// The ids, anchors and references of one schema.
struct Index<'a> {
    original: &'a Value,
    /// The pointer to each `$id` and anchor, or `None` if different subschemas share the name.
    pointers: HashMap<Url, Option<String>>,
    references: Vec<Reference>,
    /// The subschemas that have each `$dynamicAnchor`. A `$recursiveAnchor` has an empty name.
    dynamic_anchors: HashMap<String, Vec<DynamicAnchor>>,
    draft: Draft,
}

struct DynamicAnchor {
    path: String,
    /// Whether no subschema around it, other than the root, has an `$id`.
    is_outermost: bool,
}

impl Index<'_> {
    /// Moves the ids, anchors and references out of `schema` and into the index.
    fn collect(&mut self, schema: &mut Value, path: &mut String, base: &Url) -> Result<(), String> {
        let object = match schema {
            Value::Object(object) => object,
            Value::Array(items) => {
                return items
                    .iter_mut()
                    .enumerate()
                    .try_for_each(|(at, item)| self.collect_child(item, path, &at.to_string(), base));
            }
            _ => return Ok(()),
        };
        normalise_patterns(object);
        apply_nullable(object);
        let is_recursive_anchor = object.get("$recursiveAnchor") == Some(&Value::Bool(true));
        // Up to draft 7, an `$id` next to a `$ref` is ignored, like any other keyword there. But a schema
        // that was pasted into another still means its own definitions by `#`.
        let ignores_id = matches!(self.draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7)
            && object.get("$ref").and_then(Value::as_str).is_some_and(|target| !target.starts_with('#'))
            && !path.is_empty();
        let mut take = |key: &str| match object.get(key) {
            Some(Value::String(_)) => {
                object.shift_remove(key).and_then(|text| text.as_str().map(str::to_owned))
            }
            _ => None,
        };
        // Always remove `id`, since a schema that names no draft may be compiled as draft 4.
        let id = take("$id")
            .or(take("id").filter(|_| self.draft == Draft::Draft4))
            .and_then(|id| base.join(&id).ok());
        let mut base = base.clone();
        if let Some(mut id) = id {
            if id.as_str().len() > MAX_ID_LENGTH {
                return Err(format!("has an `$id` longer than {}", text::size(MAX_ID_LENGTH)));
            }
            if id.fragment().is_none_or(str::is_empty) {
                id.set_fragment(None);
                if !ignores_id {
                    base = id.clone();
                }
            }
            self.add_name(id, path);
        }
        let dynamic_anchor = take("$dynamicAnchor");
        if let Some(name) = dynamic_anchor.clone().or(is_recursive_anchor.then(String::new)) {
            let is_outermost = match name.is_empty() {
                true => path.is_empty(),
                false => self.pointers.get(&base).is_some_and(|root| root.as_deref() == Some("")),
            };
            self.dynamic_anchors
                .entry(name)
                .or_default()
                .push(DynamicAnchor { path: path.clone(), is_outermost });
        }
        for anchor in [take("$anchor"), dynamic_anchor].into_iter().flatten() {
            if let Ok(address) = base.join(&format!("#{anchor}")) {
                self.add_name(address, path);
            }
        }
        if !path.is_empty() {
            take("$schema");
        }
        for keyword in REFERENCE_KEYWORDS {
            let Some(written) = take(keyword) else { continue };
            let target = base.join(&written).ok();
            self.references.push(Reference { path: path.clone(), keyword, written, target });
        }

        for (keyword, child) in
            object.iter_mut().filter(|(keyword, _)| !DATA_KEYWORDS.contains(&keyword.as_str()))
        {
            match child {
                Value::Object(named) if MAP_KEYWORDS.contains(&keyword.as_str()) => {
                    let length = push(path, keyword);
                    named
                        .iter_mut()
                        .try_for_each(|(name, child)| self.collect_child(child, path, name, &base))?;
                    path.truncate(length);
                }
                child => self.collect_child(child, path, keyword, &base)?,
            }
        }
        Ok(())
    }

    fn collect_child(
        &mut self,
        child: &mut Value,
        path: &mut String,
        key: &str,
        base: &Url,
    ) -> Result<(), String> {
        let length = push(path, key);
        self.collect(child, path, base).map(|()| path.truncate(length))
    }

    /// Generators repeat a named subschema wherever it is used, so equal copies may share a name.
    fn add_name(&mut self, address: Url, path: &str) {
        let known = self.pointers.entry(address).or_insert_with(|| Some(path.to_owned()));
        known.take_if(|first| first != path && self.original.pointer(first) != self.original.pointer(path));
    }

    /// Where a reference leads, given the pointer that it would have as a `$ref`. If that has a dynamic
    /// anchor, the outermost one of that name on the way to the reference wins. That is known beforehand
    /// if the root's resource has one, or if there is no other.
    fn dynamic_target(&self, keyword: &str, target: &Url, pointer: String) -> Result<String, &'static str> {
        let name = target.fragment().unwrap_or_default();
        let is_dynamic = keyword == if name.is_empty() { "$recursiveRef" } else { "$dynamicRef" };
        let anchors = self.dynamic_anchors.get(name).filter(|_| is_dynamic).map_or(&[][..], Vec::as_slice);
        if anchors.len() < 2 || anchors.iter().all(|anchor| anchor.path != pointer) {
            return Ok(pointer);
        }
        anchors.iter().find(|anchor| anchor.is_outermost).map(|anchor| anchor.path.clone()).ok_or(DYNAMIC)
    }

    fn pointer_to(&self, target: &Url) -> Result<String, &'static str> {
        let pointer = |address| self.pointers.get(address).ok_or(OUTSIDE)?.as_ref().ok_or(AMBIGUOUS);
        let fragment = percent_decode_str(target.fragment().unwrap_or_default());
        let fragment = fragment.decode_utf8().map_err(|_| OUTSIDE)?;
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return pointer(target).cloned();
        }
        let mut document = target.clone();
        document.set_fragment(None);
        Ok(format!("{}{fragment}", pointer(&document)?))
    }
}
