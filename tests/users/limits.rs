//! Limits on each user's calls, and fair turns.

use std::time::Duration;

use toolcrib::{Context, ErrorKind, Event, ToolCall, User, json};

use super::{Host, OPEN};
use crate::mcp::client::{Http, call};
use crate::mcp::harness::add_wait;
use crate::support::{assert_has, context_with_events, soon};

const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test]
async fn a_users_own_limit_or_their_most_generous_role_decides_and_a_refusal_says_when_to_retry() {
    let toml = format!(
        "{OPEN}limits.rate = '1/day'\n[roles.paid]\nlimits.rate = '3/day'\n[roles.silent]\n[roles.staff]\nlimits.rate = 'unlimited'\n\
         [users.held]\ntoken = 't'\nroles = ['staff']\nlimits.rate = '2 per day'"
    );
    let host = Host::new(&["conformance"], &toml).await;
    for (id, role, expected) in
        [("a", "silent", 1), ("b", "silent", 1), ("c", "paid", 3), ("d", "staff", 9), ("held", "paid", 2)]
    {
        let mut allowed = 0;
        for _ in 0..9 {
            match host.call(User::new(id).with_roles([role]), "echo", json!({"text": "a"})).await {
                Ok(_) => allowed += 1,
                Err(error) => {
                    let (wait, whole) = (error.retry_after().unwrap(), DAY / expected);
                    assert!(error.kind() == ErrorKind::Busy && wait <= whole && wait > whole / 2, "{error}");
                    assert_has(
                        error.message(),
                        &[&format!("calls, which is {expected} in 1day"), "try again in"],
                    );
                }
            }
        }
        assert_eq!(allowed, expected, "{id}");
    }
    let server = host.serve().await;
    let refusal = Http::new(&server.url).with_token("t").ask(call(1, "echo", json!({"text": "a"}))).await;
    let error = &refusal["result"]["_meta"]["toolcrib/error"];
    assert!(error["kind"] == "busy" && error["retry_after"].as_u64().unwrap() > 3600, "{refusal}");
}

#[tokio::test]
async fn fuel_counts_against_the_budget_even_if_the_call_fails_or_is_cancelled() {
    let host =
        Host::new(&["misbehaving"], &format!("{OPEN}limits.fuel = '100/day'\n[limits]\nfuel = 1e8")).await;
    assert_eq!(host.call("ada", "spin", json!({})).await.unwrap_err().kind(), ErrorKind::OutOfFuel);
    // A guest reports its fuel when it calls the host, as this one has once its event is here.
    let (context, mut events) = context_with_events();
    let context = context.with_user("bob");
    tokio::select! {
        _ = host.registry.call("sleep", json!({"millis": 600_000}), &context) => panic!("it ended"),
        _ = soon(events.recv()) => {}
    }
    for user in ["ada", "bob"] {
        let error = host.call(user, "sleep", json!({"millis": 0})).await.unwrap_err();
        assert_has(error.message(), &["fuel, which is 100 in 1day"]);
        assert!(error.retry_after().unwrap() > DAY);
    }
    host.call("eve", "sleep", json!({"millis": 0})).await.unwrap();
}

#[tokio::test]
async fn a_call_beyond_the_users_concurrency_is_refused_but_a_batch_waits() {
    let host = Host::new(&[], &format!("{OPEN}limits.concurrency = 2")).await;
    let mut started = add_wait(&host.registry);
    let calls = (0..5).map(|id| ToolCall::new(id.to_string(), "wait", json!({})));
    let batch = host.registry.batch(calls, &Context::new("one").with_user("ada"));
    let running = [soon(started.recv()).await.unwrap(), soon(started.recv()).await.unwrap()];
    let refused = host.call("ada", "wait", json!({})).await.unwrap_err();
    assert_has(refused.message(), &["calls at once, which is 2", "try again in 1s"]);
    let release_next =
        async |started: &mut tokio::sync::mpsc::UnboundedReceiver<tokio::sync::oneshot::Sender<()>>| {
            soon(started.recv()).await.unwrap().send(()).unwrap();
        };
    tokio::join!(host.call("bob", "wait", json!({})), release_next(&mut started)).0.unwrap();

    running.into_iter().for_each(|call| call.send(()).unwrap());
    for _ in 0..3 {
        release_next(&mut started).await;
    }
    assert!(soon(batch.in_order()).await.iter().all(|result| result.outcome.is_ok()));
}

#[tokio::test]
async fn many_sessions_get_a_user_no_more_turns() {
    let host = Host::new(&["misbehaving"], &format!("{OPEN}[limits]\nconcurrency = 1\nwait = '10m'")).await;
    host.call("ada", "sleep", json!({"millis": 0})).await.unwrap();
    let (sender, mut order) = tokio::sync::mpsc::unbounded_channel();
    let context = |user: &'static str, session: usize| {
        let sender = sender.clone();
        let record = move |_: &str, _: Event| Ok(sender.send(user)?);
        Context::new(session.to_string()).with_user(user).with_emitter(record)
    };
    let holder = context("holder", 0);
    let mut holding = Box::pin(host.registry.call("sleep", json!({"millis": 600_000}), &holder));
    tokio::select! {
        _ = &mut holding => panic!("it ended"),
        _ = soon(order.recv()) => {}
    }
    let contexts: Vec<_> =
        (0..10).map(|session| context("ada", session)).chain([context("bob", 0)]).collect();
    let calls = contexts.iter().map(|context| host.registry.call("sleep", json!({"millis": 0}), context));
    let mut waiting = Box::pin(futures_util::future::join_all(calls));
    assert!(futures_util::poll!(&mut waiting).is_pending());
    drop(holding);
    assert!(soon(waiting).await.iter().all(Result::is_ok));
    assert_eq!([(); 3].map(|()| order.try_recv().unwrap()), ["ada", "bob", "ada"]);
}
