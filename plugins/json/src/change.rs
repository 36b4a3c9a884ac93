//! Comparing and changing documents, with JSON Patch (RFC 6902) and JSON Merge Patch (RFC 7396).

use json_patch::Patch;
use serde_json::{Value, json};
use toolcrib_sdk::{Result, tool};

use crate::{parse, without_bom};

/// Compares two JSON documents, and lists the changes as a JSON Patch. Layout and the order of keys
/// are ignored. Numbers that do not fit in 64 bits are rounded.
///
/// # Arguments
/// * `old` - The document before, as JSON text.
/// * `new` - The document after, as JSON text.
#[tool(read_only, idempotent, capabilities = ["json"])]
fn json_diff(old: &str, new: &str) -> Result<Value> {
    let patch = json_patch::diff(&parse("old", old)?, &parse("new", new)?);
    Ok(json!({ "equal": patch.is_empty(), "patch": patch }))
}

/// Changes a JSON document, and returns the new text. Numbers that do not fit in 64 bits are rounded.
///
/// # Arguments
/// * `json` - The document, as JSON text.
/// * `patch` - JSON text: a list of JSON Patch operations, such as
///   [{"op": "replace", "path": "/a/0", "value": 1}], or an object to merge in, where null removes a key.
#[tool(name = "json_patch", read_only, idempotent, capabilities = ["json"])]
fn apply_patch(json: &str, patch: &str) -> Result<String> {
    let mut document: Value = parse("json", json)?;
    match without_bom(patch).trim_start().chars().next() {
        Some('[') => json_patch::patch(&mut document, &parse::<Patch>("patch", patch)?)?,
        Some('{') => json_patch::merge(&mut document, &parse("patch", patch)?),
        _ => return Err("`patch` must be a list of operations or an object to merge in".into()),
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_turns_the_old_document_into_the_new() {
        let old = r#"{"z":[1,2,3],"a/b":0.30000000000000004,"x":1}"#;
        let new = r#"{"z":[1],"a/b":0.30000000000000004}"#;
        let diff = json_diff(old, new).unwrap();
        assert_eq!(diff["equal"], false);
        assert_eq!(apply_patch(old, &diff["patch"].to_string()).unwrap(), new);
    }

    #[test]
    fn the_order_of_keys_is_ignored() {
        assert_eq!(
            json_diff(r#"{"a":1,"b":2}"#, r#"{"b":2, "a":1}"#),
            Ok(json!({ "equal": true, "patch": [] }))
        );
    }

    #[test]
    fn an_object_is_merged_in() {
        let merged = apply_patch(r#"{"a":{"b":1},"c":2}"#, r#" {"a":{"d":3},"c":null}"#);
        assert_eq!(merged.unwrap(), r#"{"a":{"b":1,"d":3}}"#);
    }

    #[test]
    fn a_patch_that_cannot_apply_says_why() {
        for (patch, cause) in [
            (r#"[{"op":"remove","path":"/b"}]"#, "/b"),
            (r#"[{"op":"drop"}]"#, "`drop`"),
            ("1", "must be a list"),
        ] {
            let error = apply_patch(r#"{"a":1}"#, patch).unwrap_err();
            assert!(error.message().contains(cause), "{error:?}");
        }
    }
}
