//! Check, format, query, compare and change JSON.
//!
//! The tools take documents as strings, because several model providers do not support an argument
//! whose schema is "any JSON value".

mod change;
mod format;
mod query;

use serde::de::DeserializeOwned;
use toolcrib_sdk::Result;

/// The number of bytes that an error message quotes on each side of a syntax error.
const QUOTED_BYTES: usize = 20;

/// Parses `text`, the value of the argument `name`. An error quotes the text around the mistake,
/// because a model cannot count columns reliably.
fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    let text = without_bom(text);
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let start = line.floor_char_boundary(error.column().saturating_sub(QUOTED_BYTES));
        match line[start..line.ceil_char_boundary(error.column() + QUOTED_BYTES)].trim() {
            "" => format!("`{name}` is not valid: {error}").into(),
            excerpt => format!("`{name}` is not valid: {error}, near: {excerpt}").into(),
        }
    })
}

/// Strips a leading byte-order mark, which serde_json rejects.
fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_syntax_error_gives_its_position_and_quotes_the_text() {
        let error = parse::<Value>("old", "{\n  \"é\": 1,}").unwrap_err();
        assert_eq!(
            error.message(),
            "`old` is not valid: trailing comma at line 2 column 11, near: \"é\": 1,}"
        );
        assert!(parse::<Value>("old", "").unwrap_err().message().ends_with("line 1 column 0"));
    }
}
