//! Which mistakes are repaired, and which are refused because a repair would be a guess.

use toolcrib::{Value, json};

use super::{receive, refusal};
use crate::formats::{object, object_with_v};

#[track_caller]
fn assert_repaired(schema: Value, sent: Value, expected: Value) {
    assert_eq!(receive(&object_with_v(schema), json!({"v": sent})).unwrap(), json!({"v": expected}));
}

#[track_caller]
fn assert_refused(schema: Value, sent: Value) {
    let message = refusal(&object_with_v(schema), json!({"v": sent}));
    assert!(message.starts_with("`v"), "{message}");
}

fn of(kind: &str) -> Value {
    json!({"type": kind})
}

fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

#[test]
fn no_text_means_no_arguments() {
    for sent in [json!(""), json!(" \n"), json!(null), json!("null"), json!("\"\""), json!("{}")] {
        assert_eq!(receive(&object(json!({}), &[]), sent).unwrap(), json!({}));
    }
    assert_eq!(refusal(&object_with_v(of("string")), ""), "`v`: is required");
}

#[test]
fn an_object_that_was_encoded_again_is_decoded_again() {
    let arguments = json!({"v": "Oslo"});
    let twice = Value::from(arguments.to_string()).to_string();
    for sent in [Value::from(twice.as_str()).to_string(), twice, format!("\u{feff} {arguments}\n")] {
        assert_eq!(receive(&object_with_v(of("string")), sent).unwrap(), arguments);
    }
}

#[test]
fn text_that_is_not_one_whole_object_never_runs_the_tool() {
    let schema = json!({"type": "object"});
    for cut in [r#"{"steps":["backup","era"#, r#"{"n": 12"#, r#"{"a": true,"#, "{", r#""{\"a\": 1""#] {
        assert!(refusal(&schema, cut).contains("cut off"), "{cut}");
    }
    for broken in [r#"{"a": 1}{"a": 2}"#, "{'a': 1}", r#"{"a": NaN}"#, "Sure!", "[1]", "7", r#""Oslo""#] {
        assert!(refusal(&schema, broken).starts_with("expected a JSON object"), "{broken}");
    }
    assert_refused(list_of(of("string")), json!(r#"["backup","era"#));
}

#[test]
fn a_string_is_decoded_where_the_schema_expects_the_decoded_type() {
    assert_repaired(of("integer"), json!("7"), json!(7));
    assert_repaired(of("integer"), json!(" -7 "), json!(-7));
    assert_repaired(of("integer"), json!("9007199254740993"), json!(9_007_199_254_740_993_u64));
    assert_repaired(of("number"), json!("2.5"), json!(2.5));
    assert_repaired(of("boolean"), json!("false"), json!(false));
    assert_repaired(of("boolean"), json!("True"), json!(true));
    assert_repaired(json!({"type": ["integer", "null"]}), json!("null"), json!(null));
    assert_repaired(list_of(of("integer")), json!("[1,2]"), json!([1, 2]));
    assert_repaired(of("object"), json!(r#"{"a": "1"}"#), json!({"a": "1"}));
    assert_repaired(json!({"enum": [16, 32]}), json!("16"), json!(16));
    assert_repaired(json!({"const": true}), json!("true"), json!(true));
}

#[test]
fn repair_reaches_any_depth_through_any_keyword() {
    let row = object(json!({"n": of("integer"), "a/b~": of("boolean")}), &["n"]);
    assert_repaired(
        list_of(row.clone()),
        json!(r#"["{\"n\": \"1\", \"a/b~\": \"true\"}"]"#),
        json!([{"n": 1, "a/b~": true}]),
    );
    assert_repaired(
        json!({"additionalProperties": of("integer")}),
        json!({"0": "1", "": "2"}),
        json!({"0": 1, "": 2}),
    );
    assert_repaired(
        json!({"prefixItems": [of("string"), of("integer")]}),
        json!(["1", "2"]),
        json!(["1", 2]),
    );
    assert_repaired(json!({"allOf": [of("integer"), {"minimum": 1}]}), json!("7"), json!(7));
    assert_repaired(json!({"anyOf": [row.clone(), of("null")]}), json!(r#"{"n": "1"}"#), json!({"n": 1}));
    assert_repaired(
        json!({"if": {"required": ["k"]}, "then": row}),
        json!({"k": 0, "n": "1"}),
        json!({"k": 0, "n": 1}),
    );
    assert_repaired(
        json!({"$ref": "#/properties/v/$defs/n", "$defs": {"n": of("integer")}}),
        json!("7"),
        json!(7),
    );
}

#[test]
fn a_string_that_is_valid_stays_a_string() {
    for text in ["0042", "[1]", "7", "true", "null", "{}", ""] {
        for schema in [
            of("string"),
            json!({}),
            json!({"type": ["integer", "array", "string", "null"]}),
            json!({"anyOf": [of("integer"), of("string")]}),
        ] {
            assert_repaired(schema, json!(text), json!(text));
        }
    }
}

#[test]
fn nothing_is_rounded_wrapped_or_guessed() {
    for sent in [
        json!(8.5),
        json!("8.5"),
        json!("7 apples"),
        json!("0x10"),
        json!("1,000"),
        json!("007"),
        json!(true),
        json!([7]),
        json!("99999999999999999999"),
    ] {
        assert_refused(of("integer"), sent);
    }
    for sent in [json!("yes"), json!("1"), json!(1)] {
        assert_refused(of("boolean"), sent);
    }
    assert_refused(of("number"), json!("NaN"));
    assert_refused(list_of(of("string")), json!("a,b"));
    assert_refused(json!({"enum": ["red"]}), json!("Red"));
    assert_refused(json!({"type": "integer", "maximum": 5}), json!("7"));
}

#[test]
fn a_union_is_repaired_only_where_its_branches_agree() {
    let tagged =
        |kind: &str, value: Value| object(json!({"kind": {"const": kind}, "x": value}), &["kind", "x"]);
    let union = json!({"oneOf": [tagged("count", of("integer")), tagged("name", of("string"))]});
    assert_repaired(union.clone(), json!({"kind": "count", "x": "7"}), json!({"kind": "count", "x": 7}));
    assert_repaired(union, json!({"kind": "name", "x": "7"}), json!({"kind": "name", "x": "7"}));
    let either = json!({"anyOf": [object(json!({"a": of("integer")}), &[]), object(json!({"b": of("integer")}), &[])]});
    assert_refused(either, json!({"a": "1", "b": "2"}));
}

#[test]
fn a_whole_float_becomes_an_integer_only_where_one_is_wanted() {
    assert_repaired(list_of(of("integer")), json!([7.0, "8.0", 1e3]), json!([7, 8, 1000]));
    assert_repaired(json!({"enum": [16, 32]}), json!(16.0), json!(16));
    assert_repaired(of("number"), json!(7.0), json!(7.0));
    assert_refused(of("integer"), json!(1e300));
}

#[test]
fn null_for_an_optional_property_means_absent_unless_null_is_allowed() {
    for lang in [
        of("string"),
        list_of(of("string")),
        json!({"enum": ["en"]}),
        json!({"anyOf": [of("string"), of("integer")]}),
    ] {
        let schema = object(json!({"word": of("string"), "lang": lang}), &["word"]);
        assert_repaired(schema.clone(), json!({"word": "fjord", "lang": null}), json!({"word": "fjord"}));
        assert_eq!(receive(&schema, r#"{"word":"fjord","lang":null}"#).unwrap(), json!({"word": "fjord"}));
        assert_eq!(refusal(&schema, json!({"word": null})), "`word`: expected string, got null");
    }
    for owner in [
        json!({"type": ["string", "null"]}),
        json!({"type": "string", "nullable": true}),
        json!({}),
        json!({"enum": ["a", null]}),
    ] {
        assert_eq!(
            receive(&object(json!({"owner": owner}), &[]), r#"{"owner":null}"#).unwrap(),
            json!({"owner": null})
        );
    }
}

#[test]
fn an_empty_string_that_fails_an_optional_property_means_absent() {
    let patterned = json!({"type": "string", "pattern": "^[a-z]{2}$"});
    for lang in [
        patterned,
        json!({"minLength": 1}),
        json!({"enum": ["en"]}),
        of("integer"),
        of("array"),
        json!({"type": ["integer", "null"]}),
    ] {
        let schema = object(json!({"word": of("string"), "lang": lang}), &["word"]);
        assert_eq!(receive(&schema, r#"{"word":"","lang":""}"#).unwrap(), json!({"word": ""}));
        assert_refused(lang, json!(""));
    }
}

#[test]
fn placeholders_are_dropped_under_any_name_and_behind_references() {
    for name in ["a b", "a/b", "ü", "0", "properties", "50%", ""] {
        let mut schema = object(json!({name: {"$ref": "#/$defs/n"}}), &[]);
        schema["$defs"] = json!({"n": of("integer")});
        assert_eq!(receive(&schema, json!({name: null})).unwrap(), json!({}), "{name}");
    }
}

#[test]
fn an_entry_of_a_list_or_a_map_is_never_dropped() {
    assert_refused(list_of(of("integer")), json!([1, null]));
    assert_refused(json!({"additionalProperties": of("integer")}), json!({"a": null}));
    // The entry has the name of the property that contains the map.
    assert_refused(json!({"additionalProperties": of("integer")}), json!({"v": null}));
}

#[test]
fn defaults_are_left_to_the_tool_and_unknown_properties_to_the_schema() {
    let schema = object(json!({"n": {"type": "integer", "default": 3}}), &[]);
    assert_eq!(receive(&schema, json!({"other": "1"})).unwrap(), json!({"other": "1"}));
}

#[test]
fn objects_in_a_row_are_read_if_they_agree() {
    let schema = object_with_v(of("string"));
    for sent in [r#"{}{"v": "a"}"#, r#"{"v": "a"} { }"#, r#"{"v": "a"}{"v": "a"}"#] {
        assert_eq!(receive(&schema, sent).unwrap(), json!({"v": "a"}), "{sent}");
    }
    for sent in [r#"{}{"v": "a"#, r#"{"v": "a"}{"w": "b"}"#, r#"{"v": "a"}{"#, r#"{"v": "a"}}"#, r#"{}["a"]"#]
    {
        assert!(refusal(&schema, sent).starts_with("expected a JSON object"), "{sent}");
    }
}

#[test]
fn a_value_becomes_text_only_where_it_has_one_text_and_only_text_is_allowed() {
    let optional =
        [of("string"), json!({"type": ["string", "null"]}), json!({"anyOf": [of("string"), of("null")]})];
    for schema in optional {
        for sent in [json!(4711), json!(-1), json!(true), json!({"b": [1], "a": "é"}), json!([{"a": 1}])] {
            assert_repaired(schema.clone(), sent.clone(), sent.to_string().into());
        }
        for sent in [json!(1.10), json!(7.0), json!(["a", "b"]), json!([])] {
            assert_refused(schema.clone(), sent);
        }
    }
    assert_repaired(json!({"enum": ["1", "2"]}), json!(2), json!("2"));
    let row = object(json!({"id": of("string")}), &["id"]);
    assert_repaired(json!({"anyOf": [row.clone(), of("null")]}), json!({"id": 7}), json!({"id": "7"}));
    // The model probably meant the other alternative, and must hear what is wrong with that.
    assert_refused(json!({"anyOf": [of("string"), row.clone()]}), json!({"name": "a"}));
    assert_refused(json!({"anyOf": [of("string"), list_of(row)]}), json!({"id": "a"}));
    assert_refused(json!({"type": ["string", "boolean"]}), json!(1));
}

#[test]
fn a_number_arrives_exact_or_is_refused() {
    for long in ["25000000000000000001", "-9223372036854775809", "12345678901234567.89", "1e-400"] {
        let sent = format!(r#"{{"v": [{long}]}}"#);
        for items in [of("integer"), of("number"), of("object"), json!({})] {
            let message = refusal(&object_with_v(list_of(items)), sent.as_str());
            assert!(message.starts_with("`v[0]`: this number cannot be passed exactly"), "{message}");
        }
        assert_eq!(receive(&object_with_v(list_of(of("string"))), sent).unwrap(), json!({"v": [long]}));
        assert_refused(of("number"), json!(long));
        assert_refused(list_of(of("number")), json!(format!("[{long}]")));
    }
    let exact = r#"{"v":[18446744073709551615,0.30000000000000004]}"#;
    assert_eq!(receive(&object_with_v(list_of(of("number"))), exact).unwrap().to_string(), exact);
}

#[test]
fn half_of_a_surrogate_pair_becomes_a_replacement_character() {
    let received = receive(&object_with_v(of("string")), r#"{"v": "cut \ud83d"}"#);
    assert_eq!(received.unwrap(), json!({"v": "cut \u{fffd}"}));
}
