//! Approval over MCP, in each revision's own way, on one server and across replicas.

use toolcrib::{Value, json};

use super::approval::ASK_TO_FORGET;
use super::{Host, OPEN, text_of};
use crate::mcp::client::{CURRENT, EARLIER, Http, Piped, call, current, initialize, status, with_meta};
use crate::mcp::harness::{Folder, Running};
use crate::support::assert_has;

const USERS: &str = "[users.ada]\ntoken = 'a'\n[users.bob]\ntoken = 'b'\n";

/// A host on which both users have the notes `1` and `2`.
async fn host(more: &str) -> Host {
    let host = Host::new(&["notes"], &format!("{OPEN}{USERS}{ASK_TO_FORGET}{more}")).await;
    for (user, title) in [("ada", "1"), ("ada", "2"), ("bob", "1"), ("bob", "2")] {
        host.remember(user, title).await;
    }
    host
}

fn eliciting() -> Value {
    json!({"elicitation": {}})
}

/// The title is a number, which the registry repairs.
fn forget(title: u32) -> Value {
    with_meta(
        call(1, "forget", json!({"title": title})),
        json!({"io.modelcontextprotocol/clientCapabilities": eliciting()}),
    )
}

fn again(mut request: Value, asked: &Value, action: &str) -> Value {
    request["params"]["requestState"] = asked["result"]["requestState"].clone();
    request["params"]["inputResponses"] = json!({"approval": {"action": action, "content": {}}});
    request
}

fn answer(question: &Value, action: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action, "content": {}}})
}

#[track_caller]
fn assert_asks(question: &Value) {
    assert_eq!(question["method"], "elicitation/create", "{question}");
    assert_has(question["params"]["message"].as_str().unwrap(), &["`forget`", r#""title": "1""#]);
}

#[track_caller]
fn assert_spent(response: Value) {
    assert_eq!(response["error"]["code"], -32602, "{response}");
    assert_has(response["error"]["message"].as_str().unwrap(), &["requestState"]);
}

#[tokio::test]
async fn an_approval_is_good_once_for_that_call_by_that_user_on_any_replica() {
    let host = host("").await;
    let (first, (second, _applied)) = (host.serve().await, host.replica().await);
    let here = Http::new(&first.url).with_token("a");
    let there = here.at(&second.url);
    let asked = here.ask(forget(1)).await;
    assert_eq!(asked["result"]["resultType"], "input_required");
    assert_asks(&asked["result"]["inputRequests"]["approval"]);

    assert_spent(there.ask(again(forget(2), &asked, "accept")).await);
    assert_spent(there.with_token("b").ask(again(forget(1), &asked, "accept")).await);
    assert_spent(there.with("toolcrib-session", "other").ask(again(forget(1), &asked, "accept")).await);
    let mut unasked = again(forget(1), &asked, "accept");
    unasked["params"].as_object_mut().unwrap().remove("requestState");
    let unasked = there.ask(unasked).await;
    assert_eq!(unasked["result"]["resultType"], "input_required");
    assert_eq!([host.note_count("ada").await, host.note_count("bob").await], [2, 2]);

    let racing = [&here, &there, &here, &there].map(|client| client.ask(again(forget(1), &asked, "accept")));
    let (ran, spent): (Vec<_>, Vec<_>) =
        futures_util::future::join_all(racing).await.into_iter().partition(|it| it["result"].is_object());
    assert_eq!(Vec::from_iter(ran.iter().map(text_of)), [r#"Deleted the note "1"."#]);
    spent.into_iter().for_each(assert_spent);
    assert_eq!(here.metric(r#"approvals_total{outcome="pending"}"#).await, 1.0);
}

#[tokio::test]
async fn a_refusal_an_expiry_or_a_client_that_cannot_ask_runs_nothing() {
    let host = host("").await;
    let server = host.serve_tools(host.registry.with_search()).await;
    let client = Http::new(&server.url).with_token("a");
    for (action, words) in [("decline", "declined"), ("cancel", "dismissed"), ("yes", "no valid answer")] {
        let mut wrapped = forget(1);
        wrapped["params"]["arguments"] = json!({"name": "forget", "arguments": {"title": 1}});
        wrapped["params"]["name"] = "call_tool".into();
        let asked = client.ask(wrapped.clone()).await;
        assert_asks(&asked["result"]["inputRequests"]["approval"]);
        assert_has(text_of(&client.ask(again(wrapped.clone(), &asked, action)).await), &[words]);
        assert_spent(client.ask(again(wrapped, &asked, "accept")).await);
    }
    for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
        let request =
            with_meta(forget(1), json!({"io.modelcontextprotocol/clientCapabilities": capabilities}));
        assert_eq!(status(client.post(request.clone())).await, 400);
        assert_eq!(client.ask(request).await["error"]["code"], -32021);
        let earlier = client.clone().initialized(EARLIER, capabilities).await;
        assert_has(text_of(&earlier.ask(call(1, "forget", json!({"title": 1}))).await), &["cannot ask"]);
    }

    let asked = client.ask(forget(1)).await;
    host.edit(&format!("{OPEN}{USERS}{ASK_TO_FORGET}[approval]\ntimeout = '1s'")).await.unwrap();
    let expiring = client.ask(forget(2)).await;
    // The second ticket has expired by the time that a later question has.
    let earlier = client.clone().initialized(EARLIER, eliciting()).await;
    let [question, withdrawal, result] =
        earlier.open(call(1, "forget", json!({"title": 1}))).await.all().await.try_into().unwrap();
    assert!(
        withdrawal["method"] == "notifications/cancelled"
            && withdrawal["params"]["requestId"] == question["id"]
    );
    assert_has(text_of(&result), &["no answer came within 1s"]);
    assert_eq!(status(earlier.post(answer(&question, "accept"))).await, 202);
    assert_has(text_of(&client.ask(again(forget(2), &expiring, "accept")).await), &["came too late"]);
    assert_eq!(host.note_count("ada").await, 2);
    assert_has(text_of(&client.ask(again(forget(1), &asked, "accept")).await), &["Deleted"]);
}

#[tokio::test]
async fn an_earlier_revision_gets_a_request_whose_answer_may_reach_another_replica() {
    let host = host("").await;
    let (first, (second, _applied)) = (host.serve().await, host.replica().await);
    let connect = |token| Http::new(&first.url).with_token(token).initialized(EARLIER, eliciting());
    let (ada, adas_other, bob) = (connect("a").await, connect("a").await, connect("b").await);
    for (url, action, words) in [
        (&first.url, "decline", "declined"),
        (&second.url, "decline", "declined"),
        (&second.url, "accept", "Deleted"),
    ] {
        let mut events = ada.open(call(1, "forget", json!({"title": 1}))).await;
        let question = events.next().await.unwrap();
        assert_asks(&question);
        for other in [&bob, &adas_other] {
            assert_eq!(status(other.at(url).post(answer(&question, "accept"))).await, 202);
        }
        assert_eq!(status(ada.at(url).post(answer(&question, action))).await, 202);
        assert_has(text_of(&events.last().await), &[words]);
    }
    assert_eq!([host.note_count("ada").await, host.note_count("bob").await], [1, 2]);

    let mut events = ada.open(call(1, "forget", json!({"title": 2}))).await;
    events.next().await.unwrap();
    let stopped = first.shut_down();
    assert_has(text_of(&events.last().await), &["the server is stopping"]);
    stopped.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_server_with_no_users_and_no_store_asks_too() {
    let host = Host::new(&["notes"], ASK_TO_FORGET).await;
    let server = Running::serving(&host.registry).await;
    let client = Http::new(&server.url);
    let asked = client.ask(forget(1)).await;
    assert_has(text_of(&client.ask(again(forget(1), &asked, "accept")).await), &["no note has the title"]);
    assert_spent(client.ask(again(forget(1), &asked, "accept")).await);
}

#[tokio::test]
async fn on_stdio_both_revisions_ask_and_the_end_of_input_is_no_approval() {
    let folder = Folder::with(&["notes"]);
    folder.configure(&format!("{OPEN}{ASK_TO_FORGET}"));
    for version in [CURRENT, EARLIER] {
        let mut server = Piped::start(&mut folder.toolcrib(&["serve", "--user", "ada"]));
        server.ask(call(1, "remember", json!({"title": "1", "text": "Text."}))).await;
        if version == CURRENT {
            let asked = server.ask(current(forget(1))).await;
            assert_asks(&asked["result"]["inputRequests"]["approval"]);
            assert_has(text_of(&server.ask(current(again(forget(1), &asked, "accept"))).await), &["Deleted"]);
            assert_spent(server.ask(current(again(forget(1), &asked, "accept"))).await);
            continue;
        }
        let mut handshake = initialize(version);
        handshake["params"]["capabilities"] = eliciting();
        server.ask(handshake).await;
        server.send(call(1, "forget", json!({"title": 1}))).await;
        let question = server.next().await.unwrap();
        assert_asks(&question);
        assert!(server.ask(call(2, "recall", json!({}))).await["result"].is_object());
        assert_has(text_of(&server.ask(answer(&question, "accept")).await), &["Deleted"]);

        server.send(call(3, "forget", json!({"title": 1}))).await;
        assert_asks(&server.next().await.unwrap());
        server.input = None;
        let (answers, exit) = server.ended().await;
        assert!(exit.success() && text_of(&answers[0]).contains("has not run"), "{answers:?}");
    }
}
