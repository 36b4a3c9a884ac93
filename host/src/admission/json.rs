//! Estimates the memory that JSON takes once it is parsed, which is up to a hundred times its length.

use serde_json::Value;

use crate::tool::Output;

/// Even the densest JSON of this length is about as small as an uncounted charge, so it need not be measured.
pub(crate) const SHORT: usize = 128;

const VALUE: usize = size_of::<Value>();
/// The allocator's smallest block.
const BLOCK: usize = 32;
/// Even one item makes an array allocate for four.
const ARRAY: usize = 4 * VALUE + BLOCK;
/// An item, and its share of the spare capacity.
const ITEM: usize = VALUE * 3 / 2;
/// What a field takes beyond an item: its key, its hash and its place in the index.
const FIELD: usize = 64;
const OBJECT: usize = 3 * (VALUE + BLOCK) + 3 * BLOCK;
/// A value that is deeper than this is refused elsewhere, and measuring it could overflow the stack.
const MAX_DEPTH: usize = 256;

/// What parsing `text` would allocate. It need not be valid JSON.
pub(crate) fn parsed_size(mut text: &[u8]) -> usize {
    let mut size = 0;
    while let Some((byte, rest)) = text.split_first() {
        text = rest;
        size += match byte {
            b'"' => {
                let length = string_length(rest);
                text = &rest[length..];
                BLOCK + length
            }
            other => punctuation_size(*other),
        };
    }
    size
}

fn punctuation_size(byte: u8) -> usize {
    match byte {
        b'[' => ARRAY,
        b'{' => OBJECT,
        b',' => ITEM,
        b':' => FIELD,
        _ => 0,
    }
}

/// The length of the rest of a string, with its closing quote.
fn string_length(text: &[u8]) -> usize {
    let is_escaped =
        |end: usize| text[..end].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    memchr::memchr_iter(b'"', text).find(|end| !is_escaped(*end)).map_or(text.len(), |end| end + 1)
}

/// What `value` takes. Counting stops soon after `limit`, so a low limit makes it quick.
pub(crate) fn size(value: &Value, limit: usize) -> usize {
    let mut total = 0;
    add(value, 0, limit, &mut total, &|text| BLOCK + text.len());
    total
}

/// What `value` would take if every string that starts as JSON were decoded, to any depth.
pub(crate) fn decoded_size(value: &Value) -> usize {
    let of_text = |text: &str| {
        let is_json = text.trim_start().starts_with(['[', '{']);
        // An escape may stand for punctuation.
        let of_byte = |byte| if matches!(byte, b'\\' | b'"') { BLOCK } else { punctuation_size(byte) };
        BLOCK + text.len() + if is_json { text.len() + text.bytes().map(of_byte).sum::<usize>() } else { 0 }
    };
    let mut total = 0;
    add(value, 0, usize::MAX, &mut total, &of_text);
    total
}

/// Like [`size`], for all parts of an output.
pub(crate) fn output_size(output: &Output, limit: usize) -> usize {
    let Output { message, instruction, audio_url, data, client_event, attachments, .. } = output;
    let texts = [message, instruction, audio_url].into_iter().flatten();
    let mut total =
        texts.chain(attachments.iter().flat_map(|file| &file.uri)).map(String::len).sum::<usize>()
            + attachments.iter().map(|file| file.bytes.len()).sum::<usize>();
    let of_attachments = attachments.iter().flat_map(|file| file.metadata.values());
    for value in data.iter().chain(client_event).chain(of_attachments).chain(output.as_sent.result()) {
        if total > limit {
            break;
        }
        total += VALUE + size(value, limit - total);
    }
    total
}

fn add(value: &Value, depth: usize, limit: usize, total: &mut usize, of_text: &impl Fn(&str) -> usize) {
    let descend = |part, total: &mut usize| {
        add(part, depth + 1, limit, total, of_text);
        *total <= limit
    };
    match value {
        _ if depth > MAX_DEPTH => {}
        Value::String(text) => *total += of_text(text),
        Value::Array(items) => {
            *total += ARRAY + items.len().saturating_sub(1) * ITEM;
            items.iter().all(|item| descend(item, total));
        }
        Value::Object(fields) => {
            *total += OBJECT + fields.len().saturating_sub(1) * ITEM;
            fields.iter().all(|(key, field)| {
                *total += FIELD + BLOCK + key.len();
                descend(field, total)
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_and_value_give_nearly_the_same_size() {
        let values =
            [json!(vec![[0]; 99]), json!(vec![json!({"a": "b"}); 99]), json!(["[,{\",\\".repeat(9)])];
        for value in values {
            let (of_text, of_value) = (parsed_size(value.to_string().as_bytes()), size(&value, usize::MAX));
            assert!(of_text >= of_value && of_text <= of_value * 11 / 10, "{of_text} {of_value} {value}");
        }
    }

    #[test]
    fn a_string_that_never_ends_counts_as_its_length() {
        assert_eq!(parsed_size(br#""[,\""#), BLOCK + 4);
    }

    #[test]
    fn json_inside_a_string_counts_only_once_it_is_decoded() {
        let inner = json!(vec![[0]; 99]);
        let outer = Value::from(inner.to_string());
        assert!(size(&outer, usize::MAX) < 500 && decoded_size(&outer) >= size(&inner, usize::MAX));
        assert_eq!(decoded_size(&"a, b, c".into()), BLOCK + 7);
    }
}
