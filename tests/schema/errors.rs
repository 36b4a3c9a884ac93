//! The messages that a model gets for invalid arguments.

use toolcrib::{Value, json};

use super::refusal;
use crate::formats::{object, object_with_v};

#[test]
fn each_bad_path_is_named_with_what_was_expected() {
    let step = object(
        json!({"mode": {"enum": ["fast", "safe"]}, "tries": {"type": "integer", "maximum": 5}}),
        &["mode"],
    );
    let mut schema = object(
        json!({"count": {"type": "integer"}, "steps": {"type": "array", "items": step}}),
        &["count", "title"],
    );
    schema["additionalProperties"] = false.into();
    let message =
        refusal(&schema, json!({"count": 8.5, "steps": [{"mode": "slow"}, {"tries": 9}], "extra": 1}));
    let lines = [
        "`count`: expected integer, got a number with a fraction",
        r#"`steps[0].mode`: expected one of ["fast","safe"]"#,
        "`steps[1].mode`: is required",
        "`steps[1].tries`: value is greater than the maximum of 5",
        "`title`: is required",
        "the top level: takes no property named `extra`",
    ];
    let mut found: Vec<_> = message.split("; ").collect();
    found.sort();
    assert_eq!(found, lines);
}

#[test]
fn a_union_says_what_each_branch_lacks() {
    let schema = json!({"oneOf": [{"required": ["id"]}, {"required": ["slug"]}]});
    assert_eq!(
        refusal(&schema, "{}"),
        "the top level: matches none of its alternatives: (`id`: is required) or (`slug`: is required)"
    );
}

#[test]
fn a_closed_object_with_no_properties_names_the_unwanted_one() {
    let message = refusal(&json!({"type": "object", "additionalProperties": false}), json!({"extra": 1}));
    assert!(message.contains("`extra`"), "{message}");
}

#[test]
fn a_message_is_short_printable_and_repeats_no_value() {
    let schema = object_with_v(json!({"type": "array", "items": {"type": "string", "maxLength": 2}}));
    let message = refusal(&schema, json!({"v": vec!["hunter2"; 1000]}));
    assert!(message.ends_with("and 980 more") && !message.contains("hunter2"), "{message}");

    let keys: Value = [(format!("\x1b[2J{}", "k".repeat(100_000)), json!("x"))].into_iter().collect();
    let message = refusal(&json!({"additionalProperties": {"type": "integer"}}), keys);
    assert!(message.len() < 500 && !message.contains('\x1b'), "{message}");
}
