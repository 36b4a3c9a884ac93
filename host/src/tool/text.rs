//! Decodes text from outside, and makes it safe to show in a terminal.
//!
//! A plugin chooses its tools' names, descriptions and results, and could put escape sequences in them.
//!
//! ```
//! use toolcrib::text;
//!
//! assert_eq!(text::printable("\x1b[2Jcleared"), r"\u{1b}[2Jcleared");
//! assert_eq!(text::one_line("Counts words.\n\nAnd lines.", 18), "Counts words. And…");
//! ```

use std::borrow::Cow;
use std::env::VarError;
use std::io;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

pub use super::json_text::parse_json;

/// Decodes a text file's bytes. They are UTF-8, unless a byte-order mark says that they are UTF-16.
///
/// # Errors
///
/// [`InvalidData`](io::ErrorKind::InvalidData), with the line number, if the bytes are not valid in
/// that encoding or contain a NUL character.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let (position, cause) = match text.find('\0') {
        Some(position) => {
            (position, "has a NUL character, as UTF-16 without a byte-order mark does".to_owned())
        }
        None if is_malformed => {
            (text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0), format!("is not valid {}", encoding.name()))
        }
        None => return Ok(text.into_owned()),
    };
    let line = text[..position].matches('\n').count() + 1;
    Err(io::Error::new(io::ErrorKind::InvalidData, format!("line {line} {cause}; save it as UTF-8")))
}

/// TOML's parser would keep CRLF inside a multi-line string. A file that was converted again has more than one CR.
pub(crate) fn with_lf(toml: &str) -> String {
    Vec::from_iter(toml.split('\n').map(|line| line.trim_end_matches('\r'))).join("\n")
}

/// Escapes the characters that a terminal would act on. Line feeds and tabs are kept.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_unsafe(c) && !matches!(c, '\n' | '\t'), |c| c.escape_default().collect())
}

/// Like [`printable`] for valid JSON text. It uses JSON's escapes, so the result has the same value.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    // Inside strings, valid JSON already escapes everything below U+0020.
    escape(json, |c| c > ' ' && is_unsafe(c), |c| format!("\\u{:04x}", c as u32))
}

fn escape(
    text: &str,
    needs_escape: impl Fn(char) -> bool,
    escape_one: impl Fn(char) -> String,
) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if needs_escape(c) { escaped.push_str(&escape_one(c)) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// Whether `c` is a control character, or changes the direction of the text after it.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Cuts `text` to `max` characters, and adds `…` if anything was cut.
pub(crate) fn clip(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// Cuts `text` to `max` characters, joins its lines with spaces, and makes it [`printable`]. The result
/// can be longer than `max`, by its escapes and a final `…`.
pub fn one_line(text: &str, max: usize) -> String {
    printable(&clip(text.trim(), max).split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// Makes a mistyped setting safe to quote, by replacing with `…` whatever may be a secret: a URL's user
/// and query, the rest after `=`, `: ` or `Bearer`, and a long word that mixes letters and digits.
pub(crate) fn without_secrets(setting: &str) -> String {
    static RULES: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [
            (r"[^/\s]*@", "…@"),
            (r"(?is)([=?#]|:\s|\b(?:bearer|basic|token|password|key)\s).+", "$1…"),
            (r"[A-Za-z0-9+_-]{12,}", ""),
        ]
        .map(|(pattern, shown)| (Regex::new(pattern).expect("the pattern is valid"), shown))
    });
    // Names such as `GITHUB_TOKEN_2` and `s3-eu-west-1` have only short pieces with digits in them.
    let is_random = |piece: &str| {
        piece.len() >= 8 && piece.contains(|c: char| c.is_ascii_digit())
            || piece.len() >= 24 && piece.contains(char::is_uppercase) && piece.contains(char::is_lowercase)
    };
    let [(user, no_user), (rest, no_rest), (word, _)] = &*RULES;
    let shown = user.replace_all(setting, *no_user);
    let shown = rest.replace(&shown, *no_rest);
    let hide = |found: &Captures| {
        if found[0].split(['-', '_']).any(is_random) { "…".into() } else { found[0].to_owned() }
    };
    word.replace_all(&shown, hide).into_owned()
}

/// Formats a size in the largest unit that divides it exactly.
pub(crate) fn size(bytes: usize) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    match unit {
        Some((shift, name)) if bytes > 0 => format!("{} {name}", bytes >> shift),
        _ => format!("{bytes} bytes"),
    }
}

/// Names a JSON value's type for use in a sentence, as in "an array".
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

/// The message of another program's error, which may be an object with a `message`, a text or anything else.
pub(crate) fn message_of(error: &Value) -> String {
    error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned)
}

/// Reads an environment variable that may hold a secret. The error is a phrase to follow its name, because
/// the standard one may contain the value.
pub(crate) fn variable(name: &str) -> Result<String, &'static str> {
    std::env::var(name)
        .map_err(|error| if error == VarError::NotPresent { "is not set" } else { "is not valid Unicode" })
}

/// Returns up to `count` of the `known` names, the most similar to `name` first.
pub(crate) fn nearest<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
    count: usize,
) -> Vec<&'a str> {
    let name = clip(name, 128).to_lowercase();
    let similarity = |other: &str| strsim::jaro_winkler(&name, &other.to_lowercase());
    let mut scored: Vec<_> = known.into_iter().map(|other| (similarity(other), other)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.into_iter().take(count).map(|(_, other)| other).collect()
}

/// Lists names in backticks, separated by commas.
pub(crate) fn quoted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{}`", one_line(name.as_ref(), 128))).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_json_keeps_its_meaning() {
        let hostile = "a\x1b[2J\u{9b}\r\u{202e}\x7f\né";
        assert_eq!(printable(hostile), "a\\u{1b}[2J\\u{9b}\\r\\u{202e}\\u{7f}\né");
        let json = printable_json(&Value::from(hostile).to_string()).into_owned();
        assert!(!json.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), hostile);
    }

    #[test]
    fn a_byte_order_mark_selects_the_encoding() {
        for bytes in [&b"a\xc3\xa9"[..], b"\xef\xbb\xbfa\xc3\xa9", b"\xff\xfea\0\xe9\0", b"\xfe\xff\0a\0\xe9"]
        {
            assert_eq!(decode(bytes).unwrap(), "aé");
        }
    }

    #[test]
    fn undecodable_text_is_refused_with_its_line_and_cause() {
        let error = |bytes: &[u8]| decode(bytes).unwrap_err().to_string();
        assert!(error(b"a\ncaf\xe9").starts_with("line 2 is not valid UTF-8"));
        assert!(error(b"\xff\xfea\0b").starts_with("line 1 is not valid UTF-16LE"));
        for unmarked in [&b"a\0b\0"[..], b"\0a\0b", b"a\0\xe9\0"] {
            assert!(error(unmarked).contains("UTF-16 without a byte-order mark"));
        }
    }

    #[test]
    fn a_setting_is_quoted_without_what_may_be_a_secret() {
        for (setting, shown) in [
            ("https://ada:hunter2@api.test/v1?key=hunter2", "https://…@api.test/v1?…"),
            ("Authorization: hunter2", "Authorization: …"),
            ("Bearer hunter2", "Bearer …"),
            ("TOKEN=hunter2", "TOKEN=…"),
            ("server --token hunter2", "server --token …"),
            ("ghp_a1B2c3D4e5F6g7H8", "…"),
        ] {
            assert_eq!(without_secrets(setting), shown);
        }
        for plain in
            ["GITHUB_TOKEN_2", "s3-eu-west-1.example.com:8080/v1", "ten seconds", "my_long_variable_name"]
        {
            assert_eq!(without_secrets(plain), plain);
        }
    }

    #[test]
    fn sizes_are_exact() {
        assert_eq!([0, 1000, 2048, 16 << 20].map(size), ["0 bytes", "1000 bytes", "2 KiB", "16 MiB"]);
    }
}
