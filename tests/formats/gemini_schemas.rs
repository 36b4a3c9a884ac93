//! Gemini's dialect, for both of its APIs.

use toolcrib::{Context, ErrorKind, Registry, Value, json};

use super::Dialect::{Google, Live};
use super::{echo, object, object_with_v, registry_of, tree};

#[track_caller]
fn assert_becomes(schema: Value, expected: Value) {
    for dialect in [Google, Live] {
        assert_eq!(dialect.export(&object_with_v(schema.clone())), object_with_v(expected.clone()));
    }
}

async fn received(schema: Value, sent: Value) -> Value {
    Google.send(&registry_of(&object_with_v(schema)), "tool", json!({"v": sent})).await.unwrap()["v"].take()
}

#[test]
fn declarations_are_one_group_or_none() {
    for dialect in [Google, Live] {
        assert_eq!(dialect.format().tools(&Registry::new()).tools, json!([]));
        let declarations = dialect.format().tools(&registry_of(&json!({"type": "object", "properties": {}})));
        assert_eq!(
            declarations.tools,
            json!([{"functionDeclarations": [{"name": "tool", "description": "Echoes."}]}])
        );
    }
}

#[tokio::test]
async fn a_call_with_no_args_runs_the_tool_with_an_empty_object() {
    let registry = registry_of(&json!({"type": "object", "properties": {}}));
    let call = Live
        .format()
        .calls(&registry, &json!({"toolCall": {"functionCalls": [{"id": "1", "name": "tool"}]}}))
        .unwrap()
        .remove(0);
    assert_eq!(registry.dispatch(call, &Context::default()).await.outcome.unwrap().data, Some(json!({})));
}

#[test]
fn references_are_inlined_with_their_sibling_keywords() {
    let point = object(json!({"x": {"type": "number"}}), &[]);
    let mut schema = object(
        json!({"at": {"$ref": "#/$defs/P"}, "to": {"allOf": [{"$ref": "#/properties/at"}], "description": "End."}}),
        &["at"],
    );
    schema["$defs"] = json!({"P": point});
    let mut end = point.clone();
    end["description"] = "End.".into();
    assert_eq!(Google.export(&schema), object(json!({"at": point, "to": end}), &["at"]));
}

#[test]
fn null_becomes_nullable() {
    let nullable = json!({"type": "string", "nullable": true});
    assert_becomes(json!({"type": ["string", "null"]}), nullable.clone());
    assert_becomes(
        json!({"anyOf": [{"type": "null"}, {"type": "string"}], "default": null}),
        nullable.clone(),
    );
    assert_becomes(json!({"enum": ["a", null]}), json!({"type": "string", "enum": ["a"], "nullable": true}));
    assert_becomes(
        json!({"type": ["string", "integer", "null"]}),
        json!({"anyOf": [nullable, {"type": "integer"}]}),
    );
}

#[test]
fn constants_become_enums() {
    assert_becomes(json!({"const": "add"}), json!({"type": "string", "enum": ["add"]}));
    assert_becomes(
        json!({"description": "How.", "oneOf": [{"const": "add", "description": "Sums."}, {"const": "mul"}, {"enum": ["add", "sub"]}]}),
        json!({"type": "string", "enum": ["add", "mul", "sub"], "description": "How.\n\"add\": Sums."}),
    );
}

#[tokio::test]
async fn an_enum_that_is_not_of_strings_moves_to_the_description() {
    let sizes = json!({"type": "integer", "enum": [16, 32]});
    assert_becomes(sizes.clone(), json!({"type": "integer", "description": "(enum: [16,32])"}));
    assert_becomes(json!({"const": true}), json!({"type": "boolean", "description": "(enum: [true])"}));
    assert_becomes(
        json!({"enum": ["", "a"]}),
        json!({"type": "string", "description": r#"(enum: ["","a"])"#}),
    );
    assert_becomes(
        json!({"enum": ["auto", 1]}),
        json!({"anyOf": [{"type": "string", "enum": ["auto"]}, {"type": "integer", "description": "(enum: [1])"}]}),
    );
    for sent in [json!("16"), json!(16), json!(16.0)] {
        assert_eq!(received(sizes.clone(), sent).await, json!(16));
    }
}

#[tokio::test]
async fn unknown_keywords_are_removed_and_the_host_still_enforces_them() {
    let expected = object(json!({"q": {"type": "string"}}), &[]);
    let mut schema = expected.clone();
    schema["additionalProperties"] = false.into();
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    assert_eq!(Live.export(&schema), expected);
    let error = Live.send(&registry_of(&schema), "tool", json!({"other": 1})).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArguments);

    assert_becomes(
        json!({"type": "number", "exclusiveMinimum": 0, "maximum": 5, "examples": [1], "x-unit": "m"}),
        json!({"type": "number", "maximum": 5, "description": "(exclusiveMinimum: 0)"}),
    );
    assert_becomes(
        json!({"type": "string", "format": "uri"}),
        json!({"type": "string", "description": "(format: uri)"}),
    );
}

#[test]
fn required_names_only_declared_properties() {
    let properties = json!({"a": {"type": "string"}});
    assert_eq!(Google.export(&object(properties.clone(), &["a", "b"])), object(properties.clone(), &["a"]));
    assert_becomes(object(properties.clone(), &["b"]), object(properties, &[]));
}

#[test]
fn a_missing_type_is_read_from_the_keywords_and_each_keyword_goes_with_its_type() {
    assert_becomes(
        json!({"items": {"minLength": 1}}),
        json!({"type": "array", "items": {"type": "string", "minLength": 1}}),
    );
    assert_becomes(
        json!({"type": ["string", "array"], "items": {"type": "string"}, "maxLength": 9}),
        json!({"anyOf": [{"type": "string", "maxLength": 9}, {"type": "array", "items": {"type": "string"}}]}),
    );
    assert_becomes(
        json!({"allOf": [{"type": "number", "minimum": 1}, {"type": "integer", "minimum": 3}]}),
        json!({"type": "integer", "minimum": 3}),
    );
}

#[test]
fn a_tuple_becomes_an_array_of_its_types() {
    let exported = Google.export(&object_with_v(
        json!({"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}], "items": false}),
    ));
    assert_eq!(
        exported["properties"]["v"]["items"],
        json!({"anyOf": [{"type": "string"}, {"type": "integer"}]})
    );
}

#[tokio::test]
async fn a_map_is_asked_for_as_json_text_and_arrives_as_an_object() {
    let map = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    let description = r#"A JSON object, written as text. Each of its values is: {"type":"integer"}"#;
    assert_becomes(map.clone(), json!({"type": "string", "description": description}));
    for sent in [json!(r#"{"a": 1}"#), json!({"a": 1})] {
        assert_eq!(received(map.clone(), sent).await, json!({"a": 1}));
    }
}

#[tokio::test]
async fn json_text_is_decoded_only_where_it_was_asked_for() {
    assert_eq!(received(json!({}), json!(r#"{"a": "[1]"}"#)).await, json!({"a": "[1]"}));
    assert_eq!(
        received(json!({"type": "array"}), json!(["[1]", "42", "[oops"])).await,
        json!([[1], "42", "[oops"])
    );
    assert_eq!(received(json!({"type": "string"}), json!("[1]")).await, "[1]");
    assert_eq!(received(json!({"type": ["string", "object"]}), json!("{}")).await, "{}");
}

#[tokio::test]
async fn a_recursive_schema_is_cut_where_it_recurs_and_deeper_values_still_arrive() {
    let children = &Google.export(&tree())["properties"]["v"]["properties"]["children"];
    assert_eq!(
        children["items"]["description"],
        "A JSON object, written as text. Its properties are `label`, `children`."
    );
    let child = json!({"label": "b", "children": [{"label": "c"}]});
    let sent = json!({"v": {"label": "a", "children": [child.to_string()]}});
    assert_eq!(
        Google.send(&registry_of(&tree()), "tool", sent).await.unwrap(),
        json!({"v": {"label": "a", "children": [child]}})
    );
}

#[tokio::test]
async fn the_search_tools_work_with_arguments_as_text() {
    let registry =
        Registry::from_tools([echo("add", object_with_v(json!({"type": "integer"})))]).unwrap().with_search();
    assert_eq!(Google.names(&registry), ["call_tool", "find_tools"]);
    let sent = json!({"name": "add", "arguments": r#"{"v": 1}"#});
    assert_eq!(Google.send(&registry, "call_tool", sent).await.unwrap(), json!({"v": 1}));
}

#[test]
fn a_tool_whose_arguments_are_a_map_is_left_out() {
    let declarations = Google
        .format()
        .tools(&registry_of(&json!({"type": "object", "additionalProperties": {"type": "string"}})));
    assert_eq!(declarations.tools, json!([]));
    assert!(declarations.left_out[0].message().contains("arguments of any name"));
}
