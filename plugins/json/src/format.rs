//! Pretty-printing and minifying. Only white space is changed.

use jsonc_parser::{Scanner, ScannerOptions};
use toolcrib_sdk::{Result, tool};

use crate::source::Source;

/// Checks that a text or a file is valid JSON, and pretty-prints or minifies it. Numbers and the order
/// of keys stay as they are written. An error says where the mistake is.
///
/// # Arguments
/// * `json` - The document, as JSON text.
/// * `file` - The document's path, instead of `json`.
/// * `indent` - Spaces for each level. 0 gives one compact line.
/// * `lenient` - Also accept comments, trailing commas and JSON Lines, and keep them.
#[tool(read_only, idempotent, no_cache, capabilities = ["json"], needs = {"dirs": [{"guest": "/files"}]})]
fn json_format(
    json: Option<&str>,
    file: Option<&str>,
    #[default(2)]
    #[schemars(range(max = 8))]
    indent: usize,
    #[default] lenient: bool,
) -> Result<String> {
    let source = Source::choose(("json", json), ("file", file))?;
    let mut formatted = Vec::new();
    for record in source.records() {
        source.syntax(record.clone())?;
        // A record of JSON Lines must stay on its line.
        formatted.push(lay_out(&source.text[record], if source.is_lines { 0 } else { indent }));
    }
    if formatted.is_empty() {
        source.parse()?;
    }
    if !lenient {
        source.require_strict().map_err(|error| format!("{}; `lenient` accepts this", error.message()))?;
    }
    Ok(formatted.join("\n"))
}

/// Lays out a document that is known to parse.
pub fn lay_out(text: &str, indent: usize) -> String {
    let mut formatted = String::new();
    let mut depth = 0;
    // The last token, and the last that is not a comment.
    let (mut previous, mut previous_code) = ("", "");
    for (gap, token) in tokens(text) {
        let is_closing = matches!(token, "}" | "]");
        depth -= usize::from(is_closing);
        let wants_new_line = if is_comment(token) {
            gap.contains('\n')
        } else {
            // When both are true, this is an empty `{}` or `[]`, which stays on one line.
            previous_code == "," || matches!(previous_code, "{" | "[") != is_closing
        };
        let follows_comment_line = previous.starts_with("//") || is_comment(previous) && gap.contains('\n');
        if follows_comment_line || wants_new_line && indent > 0 && !previous.is_empty() {
            formatted.push('\n');
            formatted.extend(std::iter::repeat_n(' ', depth * indent));
        } else if indent > 0 && (previous == ":" || is_comment(token) && !previous.is_empty()) {
            formatted.push(' ');
        }
        formatted += token.trim_end_matches('\r');
        depth += usize::from(matches!(token, "{" | "["));
        previous = token;
        if !is_comment(token) {
            previous_code = token;
        }
    }
    formatted
}

/// The comments in a document that is known to parse.
pub fn comments(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|(_, token)| token).filter(|token| is_comment(token))
}

fn is_comment(token: &str) -> bool {
    token.starts_with('/')
}

/// Returns each token as it is written, with the white space before it.
fn tokens(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    std::iter::from_fn(move || {
        let previous_end = scanner.token_end();
        scanner.scan().ok()??;
        Some((&text[previous_end..scanner.token_start()], &text[scanner.token_start()..scanner.token_end()]))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn strict(json: &str, indent: usize) -> Result<String> {
        json_format(Some(json), None, indent, false)
    }

    #[test]
    fn the_layout_matches_serde_json() {
        let document = r#" {"b":[1,{"c":[ ]},[[2]]],"a" : {},"é, [\"\\":null} "#;
        let value: Value = serde_json::from_str(document).unwrap();
        assert_eq!(strict(document, 2).unwrap(), format!("{value:#}"));
        assert_eq!(strict(document, 0).unwrap(), value.to_string());
    }

    #[test]
    fn numbers_and_duplicate_keys_stay_as_they_are_written() {
        let minified = strict("\u{feff}[ 123456789012345678901234567890,\r\n 1.10, 1E2, 1e400, -0 ]", 0);
        assert_eq!(minified.unwrap(), "[123456789012345678901234567890,1.10,1E2,1e400,-0]");
        assert_eq!(strict(r#"{"a": 1, "a": 2}"#, 0).unwrap(), r#"{"a":1,"a":2}"#);
    }

    #[test]
    fn an_unfinished_or_empty_document_is_an_error() {
        assert!(strict(r#"["a"#, 2).unwrap_err().message().contains("Unterminated string"));
        assert!(strict(" ", 2).unwrap_err().message().ends_with("it has no value"));
    }

    #[test]
    fn what_is_not_strict_json_is_named_and_needs_lenient() {
        for (json, cause, formatted) in [
            ("[1,]", "trailing comma at line 1 column 3", "[\n  1,\n]"),
            ("[\u{a0}1]", "no-break space", "[\n  1\n]"),
            ("{\"a\": 1}\n[ 2 ]\n", "JSON Lines", "{\"a\":1}\n[2]"),
            (
                "// top\r\n{\"a\":1, // one\r\n/* two */\r\n\"b\":[ // none\r\n]}",
                "Comments are not allowed at line 1",
                "// top\n{\n  \"a\": 1, // one\n  /* two */\n  \"b\": [ // none\n  ]\n}",
            ),
        ] {
            let error = strict(json, 2).unwrap_err();
            assert!(error.message().contains(cause) && error.message().contains("`lenient`"), "{error:?}");
            assert_eq!(json_format(Some(json), None, 2, true).unwrap(), formatted);
        }
    }

    #[test]
    fn a_line_comment_ends_its_line_even_when_minified() {
        assert_eq!(json_format(Some("[1, // one\n 2]"), None, 0, true).unwrap(), "[1,// one\n2]");
    }
}
