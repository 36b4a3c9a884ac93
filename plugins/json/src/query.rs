//! Querying a document with JSONPath (RFC 9535).

use jsonptr::Pointer;
use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json_path::JsonPath;
use serde_json_path::functions::{LogicalType, ValueType};
use toolcrib_sdk::{Result, tool};

use crate::filter::with_stand_ins;
use crate::source::Source;

/// The maximum number of brackets and parentheses in a query. Its parser is recursive.
const MAX_BRACKETS: usize = 200;

#[derive(Debug, Serialize, JsonSchema)]
struct Found {
    /// The total number of matches, including those that `limit` leaves out.
    count: usize,
    matches: Vec<Match>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Match {
    /// The value's location as a JSON Pointer, which `json_patch` accepts as a `path`.
    pointer: String,
    /// A number that 64 bits cannot hold is a string here.
    value: Value,
    /// The value as JSON text, if `value` does not show each number as it is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exact: Option<String>,
}

/// Picks values out of a JSON document with a JSONPath query, and counts them. JSON Lines is read as an
/// array. If a match has `exact`, that is its value with each number as it is written.
///
/// # Arguments
/// * `json` - The document, as JSON text.
/// * `file` - The document's path, instead of `json`.
/// * `path` - The query, such as `$.users[0].name`, `$..id` or `$.items[?@.price < 10 && search(@.name, 'tea')]`.
/// * `limit` - The maximum number of matches to list.
#[tool(
    read_only,
    idempotent,
    no_cache,
    capabilities = ["json"],
    needs = {"dirs": [{"guest": "/files"}]},
    output_schema = Found
)]
fn json_query(
    json: Option<&str>,
    file: Option<&str>,
    path: &str,
    #[default(100)] limit: u32,
) -> Result<Found> {
    let source = Source::choose(("json", json), ("file", file))?;
    let document = source.parse()?;
    if path.matches(['[', '(']).count() > MAX_BRACKETS {
        return Err(format!("`path` has more than {MAX_BRACKETS} brackets and parentheses").into());
    }
    let written = with_root(path.trim());
    let (searched, query) = with_stand_ins(&document, &written);
    let query = JsonPath::parse(&query).map_err(|error| {
        // Stand-ins move the positions that an error gives.
        format!("`path` is not JSONPath: {}", JsonPath::parse(&written).err().unwrap_or(error))
    })?;
    let nodes = query.query_located(&searched);
    let mut matches = Vec::new();
    for node in nodes.iter().take(limit as usize) {
        let pointer = node.location().to_json_pointer();
        let original = document.get(Pointer::parse(&pointer)?).ok_or("a match is not in the document")?;
        let (value, exact) = original.to_data();
        matches.push(Match { pointer, value, exact });
    }
    Ok(Found { count: nodes.len(), matches })
}

/// Adds the leading `$` if it is missing. Models often omit it, because jq and JavaScript have none.
fn with_root(path: &str) -> String {
    match path {
        "" | "." => "$".to_owned(),
        _ if path.starts_with('$') => path.to_owned(),
        _ if path.starts_with(['.', '[']) => format!("${path}"),
        _ => format!("$.{path}"),
    }
}

// JSONPath's `match` and `search` functions. serde_json_path has its own, but they enable all the
// default features of the regex crate, which would enlarge every plugin in the workspace that uses it.

#[serde_json_path::function(name = "match")]
fn whole_match(text: ValueType, pattern: ValueType) -> LogicalType {
    is_match(&text, &pattern, "^", "$").into()
}

#[serde_json_path::function]
fn search(text: ValueType, pattern: ValueType) -> LogicalType {
    is_match(&text, &pattern, "", "").into()
}

/// Returns whether `text` matches `pattern` between the anchors `start` and `end`. As the RFC
/// requires, an invalid pattern or a value that is not a string does not match.
fn is_match(text: &ValueType, pattern: &ValueType, start: &str, end: &str) -> bool {
    let (Some(Value::String(text)), Some(Value::String(pattern))) = (text.as_value(), pattern.as_value())
    else {
        return false;
    };
    Regex::new(&format!("{start}(?:{pattern}){end}")).is_ok_and(|regex| regex.is_match(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SHOP: &str = r#"{"items": [{"name": "green tea", "price": 4}, {"name": "tea", "price": 12}]}"#;

    fn values(path: &str) -> Value {
        json_query(Some(SHOP), None, path, 100)
            .unwrap()
            .matches
            .into_iter()
            .map(|found| found.value)
            .collect()
    }

    #[test]
    fn matches_beyond_the_limit_are_counted() {
        let expected = json!({ "count": 2, "matches": [{ "pointer": "/items/0/price", "value": 4 }] });
        assert_eq!(json!(json_query(Some(SHOP), None, "$..price", 1).unwrap()), expected);
    }

    #[test]
    fn filters_compare_and_match() {
        assert_eq!(values("$.items[?@.price < 10].name"), json!(["green tea"]));
        assert_eq!(values("$.items[?search(@.name, 't.a')].price"), json!([4, 12]));
        assert_eq!(values("$.items[?match(@.name, 't.a')].price"), json!([12]));
    }

    #[test]
    fn filters_compare_numbers_exactly() {
        let numbers = r#"[123456789012345678901, 123456789012345678902, 1e400, 2.0, 1.99999999999999999999,
            -0, -3, "ab", {"n1": [1.0], "n2": [1], "1 < 2": 7}, 9007199254740993]"#;
        for (filter, expected) in [
            ("@ == 123456789012345678902", "/1"),
            ("123456789012345678901<@", "/1 /2"),
            ("@ >= 10e399", "/2"),
            ("@ == 2", "/3"),
            ("@ < 2 && @ > -2.5", "/4 /5"),
            ("@ == 9007199254740992", ""),
            ("length(@) == $[3]", "/7"),
            ("length(@) <= $[4]", ""),
            ("count(@.*) == 3", "/8"),
            ("@.n1[0] == 1 && @.n1 == @.n2 && @['1 < 2'] == 7", "/8"),
        ] {
            let found = json_query(Some(numbers), None, &format!("$[?{filter}]"), 100).unwrap();
            let pointers: Vec<_> = found.matches.into_iter().map(|found| found.pointer).collect();
            assert_eq!(pointers.join(" "), expected, "{filter}");
        }
    }

    #[test]
    fn a_match_has_exact_text_where_data_would_change_a_number() {
        let found = json_query(Some(r#"{"a/~b": [1.10, 1e400]}"#), None, "$.*", 1).unwrap();
        let expected = json!([{ "pointer": "/a~1~0b", "value": [1.1, "1e400"], "exact": "[1.10,1e400]" }]);
        assert_eq!(json!(found.matches), expected);
    }

    #[test]
    fn the_dollar_sign_is_optional() {
        for path in ["items[-1].price", ".items[1].price", "['items'][1].price"] {
            assert_eq!(values(path), json!([12]), "{path}");
        }
    }

    #[test]
    fn a_bad_path_and_a_bad_document_give_different_errors() {
        assert!(json_query(Some(SHOP), None, "$[?@ == 01]", 1).is_err());
        assert!(
            json_query(Some(SHOP), None, "$[", 1)
                .unwrap_err()
                .message()
                .starts_with("`path` is not JSONPath")
        );
        assert!(
            json_query(Some("{"), None, "$", 1).unwrap_err().message().starts_with("`json` is not valid")
        );
    }
}
