//! Calls to other tools.

use toolcrib_sdk::tools::{self, CallError, Definition};
use toolcrib_sdk::{Output, Result, State, json, testing, tool};

/// Shouts each text through another tool.
#[tool]
fn shout_all(texts: Vec<String>) -> Result<Vec<String>> {
    let calls: Vec<_> = texts.iter().map(|text| tools::start("shout", json!({ "text": text }))).collect();
    calls.into_iter().map(|call| Ok(call.wait()?.message.unwrap_or_default())).collect()
}

fn supply_shout() {
    testing::on_tool(Definition::new("shout", "Makes text loud."), |arguments| {
        match arguments["text"].as_str() {
            Some("") | None => {
                Err(CallError::new("tool-error", "nothing to say").with_data(json!({ "code": 7 })))
            }
            Some(text) => Ok(Output::text(text.to_uppercase())),
        }
    });
}

#[test]
fn each_started_call_gets_its_own_result() {
    supply_shout();
    let output = testing::call("shout_all", json!({ "texts": ["a", "b"] })).unwrap();
    assert_eq!(output.data(), Some(json!(["A", "B"])));
}

#[test]
fn a_failure_has_its_kind_and_data_and_names_the_tool() {
    supply_shout();
    let error = tools::call("shout", json!({})).unwrap_err();
    assert_eq!((error.kind(), error.message()), ("tool-error", "shout: nothing to say"));
    assert_eq!(error.data(), Some(json!({ "code": 7 })));
}

#[test]
fn an_uncaught_failure_fails_the_outer_tool_with_its_message() {
    supply_shout();
    let error = testing::call("shout_all", json!({ "texts": ["a", ""] })).unwrap_err();
    assert_eq!(error.output(), &Output::text("shout: nothing to say"));
}

#[test]
fn the_fake_refuses_calls_with_the_real_hosts_kinds() {
    let kind = |name, arguments| tools::call(name, arguments).unwrap_err().kind().to_owned();
    assert_eq!(kind("shout", json!({})), "not-allowed");
    supply_shout();
    assert_eq!(kind("whisper", json!({})), "unknown-tool");
    assert_eq!(kind("shout", json!(["a"])), "invalid-arguments");
}

#[test]
fn fake_tools_are_listed_searched_and_described() {
    assert!(tools::names().is_empty());
    let mut count = Definition::new("word_count", "Counts the words in a text.");
    count.traits.insert("read_only".into(), true.into());
    testing::on_tool(count.clone(), |_| Ok(Output::default()));
    supply_shout();
    assert_eq!(tools::names(), ["shout", "word_count"]);
    assert_eq!(tools::search("Count text", 5), ["word_count", "shout"]);
    assert_eq!(tools::search("Count text", 1), ["word_count"]);
    assert!(tools::search("weather", 5).is_empty());
    assert_eq!((tools::describe("word_count"), tools::describe("whisper")), (Some(count), None));
}

#[test]
fn a_fake_tool_can_use_the_host() {
    supply_shout();
    testing::on_tool(Definition::new("relay", "Calls shout."), |arguments| {
        State::Plugin.set("seen", &arguments["text"]).unwrap();
        tools::call("shout", arguments)
    });
    assert_eq!(tools::call("relay", json!({ "text": "a" })), Ok(Output::text("A")));
    assert_eq!(State::Plugin.get("seen"), Ok(Some(json!("a"))));
}
