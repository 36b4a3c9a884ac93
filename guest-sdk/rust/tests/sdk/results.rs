//! What each kind of return value becomes.

use std::collections::BTreeMap;
use std::num::ParseIntError;

use toolcrib_sdk::{Attachment, Error, Output, Result, Value, json, testing, tool};

/// Returns a part of its argument.
#[tool]
fn trim(text: &str) -> &str {
    text.trim()
}

/// Returns its argument.
#[tool]
fn identity(value: Value) -> Value {
    value
}

/// Returns nothing.
#[tool]
fn nothing() {}

#[test]
fn text_is_a_message_other_values_are_data_and_nothing_is_empty() {
    assert_eq!(testing::call("trim", json!({ "text": " \"a\"\n" })), Ok(Output::text("\"a\"")));
    for value in [json!(0), json!(false), json!(["a"]), json!({ "a": null })] {
        assert_eq!(
            testing::call("identity", json!({ "value": value })),
            Ok(Output::default().with_data(value))
        );
    }
    assert_eq!(testing::call("nothing", json!({})), Ok(Output::default()));
}

/// Has an error type from another crate.
#[tool]
fn foreign_error(text: &str) -> Result<u8, ParseIntError> {
    text.parse()
}

/// Has a boxed error.
#[tool]
fn boxed_error(text: &str) -> Result<u8, Box<dyn std::error::Error>> {
    Ok(text.parse()?)
}

/// Has the SDK's error.
#[tool]
fn own_error(text: &str) -> Result<u8> {
    Ok(text.parse()?)
}

#[test]
fn any_printable_error_becomes_the_message() {
    for name in ["foreign_error", "boxed_error", "own_error"] {
        assert_eq!(testing::call(name, json!({ "text": "7" })).unwrap().data(), Some(json!(7)));
        assert_eq!(
            testing::call(name, json!({ "text": "x" })).unwrap_err().message(),
            "invalid digit found in string"
        );
    }
}

fn rich() -> Output {
    Output::text("made")
        .with_data(json!({ "n": 1 }))
        .with_status("queued")
        .with_instruction("Be brief.")
        .with_client_event(json!({ "type": "done" }))
        .with_audio_url("a.mp3")
        .with_attachment(Attachment::new("image/png", [1]).with_name("a.png"))
}

/// Returns an output with every part, as a success or as an error.
#[tool]
fn whole_output(fail: bool) -> Result<Output> {
    if fail { Err(Error::from_output(rich())) } else { Ok(rich()) }
}

#[test]
fn an_output_passes_through_whole_on_success_and_on_failure() {
    assert_eq!(testing::call("whole_output", json!({ "fail": false })), Ok(rich()));
    assert_eq!(testing::call("whole_output", json!({ "fail": true })).unwrap_err().output(), &rich());
    let keys = json!({ "status": "queued", "instruction": "Be brief.", "client_event": { "type": "done" }, "audio_url": "a.mp3" });
    assert_eq!(Value::Object(rich().metadata), keys);
}

/// Returns a value that JSON cannot represent.
#[tool]
fn unserialisable() -> BTreeMap<(u8, u8), u8> {
    BTreeMap::from([((1, 2), 3)])
}

#[test]
fn a_value_that_is_not_json_is_an_error_and_not_a_panic() {
    assert_eq!(testing::call("unserialisable", json!({})).unwrap_err().message(), "key must be a string");
}
