//! Pretty-printing and minifying.
//!
//! Only white space is changed. Parsing the document and serialising it again would round long numbers.

use serde_json::Value;
use toolcrib_sdk::{Result, tool};

use crate::{parse, without_bom};

/// Checks that a text is valid JSON, and pretty-prints or minifies it. Numbers and the order of keys
/// stay as they are written. An error says where the mistake is.
///
/// # Arguments
/// * `json` - The document, as JSON text.
/// * `indent` - Spaces for each level. 0 gives one compact line.
#[tool(read_only, idempotent, capabilities = ["json"])]
fn json_format(
    json: &str,
    #[default(2)]
    #[schemars(range(max = 8))]
    indent: usize,
) -> Result<String> {
    parse::<Value>("json", json)?;
    let new_line =
        |depth: usize| if indent == 0 { String::new() } else { format!("\n{:1$}", "", depth * indent) };
    let mut formatted = String::new();
    let mut depth = 0;
    let mut previous = "";
    for token in tokens(without_bom(json)) {
        let just_opened = matches!(previous, "{" | "[");
        let is_closing = matches!(token, "}" | "]");
        depth = depth + usize::from(just_opened) - usize::from(is_closing);
        // When both are true, this is an empty `{}` or `[]`, which stays on one line.
        if previous == "," || just_opened != is_closing {
            formatted += &new_line(depth);
        } else if previous == ":" && indent > 0 {
            formatted.push(' ');
        }
        formatted += token;
        previous = token;
    }
    Ok(formatted)
}

/// Splits valid JSON into tokens, and skips the white space between them. A token is a whole string
/// literal or any other single character.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let bytes = rest.as_bytes();
        let mut last = 0;
        if *bytes.first()? == b'"' {
            last = 1;
            while bytes[last] != b'"' {
                last += if bytes[last] == b'\\' { 2 } else { 1 };
            }
        }
        let (token, after) = rest.split_at(last + 1);
        rest = after;
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_matches_serde_json() {
        let document = r#" {"b":[1,{"c":[ ]},[[2]]],"a" : {},"é, [\"\\":null} "#;
        let value: Value = serde_json::from_str(document).unwrap();
        assert_eq!(json_format(document, 2).unwrap(), format!("{value:#}"));
        assert_eq!(json_format(document, 0).unwrap(), value.to_string());
    }

    #[test]
    fn numbers_keep_every_digit() {
        let minified = json_format("\u{feff}[ 123456789012345678901234567890,\r\n 1.10, 1E2 ]", 0);
        assert_eq!(minified.unwrap(), "[123456789012345678901234567890,1.10,1E2]");
    }

    #[test]
    fn an_unfinished_string_is_an_error() {
        assert!(json_format(r#"["a\"#, 2).unwrap_err().message().contains("EOF while parsing a string"));
    }
}
