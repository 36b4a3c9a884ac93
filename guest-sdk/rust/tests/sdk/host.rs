//! Context, state and HTTP.

use toolcrib_sdk::http::{self, Response};
use toolcrib_sdk::testing::{self, Sent};
use toolcrib_sdk::{Context, Result, State, Value, json, log, tool};

/// Sends an event, a progress report and a log message, and returns the conversation's turn.
#[tool]
fn report(context: &Context) -> u32 {
    context.emit(json!({ "type": "step" }));
    context.progress(1.0, Some(2.0), Some("half"));
    log::warn("careful");
    context.turn
}

#[test]
fn a_test_sets_the_context_and_sees_what_was_sent() {
    testing::update_context(|context| context.turn = 4);
    assert_eq!(testing::call("report", json!({})).unwrap().data(), Some(json!(4)));
    let expected = [
        Sent::Event(json!({ "type": "step" })),
        Sent::Progress { done: 1.0, total: Some(2.0), message: Some("half".into()) },
        Sent::Log(log::Level::Warn, "careful".into()),
    ];
    assert_eq!(testing::take_sent(), expected);
    assert_eq!(testing::take_sent(), []);
}

/// Stores a number, and then fails if it is odd.
#[tool]
fn store_even(number: u8) -> Result<()> {
    State::Plugin.set("number", &number)?;
    if number.is_multiple_of(2) { Ok(()) } else { Err("odd".into()) }
}

#[test]
fn a_failed_call_leaves_the_state_as_it_was() {
    testing::call("store_even", json!({ "number": 2 })).unwrap();
    testing::call("store_even", json!({ "number": 3 })).unwrap_err();
    assert_eq!(State::Plugin.get("number"), Ok(Some(2)));
}

#[test]
fn sessions_share_only_the_plugins_scope() {
    State::Session.set("key", "session").unwrap();
    State::Plugin.set("key", "plugin").unwrap();
    testing::update_context(|context| context.session = Some("other".into()));
    assert_eq!(State::Session.get::<String>("key"), Ok(None));
    assert_eq!(State::Plugin.get("key"), Ok(Some("plugin".to_owned())));
    testing::update_context(|context| context.session = None);
    assert_eq!(State::Session.keys("").unwrap_err().to_string(), "this call has no session");
}

#[test]
fn keys_come_in_order_by_prefix() {
    for key in ["a/2", "b", "a/3", "a/1"] {
        State::Plugin.set_bytes(key, &[0xff]).unwrap();
    }
    State::Plugin.delete("a/3").unwrap();
    assert_eq!(State::Plugin.keys("a/").unwrap(), ["a/1", "a/2"]);
    assert!(
        State::Plugin.get::<u8>("b").unwrap_err().to_string().contains("`b` is not of the requested type")
    );
}

#[test]
fn a_query_is_escaped_and_joins_the_one_in_the_url() {
    let request = http::get("https://example.com/?a=1#top").query("b c", "é&=");
    assert_eq!(request.url, "https://example.com/?a=1&b+c=%C3%A9%26%3D");
}

#[test]
fn a_json_body_has_exactly_one_content_type() {
    let request = || http::post("https://example.com");
    assert_eq!(request().json(&json!(1)).headers, [("content-type".into(), "application/json".into())]);
    let typed = request().header("Content-Type", "application/ld+json").json(&json!(1));
    assert_eq!(typed.headers, [("Content-Type".into(), "application/ld+json".into())]);
}

#[test]
fn a_test_answers_requests_and_has_no_network_otherwise() {
    let request = http::post("https://example.com").json(&json!({ "a": 1 }));
    assert!(request.clone().send().unwrap_err().to_string().contains("testing::on_http"));
    testing::on_http(|request| Ok(Response::new(201, request.body).with_header("ETag", "1")));
    let response = request.send().unwrap().success().unwrap();
    assert_eq!((response.header("etag"), response.json::<Value>()), (Some("1"), Ok(json!({ "a": 1 }))));
}

#[test]
fn a_failing_status_quotes_the_start_of_the_body() {
    let error = |body: &str| Response::new(404, body).success().unwrap_err().to_string();
    assert_eq!(error(""), "the server answered with status 404");
    assert_eq!(error("no such city\n"), "the server answered with status 404: no such city");
    assert!(error(&"é".repeat(9999)).chars().count() < 400);
}

#[test]
fn a_test_can_give_a_tool_each_cause_of_failure() {
    testing::on_http(|request| Err(request.url));
    let causes = ["request denied: no grant", "the request timed out", "connection reset"].map(|message| {
        let error = http::get(message).send().unwrap_err();
        (error.is_denied(), error.is_timeout())
    });
    assert_eq!(causes, [(true, false), (false, true), (false, false)]);
}
