//! Querying a document with JSONPath (RFC 9535).

use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json_path::JsonPath;
use serde_json_path::functions::{LogicalType, ValueType};
use toolcrib_sdk::{Result, tool};

use crate::parse;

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
    value: Value,
}

/// Picks values out of a JSON document with a JSONPath query, and counts them. Numbers that do not
/// fit in 64 bits are rounded.
///
/// # Arguments
/// * `json` - The document, as JSON text.
/// * `path` - Such as `$.users[0].name`, `$..id` or `$.items[?@.price < 10 && search(@.name, 'tea')]`.
/// * `limit` - The maximum number of matches to list.
#[tool(read_only, idempotent, capabilities = ["json"], output_schema = Found)]
fn json_query(json: &str, path: &str, #[default(100)] limit: u32) -> Result<Found> {
    let document: Value = parse("json", json)?;
    let query = JsonPath::parse(&with_root(path.trim()))
        .map_err(|error| format!("`path` is not JSONPath: {error}"))?;
    let nodes = query.query_located(&document);
    let matches = nodes.iter().take(limit as usize);
    let matches =
        matches.map(|node| Match { pointer: node.location().to_json_pointer(), value: node.node().clone() });
    Ok(Found { count: nodes.len(), matches: matches.collect() })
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
        json_query(SHOP, path, 100).unwrap().matches.into_iter().map(|found| found.value).collect()
    }

    #[test]
    fn matches_beyond_the_limit_are_counted() {
        let expected = json!({ "count": 2, "matches": [{ "pointer": "/items/0/price", "value": 4 }] });
        assert_eq!(json!(json_query(SHOP, "$..price", 1).unwrap()), expected);
    }

    #[test]
    fn filters_compare_and_match() {
        assert_eq!(values("$.items[?@.price < 10].name"), json!(["green tea"]));
        assert_eq!(values("$.items[?search(@.name, 't.a')].price"), json!([4, 12]));
        assert_eq!(values("$.items[?match(@.name, 't.a')].price"), json!([12]));
    }

    #[test]
    fn the_dollar_sign_is_optional() {
        for path in ["items[-1].price", ".items[1].price", "['items'][1].price"] {
            assert_eq!(values(path), json!([12]), "{path}");
        }
    }

    #[test]
    fn a_bad_path_and_a_bad_document_give_different_errors() {
        assert!(json_query(SHOP, "$[", 1).unwrap_err().message().starts_with("`path` is not JSONPath"));
        assert!(json_query("{", "$", 1).unwrap_err().message().starts_with("`json` is not valid"));
    }
}
