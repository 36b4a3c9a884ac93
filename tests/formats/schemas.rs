//! The rewriting that every dialect shares: newer drafts, plain roots, and tools that are left out.

use toolcrib::formats::OpenAi;
use toolcrib::{Definition, ErrorKind, ProblemKind, Registry, Value, from_fn, json};

use super::Dialect::{self, *};
use super::{echo, object, object_with_v, registry_of, tree};

#[test]
fn an_ordinary_schema_is_declared_unchanged() {
    let schema = object(
        json!({"q": {"type": "string", "description": "Words.", "minLength": 1, "x-order": 1}}),
        &["q"],
    );
    let function = json!({"name": "tool", "description": "Echoes.", "parameters": schema});
    assert_eq!(
        OpenAi::default().tools(&registry_of(&schema)).tools,
        json!([{"type": "function", "function": function}])
    );
    assert_eq!(Claude.export(&schema), schema);
    assert_eq!(Claude.export(&tree()), tree());
}

#[test]
fn responses_says_that_a_tool_is_not_strict() {
    let schema = object(json!({"lang": {"type": "string"}}), &[]);
    let expected = json!({"type": "function", "name": "tool", "description": "Echoes.", "parameters": schema, "strict": false});
    assert_eq!(Responses.declared(&registry_of(&schema)), [expected]);
}

#[test]
fn the_root_gains_a_type_and_properties() {
    for schema in [json!({"type": "object"}), json!({}), json!({"type": ["object", "null"]})] {
        assert_eq!(Chat.export(&schema), json!({"type": "object", "properties": {}}));
    }
}

#[test]
fn every_array_gains_items_for_openai() {
    assert_eq!(
        Chat.export(&object_with_v(json!({"type": "array"}))),
        object_with_v(json!({"type": "array", "items": {}}))
    );
    let nested =
        |inner: Value| object_with_v(json!({"anyOf": [{"type": "array", "items": inner}, {"type": "null"}]}));
    assert_eq!(
        Responses.export(&nested(json!({"type": ["array", "null"]}))),
        nested(json!({"type": ["array", "null"], "items": {}}))
    );
}

#[test]
fn older_drafts_are_upgraded() {
    let cases = [
        (
            json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true}),
            json!({"type": "integer", "exclusiveMinimum": 0}),
        ),
        (json!({"exclusiveMaximum": true, "maximum": 9}), json!({"exclusiveMaximum": 9})),
        (json!({"maximum": 9, "exclusiveMaximum": false}), json!({"maximum": 9})),
        (
            json!({"items": [{"type": "string"}], "additionalItems": {"type": "integer"}}),
            json!({"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}),
        ),
        (
            json!({"dependencies": {"a": ["b"], "c": {"required": ["d"]}}}),
            json!({"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"c": {"required": ["d"]}}}),
        ),
    ];
    for (old, new) in cases {
        assert_eq!(Claude.export(&object_with_v(old)), object_with_v(new));
    }
}

#[test]
fn references_survive_the_upgrade_and_unused_definitions_are_removed() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$id": "urn:example:tool",
        "properties": {
            "a": {"$ref": "#/definitions/Pair/items/0"},
            "b": {"$ref": "#/definitions/a~1b", "description": "Kept.", "maximum": 1},
        },
        "definitions": {"Pair": {"items": [{"type": "string"}]}, "a/b": {"type": "integer"}, "Unused": {}},
    });
    let exported = Claude.export(&schema);
    let target =
        |name: &str| exported.pointer(&exported["properties"][name]["$ref"].as_str().unwrap()[1..]).unwrap();
    assert_eq!([target("a"), target("b")], [&json!({"type": "string"}), &json!({"type": "integer"})]);
    assert_eq!(exported["$defs"].as_object().unwrap().len(), 2);
    // In draft 7 a bound next to a `$ref` has no effect, so it must not gain one.
    assert!(
        exported["properties"]["b"]["description"] == "Kept."
            && exported["properties"]["b"].get("maximum").is_none()
    );
}

#[test]
fn boolean_schemas_become_objects_and_invented_formats_are_removed() {
    let schema = json!({"data": true, "no": false, "n": {"type": "integer", "format": "uint32", "minimum": 0}, "at": {"format": "date"}});
    let expected = json!({"data": {}, "no": {"not": {}}, "n": {"type": "integer", "minimum": 0}, "at": {"format": "date"}});
    assert_eq!(Claude.export(&object(schema, &[])), object(expected, &[]));
}

#[test]
fn properties_and_examples_that_look_like_keywords_are_left_alone() {
    let text = json!({"type": "string"});
    let properties = json!({"const": text, "format": text, "definitions": text, "items": text, "oneOf": text, "id": text, "required": text});
    let schema =
        object(properties.clone(), &["const", "format", "definitions", "items", "oneOf", "id", "required"]);
    for dialect in Dialect::ALL {
        assert_eq!(dialect.export(&schema)["properties"], properties, "{dialect:?}");
    }
    let schema = object_with_v(json!({"default": {"$ref": "elsewhere", "type": "array", "format": "mine"}}));
    assert_eq!(Chat.export(&schema), schema);
}

#[tokio::test]
async fn a_root_union_becomes_one_object_and_the_host_still_enforces_it() {
    for keyword in ["oneOf", "anyOf"] {
        let branches = [
            object(json!({"id": {"type": "integer"}}), &["id"]),
            object(json!({"slug": {"type": "string"}}), &["slug"]),
        ];
        let schema = json!({"type": "object", keyword: branches});
        for dialect in Dialect::ALL {
            let exported = dialect.export(&schema);
            assert_eq!(
                exported["properties"],
                json!({"id": {"type": "integer"}, "slug": {"type": "string"}}),
                "{dialect:?}"
            );
            assert!(exported["required"].get(0).is_none());
            assert_eq!(exported["description"], "Give one of: `id`; or `slug`.");
            let registry = registry_of(&schema);
            assert_eq!(
                dialect.send(&registry, "tool", json!({})).await.unwrap_err().kind(),
                ErrorKind::InvalidArguments
            );
            assert_eq!(dialect.send(&registry, "tool", json!({"id": "7"})).await.unwrap(), json!({"id": 7}));
        }
    }
}

#[test]
fn a_tagged_root_union_keeps_its_tag_required_with_every_value() {
    let branch = |kind: &str, size: &str| {
        object(json!({"kind": {"const": kind}, size: {"type": "number"}}), &["kind", size])
    };
    let schema = json!({"oneOf": [{"$ref": "#/$defs/Circle"}, branch("square", "side")], "$defs": {"Circle": branch("circle", "radius")}});
    let exported = Google.export(&schema);
    assert_eq!(exported["required"], json!(["kind"]));
    assert_eq!(exported["properties"]["kind"], json!({"type": "string", "enum": ["circle", "square"]}));
    assert_eq!(
        exported["description"],
        r#"Give one of: `kind` = "circle" and `radius`; or `kind` = "square" and `side`."#
    );
}

#[test]
fn a_root_reference_and_a_root_all_of_are_merged() {
    let (a, b) =
        (object(json!({"a": {"type": "string"}}), &["a"]), object(json!({"b": {"type": "integer"}}), &["b"]));
    let schema = json!({"$ref": "#/$defs/Both", "$defs": {"Both": {"allOf": [a, b]}}});
    for dialect in Dialect::ALL {
        let exported = dialect.export(&schema);
        assert_eq!(
            exported["properties"],
            json!({"a": {"type": "string"}, "b": {"type": "integer"}}),
            "{dialect:?}"
        );
        assert_eq!(exported["required"], json!(["a", "b"]));
    }
    assert!(ChatStrict.is_strict(&schema));
}

#[tokio::test]
async fn a_pattern_that_providers_cannot_compile_moves_to_the_description() {
    let schema = object_with_v(json!({"type": "string", "pattern": r"^\p{L}+$"}));
    for dialect in Dialect::ALL {
        assert_eq!(
            dialect.export(&schema)["properties"]["v"],
            json!({"type": "string", "description": r"(pattern: ^\p{L}+$)"})
        );
    }
    assert!(Chat.send(&registry_of(&schema), "tool", json!({"v": "1"})).await.is_err());
}

#[test]
fn a_tool_that_cannot_be_expressed_is_left_out_with_a_reason() {
    let registry =
        Registry::from_tools([echo("never", json!({"not": {}})), echo("fine", json!({}))]).unwrap();
    for dialect in Dialect::ALL {
        assert_eq!(dialect.names(&registry), ["fine"]);
        let [problem] = &dialect.format().tools(&registry).left_out[..] else { panic!("{dialect:?}") };
        assert_eq!(problem.kind(), ProblemKind::Format);
        assert!(
            problem.message().contains("`never`") && problem.message().contains("allows no arguments"),
            "{problem}"
        );
    }
}

#[test]
fn a_model_sees_the_model_schema_and_the_deprecation_but_no_disabled_tool() {
    let offered = object(json!({"q": {"type": "string"}}), &["q"]);
    let full = object(json!({"q": {"type": "string"}, "tenant": {"type": "string"}}), &["q", "tenant"]);
    let tool = |name: &str, traits| {
        from_fn(Definition::new(name, "Finds.", full.clone()).with_traits(traits).unwrap(), |_: Value, _| {
            Ok(())
        })
    };
    let tools = [
        tool("old", json!({"model_schema": offered, "deprecated": true})),
        tool("off", json!({"disabled": true})),
    ];
    let registry = Registry::from_tools(tools).unwrap();
    for dialect in Dialect::ALL {
        let [declared] = &dialect.declared(&registry)[..] else { panic!("{dialect:?}") };
        assert_eq!(declared["description"], "Deprecated. Finds.");
        assert_eq!(dialect.schema_in(declared)["properties"], offered["properties"]);
    }
}

#[test]
fn schemas_that_multiply_when_written_out_stay_small() {
    let union =
        |n: usize| json!({"anyOf": [{"required": [format!("a{n}")]}, {"required": [format!("b{n}")]}]});
    let unions = json!({"type": "object", "allOf": (0..60).map(union).collect::<Value>()});
    let to = |n: usize| json!({"$ref": format!("#/$defs/d{n}")});
    let mut doubling = object_with_v(to(0));
    doubling["$defs"] =
        (0..12).map(|n| (format!("d{n}"), object(json!({"a": to(n + 1), "b": to(n + 1)}), &[]))).collect();
    doubling["$defs"]["d12"] = json!({"type": "string", "description": "x".repeat(50_000)});
    let mut tangle = object_with_v(to(0));
    tangle["$defs"] = (0..9)
        .map(|n| (format!("d{n}"), object((0..9).map(|m| (format!("p{m}"), to(m))).collect(), &[])))
        .collect();

    for schema in [unions.clone(), object_with_v(unions), doubling, tangle] {
        let registry = registry_of(&schema);
        for dialect in Dialect::ALL {
            let declarations = dialect.format().tools(&registry);
            assert!(declarations.tools.to_string().len() < 1 << 20, "{dialect:?}");
            assert_eq!(dialect.declared(&registry).len() + declarations.left_out.len(), 1);
        }
    }
}

#[test]
fn a_malformed_keyword_that_validation_never_read_is_not_declared() {
    let unread = json!({"type": 5, "description": 1, "enum": 3, "required": ["a", "a"], "minLength": -1, "maximum": 2});
    let mut old = object_with_v(json!({"contains": unread}));
    old["$schema"] = "http://json-schema.org/draft-04/schema#".into();
    assert_eq!(Claude.export(&old), object_with_v(json!({"contains": {"required": ["a"], "maximum": 2}})));
}

#[test]
fn a_count_that_is_written_as_a_float_is_declared() {
    let schema = object_with_v(json!({"contains": {}, "minContains": 2.0}));
    assert_eq!(Claude.export(&schema), schema);
}

#[test]
fn dependencies_are_merged_into_the_keywords_that_replaced_them() {
    let (first, second) = (json!({"required": ["x"]}), json!({"required": ["y"]}));
    let both = json!({
        "dependentRequired": {"a": ["c", "d"]},
        "dependencies": {"a": ["d", "e"], "b": second},
        "dependentSchemas": {"b": first},
    });
    let joined = json!({"dependentRequired": {"a": ["c", "d", "e"]}, "dependentSchemas": {"b": {"allOf": [first, second]}}});
    assert_eq!(Claude.export(&object_with_v(both)), object_with_v(joined));
}
