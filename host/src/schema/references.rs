//! Rewrites every form of `$ref` as a JSON pointer from the root. Nothing here reads a file or the
//! network, and a reference that points outside the schema is refused.

use std::collections::HashMap;

use jsonschema::Draft;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use super::drafts::draft_of;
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
/// The characters that are percent-encoded in a rewritten `$ref`.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'$').remove(b'~').remove(b'_').remove(b'-').remove(b'.');

/// The target of a `$ref` that [`localise`] wrote.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// Returns an equivalent schema with no `$id` or anchor, in which each `$ref` is a valid pointer from
/// the root. The error is a phrase to follow "its schema".
pub(crate) fn localise(schema: &Value) -> Result<Value, String> {
    let base = Url::parse("toolcrib://schema/root").map_err(|error| error.to_string())?;
    let is_draft_4 = draft_of(schema) == Draft::Draft4;
    let pointers = HashMap::from([(base.clone(), Some(String::new()))]);
    let mut index = Index { original: schema, pointers, references: Vec::new(), is_draft_4 };
    let mut local = schema.clone();
    index.collect(&mut local, &mut String::new(), &base)?;

    for Reference { path, written, target } in &index.references {
        let pointer = target.as_ref().ok_or(OUTSIDE).and_then(|target| index.pointer_to(target));
        let pointer = pointer
            .and_then(|pointer| local.pointer(&pointer).map(|_| pointer).ok_or(OUTSIDE))
            .map_err(|cause| format!("has a `$ref` to `{}`, which {cause}", text::one_line(written, 120)))?;
        if let Some(Value::Object(object)) = local.pointer_mut(path) {
            object.insert("$ref".into(), format!("#{}", utf8_percent_encode(&pointer, ESCAPED)).into());
        }
    }
    Ok(local)
}

struct Reference {
    /// The JSON pointer to the subschema that contains it.
    path: String,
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
    is_draft_4: bool,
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
        let mut take = |key: &str| match object.get(key) {
            Some(Value::String(_)) => {
                object.shift_remove(key).and_then(|text| text.as_str().map(str::to_owned))
            }
            _ => None,
        };
        // Always remove `id`, since a schema that names no draft may be compiled as draft 4.
        let id = take("$id").or(take("id").filter(|_| self.is_draft_4)).and_then(|id| base.join(&id).ok());
        let mut base = base.clone();
        if let Some(mut id) = id {
            if id.as_str().len() > MAX_ID_LENGTH {
                return Err(format!("has an `$id` longer than {}", text::size(MAX_ID_LENGTH)));
            }
            if id.fragment().is_none_or(str::is_empty) {
                id.set_fragment(None);
                base = id.clone();
            }
            self.add_name(id, path);
        }
        for anchor in [take("$anchor"), take("$dynamicAnchor")].into_iter().flatten() {
            if let Ok(address) = base.join(&format!("#{anchor}")) {
                self.add_name(address, path);
            }
        }
        if !path.is_empty() {
            take("$schema");
        }
        if let Some(written) = REFERENCE_KEYWORDS.map(take).into_iter().flatten().next() {
            let target = base.join(&written).ok();
            self.references.push(Reference { path: path.clone(), written, target });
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
