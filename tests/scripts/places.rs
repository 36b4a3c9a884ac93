//! Calls that wait for other calls never deadlock, however few places there are.

use futures_util::future::join_all;
use toolcrib::{Context, Value, json};

use super::{ALL, Host, OTHER, USERS, assert_failed, call, count, nested, run, start};
use crate::mcp::harness::add_wait;
use crate::support::scratch::Scratch;
use crate::support::soon;
use crate::support::stores::on_both_stores;

/// A deadlock outlasts the test's own patience, so no timeout can resolve one.
const ONE_PLACE: &str = "[limits]\nconcurrency = 1\ntimeout = '1h'\n";

fn twice(tool: &str, arguments: Value) -> Value {
    json!([start(tool, arguments.clone()), start(tool, arguments), "wait"])
}

fn three_deep() -> Value {
    let inner = twice("word_count", json!({"text": "a b c"}));
    twice("other_steps", json!({"steps": twice("steps", json!({"steps": inner}))}))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_nested_calls_share_one_place() {
    let host = Host::new(&format!("{ONE_PLACE}{ALL}{OTHER}")).await;
    let contexts = Vec::from_iter((0..40).map(|number| Context::new(format!("chat-{}", number % 3))));
    for outcome in join_all(contexts.iter().map(|context| run(&host.registry, three_deep(), context))).await {
        assert_eq!(outcome.unwrap().data.unwrap().to_string().matches(r#""words":3"#).count(), 8);
    }
}

#[tokio::test]
async fn calls_that_wait_for_others_leave_room_for_the_rest() {
    let host = Host::new(&format!("{ONE_PLACE}{ALL}")).await;
    let mut calls = add_wait(&host.registry);
    let waiting = join_all((0..20).map(|_| host.steps(json!([call("wait", json!({}))]))));
    let others = async {
        for _ in 0..20 {
            let held = calls.recv().await.unwrap();
            host.registry.call("word_count", json!({"text": "a"}), &Context::new("chat")).await.unwrap();
            held.send(()).unwrap();
        }
    };
    assert_eq!(tokio::join!(waiting, soon(others)).0[19][0]["message"], "released");
}

#[tokio::test]
async fn inner_calls_use_the_outer_calls_place_and_the_users_free_ones() {
    let limited = |limit| format!("{ONE_PLACE}{ALL}{OTHER}{USERS}limits = {{ concurrency = {limit} }}");
    let (host, context) = (Host::new(&limited(1)).await, Context::new("chat").with_user("ada"));
    let given = run(&host.registry, three_deep(), &context).await.unwrap().data.unwrap();
    assert_eq!(given.to_string().matches(r#""words":3"#).count(), 8);

    host.edit(&limited(2)).await;
    let mut calls = add_wait(&host.registry);
    let wait = start("wait", json!({}));
    let release = async {
        let both = [calls.recv().await.unwrap(), calls.recv().await.unwrap()];
        let crowded = host.registry.call("echo", json!({}), &context).await.unwrap_err();
        assert!(crowded.message().contains("calls at once") && calls.is_empty(), "{crowded}");
        both.into_iter().for_each(|call| call.send(()).unwrap());
        calls.recv().await.unwrap().send(()).unwrap();
    };
    let (outcome, ()) =
        tokio::join!(run(&host.registry, json!([wait, wait, wait, "wait"]), &context), soon(release));
    assert_eq!(outcome.unwrap().data.unwrap()[2]["message"], "released");
}

async fn a_cycle_of_state_locks_ends_with_an_error(scratch: Scratch) {
    let host = Host::within(scratch.and(&["notes"]), &format!("{ONE_PLACE}{ALL}{OTHER}")).await;
    let note = call("remember", json!({"title": "a", "text": "b"}));
    let given = host
        .steps(json!([
            "lock",
            note,
            nested("other_steps", json!(["lock"])),
            nested("steps", json!(["lock"]))
        ]))
        .await;
    assert!(given[0]["kind"].is_null() && given[1]["kind"].is_null(), "{given}");
    assert_failed(&given[2], "busy", "state is locked by a call that may be waiting for this one");

    // Each has its own plugin's lock before it asks for the other's.
    let mut calls = add_wait(&host.registry);
    let cross = async |own: &str, other: &str| {
        let steps = json!({"steps": ["lock", call("wait", json!({})), nested(other, json!(["lock"]))]});
        soon(host.registry.call(own, steps, &Context::new(own))).await.unwrap().data.unwrap()[1]["kind"]
            .take()
    };
    let release = async {
        [calls.recv().await, calls.recv().await].into_iter().for_each(|call| call.unwrap().send(()).unwrap());
    };
    let (first, second, ()) =
        tokio::join!(cross("steps", "other_steps"), cross("other_steps", "steps"), release);
    assert!(first == "busy" || second == "busy", "{first} {second}");
}

on_both_stores!(a_cycle_of_state_locks_ends_with_an_error);

#[tokio::test]
async fn a_sequential_tool_that_calls_itself_gets_an_error() {
    let sequential = "[plugins.nesting.tools.steps]\ntraits = { sequential_only = true }";
    let host = Host::new(&format!("{ONE_PLACE}{ALL}{sequential}")).await;
    assert_failed(
        &host.steps(json!([nested("steps", json!([count("a")]))])).await[0],
        "busy",
        "the tool is locked",
    );
}
