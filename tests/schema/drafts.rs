//! Drafts 4 to 2020-12, whether or not `$schema` names the draft.

use toolcrib::{Value, json};

use super::{receive, refusal};
use crate::formats::object_with_v;

const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

/// The schema with no draft named, with an unknown one, and with each.
fn in_every_draft(schema: Value) -> impl Iterator<Item = Value> {
    [schema.clone()].into_iter().chain(DRAFTS.into_iter().chain(["urn:example:own"]).map(move |draft| {
        let mut named = schema.clone();
        named["$schema"] = draft.into();
        named
    }))
}

#[test]
fn a_keyword_is_understood_whichever_draft_the_schema_claims() {
    let cases = [
        (json!({"minimum": 0, "exclusiveMinimum": true}), json!(1), json!(0)),
        (json!({"exclusiveMinimum": 0}), json!(1), json!(0)),
        (json!({"items": [{"type": "string"}], "additionalItems": false}), json!(["a"]), json!(["a", "b"])),
        (json!({"dependencies": {"a": ["b"]}}), json!({"a": 1, "b": 2}), json!({"a": 1})),
    ];
    for (property, good, bad) in cases {
        for schema in in_every_draft(object_with_v(property)) {
            assert_eq!(receive(&schema, json!({"v": good})).unwrap()["v"], good, "{schema}");
            assert!(refusal(&schema, json!({"v": bad})).starts_with("`v"), "{schema}");
        }
    }
}

#[test]
fn repair_works_in_every_draft() {
    for schema in in_every_draft(object_with_v(json!({"type": "array", "items": {"type": "integer"}}))) {
        assert_eq!(
            receive(&schema, json!({"v": ["1", 2.0, "3.0"]})).unwrap(),
            json!({"v": [1, 2, 3]}),
            "{schema}"
        );
    }
}

#[test]
fn a_whole_float_stays_where_only_the_float_is_valid() {
    let mut schema = object_with_v(json!({"not": {"type": "integer"}}));
    schema["$schema"] = DRAFTS[0].into();
    assert_eq!(receive(&schema, json!({"v": 3.0})).unwrap(), json!({"v": 3.0}));

    schema["properties"]["v"] = json!({"enum": [3]});
    assert_eq!(receive(&schema, json!({"v": 3.0})).unwrap(), json!({"v": 3}));
}

#[test]
fn every_kind_of_local_reference_resolves() {
    let cases = [
        (DRAFTS[0], json!({"$ref": "#n"}), json!({"id": "#n", "type": "integer"})),
        (DRAFTS[2], json!({"$ref": "#/definitions/a%20b"}), json!({"type": "integer"})),
        (DRAFTS[2], json!({"$ref": "n.json"}), json!({"$id": "n.json", "type": "integer"})),
        (DRAFTS[3], json!({"$ref": "#n"}), json!({"$anchor": "n", "type": "integer"})),
        (DRAFTS[4], json!({"$dynamicRef": "#n"}), json!({"$dynamicAnchor": "n", "type": "integer"})),
    ];
    for (draft, reference, target) in cases {
        let schema =
            json!({"$schema": draft, "properties": {"v": reference}, "definitions": {"a b": target}});
        assert_eq!(receive(&schema, json!({"v": "7"})).unwrap(), json!({"v": 7}), "{schema}");
    }
}

#[test]
fn an_empty_reference_means_the_root() {
    let schema = json!({"properties": {"n": {"type": "integer"}, "v": {"$ref": ""}}});
    assert_eq!(refusal(&schema, json!({"v": {"n": true}})), "`v.n`: expected integer, got a boolean");
}

#[test]
fn a_format_is_only_an_annotation() {
    for format in ["uint32", "email"] {
        for schema in in_every_draft(object_with_v(json!({"type": "string", "format": format}))) {
            assert_eq!(receive(&schema, json!({"v": "x"})).unwrap()["v"], "x");
        }
    }
}
