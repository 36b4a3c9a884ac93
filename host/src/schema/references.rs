//! `$ref` in all its forms, reduced to one: a pointer from the root. Nothing here reads a file or
//! the network, and what points outside the schema is refused.

use std::collections::HashMap;

use jsonschema::Draft;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use super::draft_of;
use crate::tool::text;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords that hold example values, in which a `$ref` is only data.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];
/// Keywords whose own keys are names, not keywords.
const NAMED: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
/// Longest `$id`, once it is resolved. Each reference below one holds a copy.
const MAX_ID: usize = 2 << 10;
const OUTSIDE: &str = "is not inside it";
const AMBIGUOUS: &str = "names two different subschemas";
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'$').remove(b'~').remove(b'_').remove(b'-').remove(b'.');

/// The target of a `$ref` that [`localise`] wrote.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// A schema of the same meaning with no `$id` or anchor, in which each `$ref` is a pointer from the
/// root that resolves. The error completes "its schema ...".
pub(crate) fn localise(schema: &Value) -> Result<Value, String> {
    let base = Url::parse("toolcrib://schema/root").map_err(|error| error.to_string())?;
    let is_draft_4 = draft_of(schema) == Draft::Draft4;
    let places = HashMap::from([(base.clone(), Some(String::new()))]);
    let mut index = Index { original: schema, places, references: Vec::new(), is_draft_4 };
    let mut local = schema.clone();
    index.collect(&mut local, &mut String::new(), &base)?;

    for (place, written, target) in &index.references {
        let pointer = target.as_ref().ok_or(OUTSIDE).and_then(|target| index.pointer_to(target));
        let pointer = pointer
            .and_then(|pointer| local.pointer(&pointer).map(|_| pointer).ok_or(OUTSIDE))
            .map_err(|cause| format!("has a `$ref` to `{}`, which {cause}", text::one_line(written, 120)))?;
        if let Some(Value::Object(holder)) = local.pointer_mut(place) {
            holder.insert("$ref".into(), format!("#{}", utf8_percent_encode(&pointer, ESCAPED)).into());
        }
    }
    Ok(local)
}

struct Index<'a> {
    original: &'a Value,
    /// The pointer to each `$id` and anchor, or `None` if different subschemas have it.
    places: HashMap<Url, Option<String>>,
    /// Each reference's place, its text, and the address that it means.
    references: Vec<(String, String, Option<Url>)>,
    is_draft_4: bool,
}

impl Index<'_> {
    fn collect(&mut self, schema: &mut Value, place: &mut String, base: &Url) -> Result<(), String> {
        let object = match schema {
            Value::Object(object) => object,
            Value::Array(items) => {
                return items
                    .iter_mut()
                    .enumerate()
                    .try_for_each(|(at, item)| self.enter(item, place, &at.to_string(), base));
            }
            _ => return Ok(()),
        };
        let mut take = |key: &str| match object.get(key) {
            Some(Value::String(_)) => {
                object.shift_remove(key).and_then(|text| text.as_str().map(str::to_owned))
            }
            _ => None,
        };
        // `id` goes in every draft, because a schema that names none may be read as draft 4.
        let id = take("$id").or(take("id").filter(|_| self.is_draft_4)).and_then(|id| base.join(&id).ok());
        let mut base = base.clone();
        if let Some(mut id) = id {
            if id.as_str().len() > MAX_ID {
                return Err(format!("has an `$id` longer than {}", text::size(MAX_ID)));
            }
            if id.fragment().is_none_or(str::is_empty) {
                id.set_fragment(None);
                base = id.clone();
            }
            self.name(id, place);
        }
        for anchor in [take("$anchor"), take("$dynamicAnchor")].into_iter().flatten() {
            if let Ok(address) = base.join(&format!("#{anchor}")) {
                self.name(address, place);
            }
        }
        if !place.is_empty() {
            take("$schema");
        }
        if let Some(written) = REFERENCES.map(take).into_iter().flatten().next() {
            let target = base.join(&written).ok();
            self.references.push((place.clone(), written, target));
        }

        for (keyword, child) in object.iter_mut().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
            match child {
                Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                    let length = push(place, keyword);
                    named.iter_mut().try_for_each(|(name, child)| self.enter(child, place, name, &base))?;
                    place.truncate(length);
                }
                child => self.enter(child, place, keyword, &base)?,
            }
        }
        Ok(())
    }

    fn enter(&mut self, child: &mut Value, place: &mut String, key: &str, base: &Url) -> Result<(), String> {
        let length = push(place, key);
        self.collect(child, place, base).map(|()| place.truncate(length))
    }

    /// Generators repeat a named subschema wherever it is used, so equal copies may share a name.
    fn name(&mut self, address: Url, place: &str) {
        let known = self.places.entry(address).or_insert_with(|| Some(place.to_owned()));
        known.take_if(|first| first != place && self.original.pointer(first) != self.original.pointer(place));
    }

    fn pointer_to(&self, target: &Url) -> Result<String, &'static str> {
        let place = |address| self.places.get(address).ok_or(OUTSIDE)?.as_ref().ok_or(AMBIGUOUS);
        let fragment = percent_decode_str(target.fragment().unwrap_or_default());
        let fragment = fragment.decode_utf8().map_err(|_| OUTSIDE)?;
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return place(target).cloned();
        }
        let mut document = target.clone();
        document.set_fragment(None);
        Ok(format!("{}{fragment}", place(&document)?))
    }
}

/// Adds a step to a JSON pointer, and returns its length before.
pub(super) fn push(pointer: &mut String, key: &str) -> usize {
    let length = pointer.len();
    pointer.push('/');
    pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    length
}
