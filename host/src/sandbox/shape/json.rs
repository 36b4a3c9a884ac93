//! A value as JSON text, the same as serde_json writes. That looks at a string byte by byte, which
//! was most of the host's share in a call with long arguments.

use std::fmt::Write;

use serde_json::Value;

/// This recurses, which is safe because validation has already limited the depth of `value`.
pub(super) fn to_string(value: &Value) -> String {
    let mut json = String::with_capacity(128);
    write(value, &mut json);
    json
}

fn write(value: &Value, json: &mut String) {
    match value {
        Value::Null => json.push_str("null"),
        Value::Bool(flag) => json.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => {
            let _ = write!(json, "{number}");
        }
        Value::String(text) => quote(text, json),
        Value::Array(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index > 0 { "," } else { "" });
                write(item, json);
            }
            json.push(']');
        }
        Value::Object(fields) => {
            json.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                json.push_str(if index > 0 { "," } else { "" });
                quote(key, json);
                json.push(':');
                write(field, json);
            }
            json.push('}');
        }
    }
}

fn quote(mut text: &str, json: &mut String) {
    // Leaves room for some escapes, so that the buffer does not grow and copy a long text.
    json.reserve(text.len() + text.len() / 8 + 8);
    json.push('"');
    while let Some(at) = first_to_escape(text.as_bytes()) {
        json.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => json.push_str("\\\""),
            b'\\' => json.push_str("\\\\"),
            b'\n' => json.push_str("\\n"),
            b'\r' => json.push_str("\\r"),
            b'\t' => json.push_str("\\t"),
            0x08 => json.push_str("\\b"),
            0x0c => json.push_str("\\f"),
            control => {
                let _ = write!(json, "\\u{control:04x}");
            }
        }
        text = &text[at + 1..];
    }
    json.push_str(text);
    json.push('"');
}

/// Finds the first quote, backslash or control character, testing eight bytes at a time.
fn first_to_escape(bytes: &[u8]) -> Option<usize> {
    let each = |byte: u8| u64::from_ne_bytes([byte; 8]);
    // Sets the top bit of the first byte that is below `limit`. Later bytes may be marked wrongly.
    let under = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let marks = under(word, 0x20) | under(word ^ each(b'"'), 1) | under(word ^ each(b'\\'), 1);
        if marks != 0 {
            return Some(8 * index + marks.trailing_zeros() as usize / 8);
        }
    }
    rest.iter().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\')).map(|at| 8 * words.len() + at)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn any_two_characters_at_any_index_are_written_as_serde_json_writes_them() {
        let characters = || ('\0'..='\u{a2}').chain(['\u{71c}', '€', '😀']);
        for (first, second) in characters().flat_map(|first| characters().map(move |second| (first, second)))
        {
            for index in 0..10 {
                let value = json!(format!("{}{first}{second}tail", "x".repeat(index)));
                assert_eq!(super::to_string(&value), value.to_string());
            }
        }
    }

    #[test]
    fn every_type_is_written_as_serde_json_writes_it() {
        let value =
            json!({"b\"": [null, true, false, [], {}, ""], "a": [-0.0, 1e300, 0.1, 7.0, u64::MAX, i64::MIN]});
        assert_eq!(super::to_string(&value), value.to_string());
    }
}
