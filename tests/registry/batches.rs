//! Which calls of a batch run when.

use futures_util::StreamExt;
use toolcrib::{Batch, Context, ErrorKind, Registry, ToolCall, Value, json};

use super::{Gate, saying};
use crate::support::soon;

/// Starts a call for each id. The tool's name is the id without its trailing digits.
fn start(registry: &Registry, ids: &[&str]) -> Batch {
    registry.batch(
        ids.iter().map(|id| ToolCall::new(*id, id.trim_end_matches(char::is_numeric), "")),
        &Context::default(),
    )
}

fn gated<const N: usize>(tools: [(&str, Value); N]) -> (Registry, Gate) {
    let gate = Gate::new();
    (Registry::from_tools(tools.map(|(name, traits)| gate.tool(name, traits))).unwrap(), gate)
}

async fn outcomes(batch: Batch) -> Vec<String> {
    let results = soon(batch.in_order()).await.into_iter();
    results
        .map(|result| {
            format!("{} {}", result.id, result.outcome.map_or_else(|error| error.kind().as_str(), |_| "ok"))
        })
        .collect()
}

#[tokio::test]
async fn calls_run_in_parallel_and_come_as_they_finish() {
    let (registry, mut gate) = gated([("a", json!({}))]);
    let mut batch = start(&registry, &["a1", "a2", "a3"]);
    for held in gate.only(&["a1", "a2", "a3"]).await.into_iter().rev() {
        let id = held.id.clone();
        drop(held);
        assert_eq!(soon(StreamExt::next(&mut batch)).await.unwrap().id, id);
    }
    assert!(soon(batch.next()).await.is_none());
}

#[tokio::test]
async fn results_can_come_in_the_order_of_the_calls_failures_included() {
    let (registry, mut gate) = gated([("a", json!({}))]);
    let batch = start(&registry, &["a1", "none", "a2"]);
    gate.only(&["a1", "a2"]).await.into_iter().rev().for_each(drop);
    assert_eq!(outcomes(batch).await, ["a1 ok", "none unknown-tool", "a2 ok"]);
    assert!(outcomes(start(&registry, &[])).await.is_empty());
}

#[tokio::test]
async fn a_sequential_call_runs_alone_in_its_batch() {
    let (registry, mut gate) = gated([("a", json!({})), ("s", json!({"sequential_only": true}))]);
    let batch = start(&registry, &["a1", "a2", "s1", "s2", "a3", "a4"]);
    for wave in [&["a1", "a2"][..], &["s1"], &["s2"], &["a3", "a4"]] {
        gate.only(wave).await;
    }
    assert_eq!(outcomes(batch).await.len(), 6);
}

#[tokio::test]
async fn a_sequential_tool_never_runs_concurrently_with_itself_even_across_batches_and_versions() {
    let (registry, mut gate) = gated([("s", json!({"sequential_only": true}))]);
    let _first = start(&registry, &["s1"]);
    let held = gate.only(&["s1"]).await;
    registry.register(gate.tool("s", json!({"sequential_only": true}))).unwrap();
    let _second = start(&registry, &["s2"]);
    gate.only(&[]).await;
    drop(held);
    gate.only(&["s2"]).await;
}

#[tokio::test]
async fn a_call_waits_for_every_call_of_the_tools_that_it_depends_on() {
    let (registry, mut gate) = gated([
        ("a", json!({})),
        ("b", json!({"depends_on": ["a", "b", "absent"]})),
        ("c", json!({"depends_on": ["b"]})),
    ]);
    let _batch = start(&registry, &["c1", "b1", "a1", "b2", "a2"]);
    let mut held = gate.only(&["a1", "a2"]).await;
    held.pop();
    gate.only(&[]).await;
    held.pop();
    gate.only(&["b1", "b2"]).await;
    gate.only(&["c1"]).await;
}

#[tokio::test]
async fn a_cycle_of_dependencies_runs_in_the_order_given() {
    let after = |tool: &str| json!({"depends_on": [tool]});
    let (registry, mut gate) = gated([("a", after("b")), ("b", after("a")), ("c", after("b"))]);
    let _batch = start(&registry, &["c", "a", "b"]);
    for id in ["a", "b", "c"] {
        gate.only(&[id]).await;
    }
}

#[tokio::test]
async fn one_call_can_be_cancelled_whether_it_runs_or_waits() {
    let (registry, mut gate) = gated([("a", json!({})), ("b", json!({"depends_on": ["a"]}))]);
    let batch = start(&registry, &["a1", "a2", "b1", "b2"]);
    let mut held = gate.only(&["a1", "a2"]).await;
    let canceller = batch.canceller();
    assert!(canceller.cancel("a1") && canceller.cancel("b1") && !canceller.cancel("other"));
    soon(held[0].release.closed()).await;
    drop(held);
    gate.only(&["b2"]).await;
    assert_eq!(outcomes(batch).await, ["a1 cancelled", "a2 ok", "b1 cancelled", "b2 ok"]);
}

#[tokio::test]
async fn dropping_a_batch_stops_its_calls() {
    let (registry, mut gate) = gated([("a", json!({}))]);
    let batch = start(&registry, &["a1"]);
    let mut held = gate.next().await;
    assert!(!held.release.is_closed());
    drop(batch);
    soon(held.release.closed()).await;
}

#[tokio::test]
async fn a_batch_limits_its_concurrency_and_its_number_of_calls() {
    let (registry, mut gate) = gated([("a", json!({}))]);
    let _batch = start(&registry, &["a"; 65]);
    gate.only(&["a"; 64]).await;
    gate.only(&["a"]).await;

    registry.register(saying("b", "")).unwrap();
    let results = soon(start(&registry, &["b"; 1025]).in_order()).await;
    assert!(results[..1024].iter().all(|result| result.outcome.is_ok()));
    assert_eq!(results[1024].outcome.as_ref().unwrap_err().kind(), ErrorKind::LimitExceeded);
}
