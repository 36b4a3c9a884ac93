//! Making text from outside fit to show.

use std::borrow::Cow;

use serde_json::Value;

/// Spells out the characters that a terminal would act on. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_unsafe(c) && !matches!(c, '\n' | '\t'), |c| c.escape_default().collect())
}

/// JSON text with the same meaning, and no character that a terminal would act on.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    // Serialising has escaped everything below U+0020 inside strings.
    escape(json, |c| c > ' ' && is_unsafe(c), |c| format!("\\u{:04x}", c as u32))
}

fn escape(text: &str, picks: impl Fn(char) -> bool, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&picks) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if picks(c) { escaped.push_str(&spell(c)) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Control characters, and the overrides that reverse the text after them.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `max` characters, with a mark where some were cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// One printable line of at most about `max` characters.
pub fn one_line(text: &str, max: usize) -> String {
    printable(&clip(text.trim(), max).split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// A size as a person writes it, and never rounded.
pub(crate) fn size(bytes: usize) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    match unit {
        Some((shift, name)) if bytes > 0 => format!("{} {name}", bytes >> shift),
        _ => format!("{bytes} bytes"),
    }
}

/// A JSON value's type, with its article.
pub(crate) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a number with a fraction",
        Value::Number(_) => "an integer",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// Up to `count` of `known`, the most like `name` first.
pub(crate) fn nearest<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    let name = clip(name, 128).to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&name, &other.to_lowercase());
    let mut scored: Vec<_> = known.into_iter().map(|other| (likeness(other), other)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.into_iter().take(count).map(|(_, other)| other).collect()
}

/// Names in backticks, with commas between.
pub(crate) fn quoted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{}`", one_line(name.as_ref(), 128))).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out_and_json_keeps_its_meaning() {
        let hostile = "a\x1b[2J\u{9b}\r\u{202e}\x7f\né";
        assert_eq!(printable(hostile), "a\\u{1b}[2J\\u{9b}\\r\\u{202e}\\u{7f}\né");
        let json = printable_json(&Value::from(hostile).to_string()).into_owned();
        assert!(!json.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), hostile);
    }

    #[test]
    fn sizes_are_exact() {
        assert_eq!([0, 1000, 2048, 16 << 20].map(size), ["0 bytes", "1000 bytes", "2 KiB", "16 MiB"]);
    }
}
