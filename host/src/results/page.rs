//! Cuts a value to a number of bytes of JSON. The result is always a value, and never a piece of JSON text.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::tool::text;

/// Room for a mark such as `… [1234567 more characters]`.
const MARK: usize = 48;
/// With less room than this, a page of an object ends and does not show the start of the next field.
const MIN_FIELD: usize = 256;
/// The maximum number of characters shown of a key that does not fit.
const MAX_KEY: usize = 32;

/// The length of `value` as JSON. Counting stops soon after `limit`.
pub(super) fn length(value: &impl Serialize, limit: usize) -> usize {
    struct Counter(usize, usize);

    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(if self.0 > self.1 { 0 } else { bytes.len() })
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0, limit);
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

/// The characters, items or fields of `value` from `offset` on that fit in `room`, and where to go on.
pub(super) fn page(value: &Value, offset: usize, room: usize) -> Value {
    let ((unit, total), (content, taken)) = (extent(value), fit(value, offset, room));
    of(unit, total, offset, taken, content)
}

pub(super) fn of(unit: &str, total: usize, offset: usize, taken: usize, content: Value) -> Value {
    let next = Some(offset.saturating_add(taken)).filter(|next| *next < total);
    json!({unit: total, "offset": offset, "next": next, "content": content})
}

/// `value`, or its start with a mark wherever something is left out.
pub(super) fn shortened(value: &Value, room: usize) -> Value {
    if length(value, room) <= room {
        return value.clone();
    }
    let (unit, total) = extent(value);
    let mark = |taken: usize| format!("… [{} more {unit}]", total - taken);
    if room < 2 * MARK {
        return mark(0).into();
    }
    let (mut start, taken) = fit(value, 0, room - MARK);
    match &mut start {
        _ if taken == total => {}
        Value::String(text) => text.push_str(&mark(taken)),
        Value::Array(items) => items.push(mark(taken).into()),
        Value::Object(fields) => drop(fields.insert(mark(taken), Value::Null)),
        _ => {}
    }
    start
}

/// As many of `characters` as fit in `room` once they are escaped.
pub(super) fn fitting(characters: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
    characters.take_while(move |character| {
        let size = match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => character.len_utf8(),
        };
        room.checked_sub(size).map(|left| room = left).is_some()
    })
}

fn extent(value: &Value) -> (&'static str, usize) {
    match value {
        Value::String(text) => ("characters", text.chars().count()),
        Value::Array(items) => ("items", items.len()),
        Value::Object(fields) => ("fields", fields.len()),
        _ => ("items", 1),
    }
}

/// Also returns how many it took. An item is cut only if it is too large to have a page to itself.
fn fit(value: &Value, offset: usize, room: usize) -> (Value, usize) {
    let mut left = room.saturating_sub(2);
    match value {
        Value::String(text) => {
            let piece = String::from_iter(fitting(text.chars().skip(offset), left));
            let taken = piece.chars().count();
            (piece.into(), taken)
        }
        Value::Array(items) => {
            let mut shown = Vec::new();
            for item in items.iter().skip(offset) {
                let Some(rest) = left.checked_sub(length(item, left) + 1) else {
                    shown.extend(shown.is_empty().then(|| shortened(item, left)));
                    break;
                };
                shown.push(item.clone());
                left = rest;
            }
            let taken = shown.len();
            (shown.into(), taken)
        }
        Value::Object(fields) => {
            let (mut shown, mut taken) = (Map::new(), 0);
            for (key, field) in fields.iter().skip(offset) {
                let entry = match length(&(key, field), left) <= left {
                    true => (key.clone(), field.clone()),
                    false
                        if taken > 0 && (left < MIN_FIELD || length(&(key, field), room / 2) <= room / 2) =>
                    {
                        break;
                    }
                    // Half of the room stays for the fields after it, which are often counts and names.
                    false => {
                        let key = text::clip(key, MAX_KEY).into_owned();
                        let room = left.saturating_sub(length(&key, left) + 2) / 2;
                        (key, shortened(field, room))
                    }
                };
                let Some(rest) = left.checked_sub(length(&entry, left)) else { break };
                shown.insert(entry.0, entry.1);
                (left, taken) = (rest, taken + 1);
            }
            (shown.into(), taken)
        }
        scalar => (scalar.clone(), 1),
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn random(rng: &mut StdRng, depth: u32) -> Value {
        let text = |rng: &mut StdRng, most: usize| {
            let count = rng.random_range(0..most);
            String::from_iter((0..count).map(|_| *['a', 'é', '🦀', '"', '\n', '\u{1}'].choose(rng).unwrap()))
        };
        let count = *[0, 1, 3, 12].choose(rng).unwrap();
        match rng.random_range(0..if depth == 0 { 3 } else { 6 }) {
            0 => rng.random::<f64>().into(),
            1 => text(rng, 10).into(),
            2 => text(rng, 900).into(),
            3 => (0..count).map(|_| random(rng, depth - 1)).collect(),
            _ => (0..count).map(|n| (format!("{n}{}", text(rng, 60)), random(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn pages_fit_and_together_cover_the_value() {
        let rng = &mut StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let (value, room) = (random(rng, 3), rng.random_range(1000..4000));
            assert!(length(&shortened(&value, room / 8), usize::MAX) <= room / 8, "{room} {value}");
            let (mut offset, mut text) = (Some(0), String::new());
            while let Some(from) = offset {
                let page = page(&value, from as usize, room);
                assert!(page["content"].to_string().len() <= room, "{room} {page}");
                text += page["content"].as_str().unwrap_or_default();
                offset = page["next"].as_u64();
                assert!(offset.is_none_or(|next| next > from), "{page}");
            }
            assert_eq!(text, value.as_str().unwrap_or_default());
        }
    }

    #[test]
    fn a_large_field_does_not_hide_the_next() {
        let page = page(&json!({"rows": vec![[1, 2]; 500], "count": 500}), 0, 1000);
        assert_eq!((&page["content"]["count"], &page["content"]["rows"][0]), (&json!(500), &json!([1, 2])));
        assert!(
            page["content"]["rows"].as_array().unwrap().last().unwrap().to_string().contains("more items")
        );
    }
}
