//! Reading a model's reply.

use toolcrib::{Context, ProblemKind, Registry, ToolCall, Value, json};

use super::Dialect::{self, *};
use super::registry_of;

fn calls(dialect: Dialect, reply: &Value) -> Vec<ToolCall> {
    dialect
        .format()
        .calls(&Registry::new(), reply)
        .unwrap_or_else(|problem| panic!("{dialect:?}: {problem}: {reply}"))
}

/// The response, and each smaller part of it that contains all its calls.
fn parts(dialect: Dialect, response: &Value) -> Vec<&Value> {
    let pointers: &[_] = match dialect {
        Chat | ChatStrict => &["", "/choices/0", "/choices/0/message", "/choices/0/message/tool_calls"],
        Responses | ResponsesStrict => &["", "/output"],
        Claude | ClaudeStrict => &["", "/content"],
        Google => &["", "/candidates/0", "/candidates/0/content", "/candidates/0/content/parts"],
        Live => &["", "/toolCall", "/toolCall/functionCalls"],
    };
    pointers.iter().map(|pointer| response.pointer(pointer).unwrap()).collect()
}

#[test]
fn a_reply_may_be_the_response_its_message_or_its_list() {
    for dialect in Dialect::PROVIDERS {
        let response = dialect.reply(&[("a", json!({"n": 1})), ("b", json!({}))]);
        for reply in parts(dialect, &response) {
            let read: Vec<_> =
                calls(dialect, reply).into_iter().map(|call| format!("{} {}", call.id, call.name)).collect();
            assert_eq!(read, ["c0 a", "c1 b"], "{dialect:?}: {reply}");
        }
    }
}

#[tokio::test]
async fn a_reply_with_no_calls_gets_an_empty_answer() {
    let mut replies = vec![
        (Chat, json!({"role": "assistant", "content": "Hi."})),
        (Chat, json!({"role": "assistant", "content": "Hi.", "tool_calls": null, "function_call": null})),
        (Chat, json!({"choices": []})),
        (Chat, json!([{"id": "1", "type": "custom", "custom": {"name": "sql", "input": ""}}])),
        (Claude, json!({"role": "assistant", "content": "Hi."})),
        (Claude, json!([{"type": "server_tool_use", "id": "1", "name": "web_search", "input": {}}])),
        (Google, json!({"promptFeedback": {"blockReason": "SAFETY"}})),
        (Google, json!({"candidates": [{"finishReason": "SAFETY"}]})),
        (Google, json!({"usageMetadata": {"totalTokenCount": 3}})),
        (Live, json!({"serverContent": {"turnComplete": true}})),
        (Live, json!({"setupComplete": {}})),
        (Live, json!({"toolCallCancellation": {"ids": ["1"]}})),
    ];
    for dialect in Dialect::PROVIDERS {
        replies.extend(parts(dialect, &dialect.reply(&[])).into_iter().map(|reply| (dialect, reply.clone())));
    }
    for (dialect, reply) in replies {
        let answer = dialect.format().dispatch(&Registry::new(), &reply, &Context::default()).await;
        assert!(dialect.results_in(&answer.unwrap()).is_empty(), "{dialect:?}: {reply}");
    }
}

#[test]
fn another_providers_reply_is_an_error_that_names_it() {
    let titles = ["OpenAI Chat Completions", "OpenAI Responses", "Anthropic", "Gemini", "Gemini Live"];
    for (sender, title) in Dialect::PROVIDERS.into_iter().zip(titles) {
        let response = sender.reply(&[("a", json!({}))]);
        for reader in Dialect::PROVIDERS.into_iter().filter(|reader| *reader != sender) {
            let read = |reply| reader.format().calls(&Registry::new(), reply);
            assert!(read(&response).unwrap_err().message().contains(&format!("shape of {title},")));
            for reply in parts(sender, &response) {
                // Both of Gemini's APIs write a bare call in the same form.
                let is_shared = (sender, reader) == (Live, Google) && reply.is_array();
                assert_eq!(read(reply).is_ok(), is_shared, "{reader:?} read {reply}");
            }
        }
    }
}

#[test]
fn a_value_that_is_not_a_reply_is_an_error() {
    for dialect in Dialect::PROVIDERS {
        for reply in [
            json!(null),
            json!("Hi."),
            json!(7),
            json!({}),
            json!({"what": 1}),
            json!([1]),
            json!([[]]),
            json!([{"what": 1}]),
        ] {
            let problem = dialect
                .format()
                .calls(&Registry::new(), &reply)
                .expect_err(&format!("{dialect:?} read {reply}"));
            assert_eq!(problem.kind(), ProblemKind::Format);
        }
        let problem = dialect
            .format()
            .calls(&Registry::new(), &json!({"error": {"message": "Overloaded"}}))
            .unwrap_err();
        assert_eq!(problem.message(), "the reply is an error: Overloaded");
    }
    let deprecated = json!({"choices": [{"message": {"role": "assistant", "function_call": {"name": "a"}}}]});
    assert!(
        Chat.format().calls(&Registry::new(), &deprecated).unwrap_err().message().contains("`function_call`")
    );
    let chunk =
        json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{"}}]}}]});
    assert!(Chat.format().calls(&Registry::new(), &chunk).unwrap_err().message().contains("whole message"));
}

#[test]
fn the_python_sdks_snake_case_keys_for_gemini_are_understood() {
    let call = json!({"id": null, "name": "a", "args": {"n": 1}});
    let expected = [ToolCall::new("", "a", json!({"n": 1}))];
    assert_eq!(
        calls(Google, &json!({"role": "model", "parts": [{"text": null, "function_call": call}]})),
        expected
    );
    assert_eq!(
        calls(Live, &json!({"server_content": null, "tool_call": {"function_calls": [call]}})),
        expected
    );
}

#[tokio::test]
async fn one_malformed_call_does_not_stop_the_others() {
    let reply = json!([
        {"id": "1", "function": {"arguments": "{}"}},
        {"id": "2", "function": {"name": "tool", "arguments": "{\"a\":"}},
        {"id": 3, "function": {"name": "tool", "arguments": {"a": 1}}},
    ]);
    let answer = Chat.format().dispatch(&registry_of(&json!({})), &reply, &Context::default()).await.unwrap();
    for (index, word) in ["unknown-tool", "invalid-arguments", "success"].into_iter().enumerate() {
        assert_eq!(answer[index]["tool_call_id"], (index + 1).to_string());
        assert!(answer[index]["content"].as_str().unwrap().contains(word), "{answer}");
    }
}

#[tokio::test]
async fn a_call_that_the_provider_cut_short_never_runs() {
    let two = [("tool", json!({})), ("tool", json!({}))];
    let [mut chat, mut responses, mut claude] = [Chat, Responses, Claude].map(|dialect| dialect.reply(&two));
    chat["choices"][0]["finish_reason"] = "length".into();
    chat["choices"][0]["message"]["tool_calls"][1]["function"]["arguments"] = "".into();
    responses["output"][2]["status"] = "incomplete".into();
    claude["stop_reason"] = "max_tokens".into();
    for (dialect, reply) in [(Chat, chat), (Responses, responses), (Claude, claude)] {
        let answer =
            dialect.format().dispatch(&registry_of(&json!({})), &reply, &Context::default()).await.unwrap();
        let [whole, cut] = dialect.results_in(&answer) else { panic!("{answer}") };
        assert!(whole.to_string().contains("success") && cut.to_string().contains("cut off"), "{answer}");
    }
}
