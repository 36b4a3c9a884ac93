//! Replies whose calls must not run: the provider stopped or failed, or they are meant for someone else.

use toolcrib::{Context, Problem, Value, json};

use super::Dialect::{self, *};
use super::registry_of;

/// A reply with two calls, in which each JSON pointer is set to its value.
fn reply_with(dialect: Dialect, changes: &[(&str, Value)]) -> Value {
    let mut reply = dialect.reply(&[("tool", json!({})), ("tool", json!({}))]);
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        reply.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    reply
}

/// Each call's result as text.
async fn results(dialect: Dialect, reply: &Value) -> Result<Vec<String>, Problem> {
    let answer = dialect.format().dispatch(&registry_of(&json!({})), reply, &Context::default()).await?;
    Ok(dialect.results_in(&answer).iter().map(Value::to_string).collect())
}

async fn which_ran(dialect: Dialect, reply: &Value) -> Vec<bool> {
    results(dialect, reply).await.unwrap().iter().map(|result| result.contains("success")).collect()
}

#[tokio::test]
async fn each_call_of_a_stopped_reply_gets_an_error_that_names_the_reason() {
    let of_claude =
        ["refusal", "model_context_window_exceeded", "schema_enforcement_failed", "server_timeout", "new"];
    let mut cases = Vec::from(of_claude.map(|reason| (Claude, "/stop_reason", json!(reason), reason)));
    cases.extend([
        (Chat, "/choices/0/finish_reason", json!("content_filter"), "content_filter"),
        (Responses, "/incomplete_details", json!({"reason": "content_filter"}), "content_filter"),
        (Responses, "/status", json!("cancelled"), "cancelled"),
        (Google, "/candidates/0/finishReason", json!("SAFETY"), "SAFETY"),
    ]);
    for (dialect, pointer, value, reason) in cases {
        let results = results(dialect, &reply_with(dialect, &[(pointer, value)])).await.unwrap();
        let cause = format!("the call was not run, because the provider stopped the reply with `{reason}`");
        assert!(results.len() == 2 && results.iter().all(|result| result.contains(&cause)), "{results:?}");
    }
}

#[tokio::test]
async fn only_whole_calls_of_our_own_tools_run() {
    let piece = "/candidates/0/content/parts/2/functionCall";
    for (dialect, pointer, value, ran) in [
        (Claude, "/stop_reason", json!("end_turn"), &[true, true][..]),
        (Claude, "/stop_reason", json!("stop_sequence"), &[true, false]),
        (Claude, "/stop_reason", json!(null), &[true, false]),
        (Claude, "/stop_reason", json!("pause_turn"), &[]),
        (Claude, "/content/1/toolset_name", json!("browser"), &[true]),
        (Claude, "/content/1/toolset_name", json!(null), &[true, true]),
        (Responses, "/output/1/namespace", json!("crm"), &[true]),
        (Responses, "/output/1/namespace", json!("tool"), &[true, true]),
        (Responses, "/status", json!("incomplete"), &[true, false]),
        (Google, &format!("{piece}/willContinue"), json!(true), &[true, false]),
        (Google, &format!("{piece}/partial_args"), json!([{"json_path": "$.a"}]), &[true, false]),
        (Google, &format!("{piece}/willContinue"), json!(false), &[true, true]),
        (Live, "/toolCall/functionCalls/0/will_continue", json!(true), &[false, true]),
    ] {
        assert_eq!(which_ran(dialect, &reply_with(dialect, &[(pointer, value)])).await, ran, "{pointer}");
    }
    let mut resumed = reply_with(Claude, &[("/incomplete_content", json!([]))]);
    resumed["content"].as_array_mut().unwrap().insert(2, json!({"type": "fallback"}));
    assert_eq!(which_ran(Claude, &resumed).await, [true]);
}

#[tokio::test]
async fn a_providers_failure_is_an_error_with_its_message() {
    let error = json!({"code": "server_error", "message": "It broke"});
    let malformed = json!({"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "It broke"});
    for (dialect, reply, words) in [
        (
            Responses,
            json!({"type": "response.failed", "response": {"error": error, "output": []}}),
            "It broke",
        ),
        (Responses, json!({"type": "error", "code": null, "message": "It broke"}), "It broke"),
        (Responses, json!({"status": "failed", "output": []}), "failed"),
        (
            Responses,
            json!({"type": "response.done", "response": {"status": "failed", "status_details": {"error": error}}}),
            "It broke",
        ),
        (Chat, reply_with(Chat, &[("/choices/0/error", error.clone())]), "It broke"),
        (Chat, reply_with(Chat, &[("/choices/0/finish_reason", json!("error"))]), "`error`"),
        (Google, json!({"candidates": [malformed]}), "`MALFORMED_FUNCTION_CALL`: It broke"),
        (Google, json!({"finish_reason": "UNEXPECTED_TOOL_CALL"}), "`UNEXPECTED_TOOL_CALL`"),
    ] {
        let problem = results(dialect, &reply).await.unwrap_err();
        assert!(
            problem.message().starts_with("the reply is an error") && problem.message().contains(words),
            "{problem}"
        );
    }
}

#[tokio::test]
async fn a_streams_call_is_read_from_the_event_that_completes_it() {
    let item = reply_with(Responses, &[])["output"][1].take();
    let event = |kind: &str, item: &Value| json!({"type": kind, "output_index": 0, "item": item});
    assert_eq!(which_ran(Responses, &event("response.output_item.done", &item)).await, [true]);
    assert_eq!(which_ran(Responses, &event("response.output_item.added", &item)).await, [false; 0]);
    let done = event("response.output_item.done", &item);
    let completed = json!({"type": "response.completed", "response": {"output": [item]}});
    for stream in [json!([done]), json!([event("response.output_item.added", &item), done, completed])] {
        assert_eq!(which_ran(Responses, &stream).await, [true]);
    }
    assert!(results(Responses, &json!([done, {"type": "error", "message": "It broke"}])).await.is_err());
    let filtered = json!({"incomplete_details": {"reason": "content_filter"}, "output": []});
    let stream = json!([done, {"type": "response.incomplete", "response": filtered}, {"type": "keepalive"}]);
    assert_eq!(which_ran(Responses, &stream).await, [false]);
    let failed_search = json!({"type": "mcp_call", "status": "failed", "error": "down"});
    assert_eq!(which_ran(Responses, &event("response.output_item.done", &failed_search)).await, [false; 0]);
}

#[tokio::test]
async fn geminis_own_calls_are_passed_over() {
    let search = json!({"toolCall": {"id": "s", "toolType": "GOOGLE_SEARCH_WEB", "args": {}}});
    let parts = json!([search, {"toolResponse": {"id": "s"}}, {"functionCall": {"name": "tool"}}]);
    assert_eq!(which_ran(Google, &parts).await, [true]);
    assert_eq!(which_ran(Google, &json!([search])).await, [false; 0]);
}
