//! Layout. It moves only white space, since a round trip through values would round long numbers.

use serde_json::Value;
use toolcrib_sdk::{Result, tool};

use crate::{parse, without_bom};

/// Checks that a text is valid JSON, and lays it out or minifies it. Numbers and the order of keys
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
    let (mut laid_out, mut depth) = (String::new(), 0);
    let mut previous = "";
    for token in tokens(without_bom(json)) {
        let (opened, closing) = (matches!(previous, "{" | "["), matches!(token, "}" | "]"));
        depth = depth + usize::from(opened) - usize::from(closing);
        if previous == "," || opened != closing {
            laid_out += &new_line(depth);
        } else if previous == ":" && indent > 0 {
            laid_out.push(' ');
        }
        laid_out += token;
        previous = token;
    }
    Ok(laid_out)
}

/// Splits valid JSON into whole strings and, outside them, single characters.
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
        let token;
        (token, rest) = rest.split_at(last + 1);
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_is_the_usual_one() {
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
