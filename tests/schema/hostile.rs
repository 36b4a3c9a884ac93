//! Schemas and values that would take too much time or memory. Without its limit, each would hang the
//! test or overflow the stack, so no test here needs to measure time.

use std::net::TcpListener;

use toolcrib::{ErrorKind, ProblemKind, Registry, Value, json};

use super::{receive, refusal};
use crate::formats::{echo, object, object_with_v};

#[track_caller]
fn assert_rejected(schema: Value, words: &str) {
    let problem = Registry::new().register(echo("tool", schema)).unwrap_err();
    assert_eq!(problem.kind(), ProblemKind::Definition);
    assert!(
        problem.message().starts_with("tool `tool`: its schema ") && problem.message().contains(words),
        "{problem}"
    );
}

fn reference_to(n: usize) -> Value {
    json!({"$ref": format!("#/$defs/d{n}")})
}

/// A schema with a chain of definitions. Each refers to the next through `link`, and the last is a
/// string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut schema = object_with_v(reference_to(0));
    schema["$defs"] = (0..length).map(|n| (format!("d{n}"), link(reference_to(n + 1)))).collect();
    schema["$defs"][format!("d{length}")] = json!({"type": "string"});
    schema
}

fn nest(levels: usize, leaf: Value) -> Value {
    (0..levels).fold(leaf, |inner, _| Value::from_iter([("v", inner)]))
}

#[test]
fn a_schema_that_does_not_describe_an_object_is_rejected() {
    for schema in [json!(true), json!([]), json!("object"), json!({"type": "string"})] {
        assert_rejected(schema, "must describe an object");
    }
    assert_rejected(object_with_v(json!({"type": "text"})), "is invalid at `/properties/v/type`");
    assert_rejected(object_with_v(json!({"multipleOf": 0})), "is invalid");
    assert_rejected(object_with_v(json!({"pattern": "("})), "pattern");
    assert_rejected(object_with_v(reference_to(0)), "which is not inside the schema");
}

#[test]
fn a_reference_never_reads_a_file_or_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("schema.json");
    std::fs::write(&file, "{}").unwrap();
    let remote = format!("http://{}/schema.json", listener.local_addr().unwrap());

    for address in [
        remote.clone(),
        format!("file://{}", file.display()),
        file.display().to_string(),
        "schema.json".into(),
    ] {
        for keyword in ["$ref", "$dynamicRef"] {
            assert_rejected(object_with_v(json!({keyword: address})), "which is not inside the schema");
        }
        let through_data = json!({"$ref": "#/properties/v/default", "default": {"$ref": address}});
        assert_rejected(object_with_v(through_data), "not a schema");
    }
    assert_rejected(
        json!({"$id": remote, "properties": {"v": {"$ref": "other.json"}}}),
        "which is not inside the schema",
    );
    assert_eq!(receive(&json!({"$schema": remote, "$id": remote}), "").unwrap(), json!({}));
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_reference_to_a_name_that_different_subschemas_share_is_rejected() {
    for (keyword, name, reference) in
        [("$anchor", "n", "#n"), ("$id", "n.json", "n.json"), ("$id", "#n", "#n")]
    {
        let schema = |v: Value, other: &str| {
            let named = |kind| json!({keyword: name, "type": kind});
            json!({"properties": {"v": v}, "$defs": {"n": named("integer")}, "unknown": named(other)})
        };
        assert_rejected(schema(json!({"$ref": reference}), "string"), "names two different subschemas");
        for fine in
            [schema(json!({"$ref": reference}), "integer"), schema(json!({"$ref": "#/$defs/n"}), "string")]
        {
            assert_eq!(receive(&fine, json!({"v": "7"})).unwrap(), json!({"v": 7}), "{fine}");
        }
    }
}

#[test]
fn the_target_of_a_reference_must_be_valid_wherever_it_is() {
    for (keyword, wrong) in [("required", json!(["a", "a"])), ("multipleOf", json!(0))] {
        for parent in ["default", "unknown"] {
            let schema =
                json!({"properties": {"v": {"$ref": format!("#/{parent}")}}, parent: {keyword: wrong}});
            assert_rejected(schema, &format!("is invalid at `/{parent}/{keyword}`"));
        }
        let mut older = object_with_v(reference_to(0));
        older["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        older["$defs"] = json!({"d0": {keyword: wrong}});
        assert_rejected(older, &format!("is invalid at `/$defs/d0/{keyword}`"));
    }
    let data =
        object_with_v(json!({"$ref": "#/properties/v/default", "default": {"title": [], "type": "null"}}));
    assert_rejected(data, "is invalid at `/properties/v/default/title`");
}

#[test]
fn a_huge_or_deep_schema_is_rejected_at_its_limit() {
    assert_rejected(json!({"description": "x".repeat(1 << 20)}), "larger than 1 MiB");
    let arrays = |levels: usize| {
        object_with_v((0..levels).fold(json!({}), |inner, _| Value::from_iter([("items", inner)])))
    };
    assert!(receive(&arrays(62), json!({"v": []})).is_ok());
    assert_rejected(arrays(63), "more than 64 levels");
    assert_rejected(arrays(200), "more than 128 levels");
    assert_rejected(chain(5000, |next| json!({"items": next})), "more than 64 levels");
    assert!(receive(&chain(22, |next| next), json!({"v": "a"})).is_ok());
    assert_rejected(chain(23, |next| next), "more than 24 levels of `$ref`");
    assert_rejected(chain(5000, |next| next), "more than 24 levels of `$ref`");
}

#[test]
fn a_schema_that_expands_exponentially_is_rejected() {
    assert_rejected(
        chain(25, |next| object(json!({"a": next, "b": next}), &[])),
        "more than 50000 subschemas",
    );
    for keyword in ["allOf", "anyOf", "oneOf"] {
        assert_rejected(chain(10, |next| json!({keyword: vec![next; 10]})), "more than 50000 subschemas");
    }
}

#[test]
fn one_subschema_over_the_limit_is_rejected() {
    // The root and `v`, 499 references that count 100 each, and 99 more.
    let branches = [vec![reference_to(0); 499], vec![json!({}); 99]].concat();
    let mut schema = object_with_v(json!({"allOf": branches}));
    schema["$defs"] = json!({"d0": {"allOf": vec![json!({}); 98]}});
    assert_rejected(schema, "more than 50000 subschemas");
}

#[test]
fn a_reference_that_leads_only_to_itself_is_rejected() {
    for schema in [
        json!({"$ref": "#"}),
        json!({"allOf": [{"$ref": "#"}]}),
        json!({"not": {"$ref": "#"}}),
        json!({"if": {"$ref": "#"}}),
    ] {
        assert_rejected(schema, "leads back to itself");
    }
    let mut pair = chain(1, |next| next);
    pair["$defs"]["d1"] = json!({"anyOf": [{"type": "null"}, reference_to(0)]});
    assert_rejected(pair, "leads back to itself");
}

#[test]
fn costly_patterns_are_rejected_or_cut_short() {
    assert_rejected(
        object_with_v(json!({"pattern": "((a{1000}){1000}){1000}"})),
        "compiles to more than 2 MiB",
    );
    assert_rejected(object_with_v(json!({"pattern": "a".repeat((8 << 10) + 1)})), "longer than 8 KiB");
    assert_rejected(
        object((0..257).map(|n| (format!("p{n}"), json!({"pattern": format!("^{n}$")}))).collect(), &[]),
        "more than 256 patterns",
    );

    let sent = json!({"v": "a".repeat(5000) + "!"});
    assert!(refusal(&object_with_v(json!({"pattern": "^(a+)+$"})), sent.clone()).contains("does not match"));
    assert!(
        refusal(&object_with_v(json!({"pattern": r"^(a+)+\1$"})), sent).contains("more than 100000 steps")
    );

    let each = object_with_v(json!({"items": {"pattern": r"^(a+)+\1$"}}));
    assert!(receive(&each, json!({"v": vec!["aa"; 1000]})).is_ok());
    for count in [1001, 50_000] {
        let error = receive(&each, json!({"v": vec!["a".repeat(40) + "!"; count]})).unwrap_err();
        assert!(
            error.kind() == ErrorKind::LimitExceeded && error.message().contains("more than 1000 strings"),
            "{error}"
        );
    }
}

#[test]
fn a_wide_pattern_reads_less_text_than_a_narrow_one() {
    let sent = json!({"v": "ab".repeat(150_000)});
    assert!(receive(&object_with_v(json!({"pattern": "^[A-Za-z0-9+/]*={0,2}$"})), sent.clone()).is_ok());
    for pattern in ["a[ab]{5000}[cd]", r"a([a\]b]{1,70}){70,}c"] {
        let error = receive(&object_with_v(json!({"pattern": pattern})), sent.clone()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::LimitExceeded && error.message().contains("200000000 steps"),
            "{error}"
        );
    }
}

#[test]
fn a_pattern_that_backtracks_reads_only_so_much_text() {
    let (pattern, text) = ("^(?!b)", |length: usize| "a".repeat(length));
    let (strings, limit) = (object_with_v(json!({"items": {"pattern": pattern}})), 64 << 10);
    assert!(receive(&strings, json!({"v": [text(limit)]})).is_ok());
    for (schema, sent) in [
        (strings.clone(), json!({"v": [text(limit + 1)]})),
        (strings, json!({"v": [text(limit), "a"]})),
        (json!({"patternProperties": {pattern: {}}}), json!({text(limit + 1): 1})),
        (json!({"propertyNames": {"allOf": [{"pattern": pattern}]}}), json!({text(limit + 1): 1})),
    ] {
        let error = receive(&schema, sent).unwrap_err();
        assert!(
            error.kind() == ErrorKind::LimitExceeded && error.message().contains("more than 64 KiB"),
            "{error}"
        );
    }
    assert!(receive(&json!({"propertyNames": {"pattern": pattern}}), json!({"v": text(limit + 1)})).is_ok());
}

#[test]
fn searching_long_text_counts_for_its_length() {
    let text = "a".repeat(1 << 20);
    for (search, sent) in [
        (json!({"pattern": "a"}), json!(text)),
        (json!({"minLength": 1}), json!(text)),
        (json!({"patternProperties": {"a": {}}}), json!({&text: 1})),
        (json!({"propertyNames": {"pattern": "a"}}), json!({&text: 1})),
    ] {
        let repeated =
            |count| receive(&object_with_v(json!({"allOf": vec![&search; count]})), json!({"v": sent}));
        assert!(repeated(8).is_ok());
        let error = repeated(400).map(drop).unwrap_err();
        assert!(error.kind() == ErrorKind::LimitExceeded && error.message().contains("steps"), "{error}");
    }
}

#[test]
fn a_long_name_is_not_copied_for_everything_below_it() {
    let name = "n".repeat(100_000);
    assert_rejected(
        object(json!({&name: {"allOf": vec![json!({}); 1000]}}), &[]),
        "too long for a schema of its size",
    );
    assert_rejected(json!({"$id": format!("{:n<2049}", "https://a.example/")}), "`$id` longer than 2 KiB");

    let lists = json!({"additionalProperties": {"items": {"type": "integer"}}});
    assert!(receive(&lists, json!({&name: vec![1; 2000]})).is_ok());
    assert!(refusal(&lists, json!({&name: [true]})).contains("expected integer"));
    assert!(
        refusal(&lists, json!({&name: vec![true; 2000]})).contains("too large or deep to list its errors")
    );
}

#[test]
fn a_deep_or_huge_value_is_refused_at_its_limit() {
    let any = json!({"type": "object"});
    assert!(receive(&any, nest(128, json!(1))).is_ok());
    assert!(refusal(&any, nest(129, json!(1))).contains("more than 128 levels deep"));
    assert!(receive(&any, nest(127, json!(1)).to_string()).is_ok());
    assert!(refusal(&any, nest(128, json!(1)).to_string()).contains("more than 127 levels deep"));
    assert!(refusal(&any, "{\"v\":".repeat(100_000)).contains("levels deep"));
    assert!(
        refusal(&object_with_v(json!({"type": "array"})), json!({"v": "[".repeat(100_000)}))
            .contains("expected array")
    );

    let huge = json!({"v": "x".repeat(16 << 20)});
    for sent in [huge.to_string().into(), huge] {
        let error = receive(&any, sent).unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::LimitExceeded, "tool: the arguments exceeded the limit of 16 MiB")
        );
    }
}

#[test]
fn a_recursive_union_against_a_deep_value_terminates() {
    let again = json!({"type": "object", "properties": {"v": {"$ref": "#"}}});
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let schema = json!({keyword: [again, again, again]});
        let error = receive(&schema, nest(120, json!(1))).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::InvalidArguments | ErrorKind::LimitExceeded), "{error}");
    }
    assert!(receive(&json!({"allOf": [again, again, again]}), nest(120, json!({}))).is_ok());
}

#[test]
fn unevaluated_keywords_count_for_the_work_that_they_repeat() {
    let wrappers: [fn(Value) -> Value; 3] = [
        |inner| json!({"allOf": [inner], "unevaluatedProperties": false}),
        |inner| json!({"anyOf": [{"properties": {"v": inner}}], "unevaluatedProperties": false}),
        |inner| json!({"contains": inner, "unevaluatedItems": false}),
    ];
    for wrap in wrappers {
        let nested = |levels| (0..levels).fold(json!({}), |inner, _| wrap(inner));
        assert!(receive(&nested(6), "").is_ok());
        assert_rejected(nested(22), "more than 50000 subschemas");
    }
}

#[test]
fn patterns_share_one_memory_budget() {
    let many = |count: usize, body: &str| {
        object(
            (0..count).map(|n| (format!("p{n}"), json!({"pattern": format!("^{n}{body}$")}))).collect(),
            &[],
        )
    };
    assert!(receive(&many(1, r"\p{L}{20}"), "").is_ok());
    assert!(receive(&many(256, r"[\w.-]{1,64}"), "").is_ok());
    assert!(receive(&many(8, r"(?!\.)(?!.*\.\.)([\w'+.-]*)@([a-z\d][a-z\d-]*\.)+[a-z]{2,}"), "").is_ok());
    assert_rejected(many(256, r"\p{L}{20}"), "compiles to more than 256 KiB");
    let pieces: String = (0..300).map(|n| format!(r"(?=(?:\p{{L}}{n}){{20}})")).collect();
    assert_rejected(many(1, &pieces), "compiles to more than");
}

#[test]
fn unevaluated_properties_in_a_recursive_schema_terminate() {
    let again = json!({"properties": {"v": {"$ref": "#"}}});
    let schema = json!({"type": "object", "anyOf": [again, again], "unevaluatedProperties": false});
    let error = receive(&schema, nest(100, json!(1))).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::InvalidArguments | ErrorKind::LimitExceeded), "{error}");
    let outcome = receive(&schema, nest(100, json!({}))).map(drop).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(()) | Err(ErrorKind::LimitExceeded)), "{outcome:?}");
}

#[test]
fn the_deepest_schema_against_the_deepest_value_fits_a_threads_stack() {
    let mut schema = chain(20, |next| next);
    schema["$defs"]["d20"] = json!({"type": "object", "properties": {"v": reference_to(0)}});
    assert!(receive(&schema, nest(126, json!({}))).is_ok());
    assert!(refusal(&schema, nest(126, json!(1))).contains("expected object"));
}

#[test]
fn a_wide_union_against_a_long_list_is_refused_at_a_limit() {
    let branches: Value = (0..5000).map(|n| json!({"const": n})).collect();
    let error =
        receive(&object_with_v(json!({"items": {"anyOf": branches}})), json!({"v": vec![4999; 1000]}))
            .unwrap_err();
    assert!(error.kind() == ErrorKind::LimitExceeded && error.message().contains("steps"), "{error}");
}

#[test]
fn errors_that_would_fill_the_memory_are_not_listed() {
    let names: Value = (0..20_000).map(|n| format!("p{n}")).collect();
    for keyword in ["required", "enum", "const"] {
        let schema = object_with_v(json!({"items": {keyword: names}}));
        assert!(
            refusal(&schema, json!({"v": vec![json!({}); 1000]}))
                .contains("too large or deep to list its errors")
        );
    }
}

#[test]
fn many_mistakes_in_one_value_are_all_repaired() {
    let schema = object_with_v(json!({"items": {"type": "integer"}}));
    assert_eq!(receive(&schema, json!({"v": vec!["1"; 20_000]})).unwrap(), json!({"v": vec![1; 20_000]}));
}
