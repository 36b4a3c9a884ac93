use super::*;

fn output(json: &str, patch: &str) -> Result<Output> {
    json_patch(Some(json), None, Some(patch), None)
}

fn patched(json: &str, patch: &str) -> String {
    output(json, patch).unwrap().message.unwrap()
}

#[test]
fn numbers_stay_as_they_are_written() {
    let numbers = "[123456789012345678901,0.12345678901234567890123,1e400,1.10,-0,1E2]";
    let patch =
        format!(r#"[{{"op":"add","path":"/b","value":{numbers}}},{{"op":"copy","from":"/a","path":"/c"}}]"#);
    assert_eq!(
        patched(&format!(r#"{{ "a": {numbers} }}"#), &patch),
        format!(r#"{{"a":{numbers},"b":{numbers},"c":{numbers}}}"#)
    );
}

#[test]
fn each_operation_keeps_the_order_of_the_other_keys() {
    for (patch, expected) in [
        (r#"[{"op":"remove","path":"/z"}]"#, r#"{"y":[2],"x":3}"#),
        (r#"{"z":null}"#, r#"{"y":[2],"x":3}"#),
        (r#"[{"op":"add","path":"/z","value":"\"\n\\"}]"#, r#"{"z":"\"\n\\","y":[2],"x":3}"#),
        (r#"[{"op":"replace","path":"/y/0","value":null}]"#, r#"{"z":1,"y":[null],"x":3}"#),
        (r#"[{"op":"move","from":"/z","path":"/y/-"}]"#, r#"{"y":[2,1],"x":3}"#),
        (r#"[{"op":"move","from":"/z","path":"/z"}]"#, r#"{"z":1,"y":[2],"x":3}"#),
        (r#"[{"op":"copy","from":"/x","path":"/y/0"}]"#, r#"{"z":1,"y":[3,2],"x":3}"#),
        (r#"[{"op":"move","from":"/y","path":""}]"#, "[2]"),
    ] {
        assert_eq!(patched(r#"{"z":1,"y":[2],"x":3}"#, patch), expected);
    }
}

#[test]
fn an_object_is_merged_in() {
    let merged = patched(r#"{"a":{"b":1},"c":2,"e":4}"#, r#" {"a":{"d":3},"c":null,"e":{"f":null}}"#);
    assert_eq!(merged, r#"{"a":{"b":1,"d":3},"e":{}}"#);
}

#[test]
fn test_compares_exact_values() {
    let holds = |value| {
        output("[1,123456789012345678901]", &format!(r#"[{{"op":"test","path":"","value":{value}}}]"#))
    };
    assert!(holds("[1.0,1.23456789012345678901e20]").is_ok());
    assert!(holds("[1,123456789012345678902]").unwrap_err().message().contains("did not match"));
}

#[test]
fn comments_and_their_layout_are_kept() {
    let config = "{\r\n\t// Why\r\n\t\"a\": 1, // one\r\n\t\"b\": [1.0],\r\n}\r\n";
    let expected = "{\r\n\t// Why\r\n\t\"a\": 2, // one\r\n\t\"b\": [1.0],\r\n\t\"c\": 3,\r\n}\r\n";
    assert_eq!(output(config, r#"{"a":2,"c":3}"#), Ok(Output::text(expected)));
}

#[test]
fn a_comment_that_goes_with_its_value_is_reported() {
    let output = output("{\n  \"a\": [/* x */],\n  \"b\": [/* x */]\n}", r#"{"a":null}"#).unwrap();
    assert_eq!(output.data(), Some(json!({ "removed_comments": ["/* x */"] })));
}

#[test]
fn json_lines_stays_json_lines() {
    let patch = r#"[{"op":"remove","path":"/1"},{"op":"add","path":"/-","value":{"c":{"d":1.10}}}]"#;
    assert_eq!(patched("{\"a\": 1}\r\n{\"b\": 2}\r\n", patch), "{\"a\": 1}\r\n{\"c\":{\"d\":1.10}}\r\n");
}

#[test]
fn a_patch_that_cannot_apply_says_why() {
    let copy = |from: &str, path: &str| format!(r#"{{"op":"copy","from":"{from}","path":"{path}"}}"#);
    let doubling = format!(r#"[{{"op":"add","path":"/b","value":["{}"]}}"#, "x".repeat(1 << 16));
    let deep = format!(r#"[{{"op":"add","path":"/b","value":{}{}}},"#, "[".repeat(100), "]".repeat(100));
    for (patch, cause) in [
        (r#"[{"op":"remove","path":"/b"}]"#, "operation 1 of the patch failed: there is nothing at /b"),
        (r#"[{"op":"replace","path":"/a/1","value":1}]"#, "nothing at /a/1"),
        (r#"[{"op":"add","path":"/a/2","value":1}]"#, "from 0 to 1"),
        (r#"[{"op":"add","path":"/a/0/b","value":1}]"#, "not in an array or an object"),
        (r#"[{"op":"add","path":"/b"}]"#, "no `value`"),
        (r#"[{"op":"remove","path":"a"}]"#, "JSON Pointer"),
        (r#"[{"op":"move","from":"/a","path":"/a/0"}]"#, "into itself"),
        (r#"[{"op":"drop"}]"#, "`drop`"),
        (r#"{"b":1,"b":2}"#, "duplicate key"),
        ("1", "must be a list"),
        (&(doubling + &format!(",{}", copy("/b", "/b/-")).repeat(9) + "]"), "more than 2 MiB"),
        (&(deep + &copy("/b", &format!("/b{}", "/0".repeat(99))) + "]"), "128 levels"),
    ] {
        let error = output(r#"{"a":[1]}"#, patch).unwrap_err();
        assert!(error.message().contains(cause), "{error:?}");
    }
}
