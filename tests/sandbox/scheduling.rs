//! Concurrent calls: isolation, fairness, the queue and cancellation.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Builder;
use tokio::task::JoinHandle;
use toolcrib::{Error, ErrorKind, Output, PluginSettings, Sandbox, json};

use crate::support::tiny::Tiny;
use crate::support::{Loaded, context_with_events, guest, sandbox, shared_cache, soon, with_limits};

/// Loads the misbehaving guest in a sandbox of its own, with practically unlimited fuel and time.
async fn load_in_own_sandbox(concurrency: usize, queue: usize) -> Loaded {
    let sandbox =
        Sandbox::builder().cache_dir(shared_cache()).concurrency(concurrency).queue(queue).build().unwrap();
    let settings = with_limits(|limits| {
        limits.fuel = u64::MAX;
        limits.timeout = Duration::from_secs(3600);
    });
    Loaded::bytes(&sandbox, "misbehaving", std::fs::read(guest("misbehaving")).unwrap(), settings).await
}

/// Starts a call that sleeps for longer than the test runs, and waits until its guest is running.
async fn start_sleeping_call(plugin: &Loaded) -> JoinHandle<Result<Output, Error>> {
    let registry = plugin.0.clone();
    let (context, mut events) = context_with_events();
    let call =
        tokio::spawn(async move { registry.call("sleep", json!({"millis": 3_000_000}), &context).await });
    soon(events.recv()).await.unwrap();
    call
}

#[tokio::test]
async fn nothing_left_in_memory_is_seen_by_the_next_call() {
    // The guest writes markers to its initial memory and to pages that it adds. It traps if a marker is
    // already there.
    let mark = |address: u32| {
        format!(
            "(if (i32.load (i32.const {address})) (then unreachable)) (i32.store (i32.const {address}) (i32.const 7))"
        )
    };
    let on_execute = format!(
        "(drop (memory.grow (i32.const 100))) {} {} {}",
        mark(4000),
        mark(1_000_000),
        mark(6_000_000)
    );
    let plugin = Loaded::bytes(
        &sandbox(),
        "tiny",
        Tiny { on_execute, ..Tiny::default() }.build(),
        PluginSettings::new(),
    )
    .await;
    for _ in 0..20 {
        assert_eq!(plugin.text("tiny", json!({})).await, "ok");
    }
}

#[test]
fn guests_that_never_end_do_not_starve_a_call_on_the_same_thread() {
    let (mut plain, mut as_the_command) = (Builder::new_current_thread(), Builder::new_multi_thread());
    for builder in [&mut plain, as_the_command.worker_threads(1).event_interval(1).global_queue_interval(1)] {
        let runtime = builder.enable_all().build().unwrap();
        runtime.block_on(runtime.spawn(call_beside_endless_guests())).unwrap();
    }
}

async fn call_beside_endless_guests() {
    let plugin = load_in_own_sandbox(16, 0).await;
    plugin.call("environment", json!({})).await.unwrap();
    let run = |tool| {
        let plugin = plugin.clone();
        tokio::spawn(async move { plugin.call(tool, json!({})).await })
    };
    let endless = ["spin", "spin", "spin", "random_loop"].map(run);
    tokio::task::yield_now().await;
    soon(plugin.call("sleep", json!({"millis": 20}))).await.unwrap();
    assert!(endless.iter().all(|call| !call.is_finished()));
}

#[tokio::test]
async fn calls_over_the_concurrency_limit_wait_and_fail_as_busy_once_the_queue_is_full() {
    let plugin = load_in_own_sandbox(1, 1).await;
    let running = start_sleeping_call(&plugin).await;
    let mut waiting = Box::pin(plugin.call("environment", json!({})));
    assert!((&mut waiting).now_or_never().is_none());
    plugin.fails("environment", json!({}), ErrorKind::Busy, "1 running and 1 waiting").await;
    running.abort();
    soon(waiting).await.unwrap();
}

#[tokio::test]
async fn dropping_a_call_stops_its_guest_and_frees_its_slot() {
    let plugin = load_in_own_sandbox(1, 1).await;
    plugin.call("environment", json!({})).await.unwrap();
    for _ in 0..20 {
        let (mut running, mut waiting) =
            (Box::pin(plugin.call("spin", json!({}))), Box::pin(plugin.call("spin", json!({}))));
        assert!((&mut running).now_or_never().is_none() && (&mut waiting).now_or_never().is_none());
    }
    plugin.call("environment", json!({})).await.unwrap();
}

#[tokio::test]
async fn every_slot_in_the_pool_can_be_used_at_once() {
    let plugin = load_in_own_sandbox(64, 0).await;
    let mut calls = Vec::new();
    for _ in 0..64 {
        calls.push(start_sleeping_call(&plugin).await);
    }
    plugin.fails("environment", json!({}), ErrorKind::Busy, "64 running").await;
    assert!(calls.iter().all(|call| !call.is_finished()));
}
