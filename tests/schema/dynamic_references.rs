//! `$dynamicRef` and `$recursiveRef`, whose target may depend on the path that leads to them.

use toolcrib::{Registry, Value, json};

use super::receive;
use crate::formats::echo;

/// A list whose items may be anything, unless a schema that refers to it says otherwise.
fn open_list() -> Value {
    json!({"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}})
}

#[test]
fn the_roots_anchor_wins() {
    let dynamic = json!({
        "properties": {"v": {"$ref": "list"}},
        "$defs": {"list": open_list(), "positive": {"$dynamicAnchor": "item", "minimum": 1}},
    });
    let recursive = json!({
        "$schema": "https://json-schema.org/draft/2019-09/schema", "$recursiveAnchor": true, "minimum": 1,
        "properties": {"v": {"$id": "list", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}},
    });
    for schema in [dynamic, recursive] {
        assert_eq!(
            [0, 1].map(|item| receive(&schema, json!({"v": [item]})).is_ok()),
            [false, true],
            "{schema}"
        );
    }
}

#[test]
fn a_target_that_depends_on_the_path_is_refused_at_load() {
    let narrowed =
        json!({"$id": "positives", "$ref": "list", "$defs": {"n": {"$dynamicAnchor": "item", "minimum": 1}}});
    let schema = json!({"properties": {"a": narrowed, "b": open_list()}});
    let problem = Registry::from_tools([echo("tool", schema)]).unwrap_err();
    assert!(problem.message().contains("`$dynamicRef` to `#item`, which depends on the path"), "{problem}");
}

#[test]
fn a_ref_and_a_dynamic_ref_side_by_side_both_apply() {
    let schema = json!({
        "properties": {"v": {"$ref": "#/$defs/low", "$dynamicRef": "#high"}},
        "$defs": {"low": {"minimum": 1}, "high": {"$dynamicAnchor": "high", "maximum": 2}},
    });
    assert_eq!([0, 1, 3].map(|number| receive(&schema, json!({"v": number})).is_ok()), [false, true, false]);
}

#[test]
fn in_draft_7_an_id_beside_a_ref_does_not_move_it() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#", "$id": "https://a.test/outer/",
        "properties": {"v": {"$id": "https://a.test/", "$ref": "n.json"}},
        "definitions": {"meant": {"$id": "n.json", "minimum": 1}, "other": {"$id": "https://a.test/n.json", "maximum": 0}},
    });
    assert_eq!([0, 1].map(|number| receive(&schema, json!({"v": number})).is_ok()), [false, true]);
}
