//! The strict modes of OpenAI and Anthropic.

use toolcrib::{ErrorKind, Registry, Value, json};

use super::Dialect::*;
use super::{echo, object, object_with_v, registry_of, tree};

fn closed(mut schema: Value) -> Value {
    schema["additionalProperties"] = false.into();
    schema
}

fn many(count: usize, schema: Value) -> Value {
    (0..count).map(|n| (format!("p{n}"), schema.clone())).collect()
}

/// The number of these schemas that Anthropic declares as strict in one request.
fn strict_count(schemas: impl IntoIterator<Item = Value>) -> usize {
    let tools = schemas.into_iter().enumerate().map(|(n, schema)| echo(&format!("t{n:02}"), schema));
    ClaudeStrict
        .declared(&Registry::from_tools(tools).unwrap())
        .iter()
        .filter(|tool| tool["strict"] == true)
        .count()
}

#[tokio::test]
async fn openai_makes_an_optional_property_nullable_and_the_host_drops_the_null() {
    let schema = object(json!({"word": {"type": "string"}, "lang": {"type": "string"}}), &["word"]);
    let expected = closed(object(
        json!({"word": {"type": "string"}, "lang": {"type": ["string", "null"]}}),
        &["word", "lang"],
    ));
    for dialect in [ChatStrict, ResponsesStrict] {
        assert!(dialect.is_strict(&schema));
        assert_eq!(dialect.export(&schema), expected);
        let sent = json!({"word": "fjord", "lang": null});
        assert_eq!(
            dialect.send(&registry_of(&schema), "tool", sent).await.unwrap(),
            json!({"word": "fjord"})
        );
    }
}

#[tokio::test]
async fn openai_makes_enums_unions_and_nested_properties_nullable_too() {
    let row = object(json!({"mode": {"enum": ["a"]}, "id": {"type": ["string", "integer"]}}), &[]);
    let schema = object_with_v(json!({"type": "array", "items": row}));
    let expected = json!({
        "mode": {"type": ["string", "null"], "enum": ["a", null]},
        "id": {"anyOf": [{"type": "string"}, {"type": "integer"}, {"type": "null"}]},
    });
    assert_eq!(ChatStrict.export(&schema)["properties"]["v"]["items"]["properties"], expected);
    let sent = json!({"v": [{"mode": null, "id": 1}, {"mode": "a", "id": null}]});
    assert_eq!(
        ChatStrict.send(&registry_of(&schema), "tool", sent).await.unwrap(),
        json!({"v": [{"id": 1}, {"mode": "a"}]})
    );
}

#[test]
fn one_of_becomes_any_of() {
    let branches = json!([{"type": "string"}, {"type": "integer"}]);
    for dialect in [ChatStrict, ClaudeStrict] {
        assert_eq!(
            dialect.export(&object_with_v(json!({"oneOf": branches}))),
            closed(object_with_v(json!({"anyOf": branches})))
        );
    }
}

#[tokio::test]
async fn what_strict_mode_lacks_moves_to_the_description_and_the_host_enforces_it() {
    let cases = [
        (
            ChatStrict,
            json!({"type": "string", "pattern": "^(?!-)[a-z-]+$"}),
            "(pattern: ^(?!-)[a-z-]+$)",
            json!("-x"),
        ),
        (ChatStrict, json!({"type": "string", "pattern": r"^(a)\1$"}), r"(pattern: ^(a)\1$)", json!("ab")),
        (
            ChatStrict,
            json!({"type": "array", "items": {"type": "integer"}, "uniqueItems": true}),
            "(uniqueItems: true)",
            json!([1, 1]),
        ),
        (
            ClaudeStrict,
            json!({"type": "integer", "minimum": 1, "maximum": 9}),
            "(minimum: 1, maximum: 9)",
            json!(10),
        ),
        (
            ClaudeStrict,
            json!({"type": "string", "description": "Code.", "maxLength": 2}),
            "Code.\n(maxLength: 2)",
            json!("abc"),
        ),
        (ClaudeStrict, json!({"type": "string", "pattern": r"\bx"}), r"(pattern: \bx)", json!("ax")),
        (
            ClaudeStrict,
            json!({"type": "array", "items": {"type": "integer"}, "minItems": 2}),
            "(minItems: 2)",
            json!([1]),
        ),
    ];
    for (dialect, property, description, bad) in cases {
        let schema = object_with_v(property);
        assert!(dialect.is_strict(&schema), "{schema}");
        assert_eq!(dialect.export(&schema)["properties"]["v"]["description"], description);
        let error = dialect.send(&registry_of(&schema), "tool", json!({"v": bad})).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArguments);
    }
}

#[test]
fn what_strict_mode_has_is_kept() {
    let text = json!({"type": "string", "pattern": r"^(?:\d{4}|\\b)$", "format": "date"});
    for (dialect, property) in [
        (ClaudeStrict, text.clone()),
        (ChatStrict, text),
        (ChatStrict, json!({"type": "integer", "minimum": 1})),
    ] {
        assert_eq!(dialect.export(&object_with_v(property.clone())), closed(object_with_v(property)));
    }
}

#[test]
fn a_schema_that_strict_mode_would_narrow_is_declared_without_strict_mode() {
    let schemas = [
        object_with_v(json!({"type": "array"})),
        object_with_v(json!({})),
        object_with_v(json!({"type": "object"})),
        object_with_v(json!({"type": "object", "additionalProperties": {"type": "string"}})),
        object_with_v(json!({"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]})),
        object_with_v(json!({"enum": [[1], [2]]})),
        json!({"type": "object", "patternProperties": {"^x-": {"type": "string"}}}),
        object(json!({"a": {"type": "string"}}), &["a", "b"]),
    ];
    for schema in schemas {
        for (strict, usual) in [(ChatStrict, Chat), (ResponsesStrict, Responses), (ClaudeStrict, Claude)] {
            assert!(!strict.is_strict(&schema), "{strict:?}: {schema}");
            assert_eq!(strict.export(&schema), usual.export(&schema));
        }
    }
}

#[test]
fn recursion_is_strict_for_openai_but_not_for_anthropic() {
    assert!(ChatStrict.is_strict(&tree()) && !ClaudeStrict.is_strict(&tree()));
    let exported = ChatStrict.export(&tree());
    assert_eq!(exported["$defs"]["Node"]["properties"]["children"]["items"], json!({"$ref": "#/$defs/Node"}));
    let list = object(json!({"next": {"$ref": "#", "description": "The rest."}}), &[]);
    assert_eq!(
        ChatStrict.export(&list)["properties"]["next"],
        json!({"anyOf": [{"$ref": "#"}, {"type": "null"}], "description": "The rest."})
    );
}

#[test]
fn openai_is_strict_up_to_its_limits_and_no_further() {
    let nested = |levels: usize| {
        (1..levels).fold(object_with_v(json!({"type": "string"})), |inner, _| object_with_v(inner))
    };
    let choices = |count: usize| object_with_v(json!({"enum": (0..count).collect::<Value>()}));
    let wide = |count: usize| object(many(count, json!({"type": "boolean"})), &[]);
    for (within, beyond) in
        [(nested(10), nested(11)), (choices(1000), choices(1001)), (wide(5000), wide(5001))]
    {
        assert!(ChatStrict.is_strict(&within) && !ChatStrict.is_strict(&beyond));
    }
}

#[test]
fn anthropics_budgets_are_shared_by_the_whole_request() {
    let optional = |count| object(many(count, json!({"type": "boolean"})), &[]);
    assert_eq!(strict_count([optional(24)]), 1);
    assert_eq!(strict_count([optional(25)]), 0);
    // The second exceeds the budget, so it uses none of it.
    assert_eq!(strict_count([optional(20), optional(5), optional(4)]), 2);
    assert_eq!(strict_count(vec![object_with_v(json!({"type": "string"})); 25]), 20);
    assert_eq!(strict_count(vec![object_with_v(json!({"type": ["string", "null"]})); 19]), 16);
}
