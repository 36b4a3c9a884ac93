//! Running places, the queue and a transport's room are shared among plugins and sessions.

use std::time::Duration;

use tokio::net::TcpStream;
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{ErrorKind, Overrides, json};

use super::{GATED, Gate, builder, call, kind_of, start, two_plugins};
use crate::mcp::client::{self, EARLIER, Http, Piped, status, with_meta};
use crate::mcp::harness::{Folder, Running, add_wait, basic_registry, until};
use crate::support::{assert_has, soon, with_limits};

#[tokio::test]
async fn a_flood_that_fills_the_queue_delays_no_other_plugin_or_session() {
    let (_gate, settings) = Gate::new();
    let registry = two_plugins(builder(), settings).await;
    let flood: Vec<_> = (0..64 + 1024).map(|_| start(&registry, "noisy", "long_sleep", json!({}))).collect();
    let refused = call(&registry, "noisy", "long_sleep", json!({})).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Busy);

    for (session, tool) in [("noisy", "q_environment"), ("quiet", "environment"), ("quiet", "q_environment")]
    {
        call(&registry, session, tool, json!({})).await.unwrap();
    }
    assert!(flood.iter().all(|call| !call.is_finished()));
}

#[tokio::test]
async fn a_flood_from_many_sessions_delays_no_other_plugin() {
    let (_gate, settings) = Gate::new();
    let registry = two_plugins(builder(), settings).await;
    let _flood: Vec<_> =
        (0..500).map(|n| start(&registry, &format!("{n}"), "long_sleep", json!({}))).collect();
    call(&registry, "quiet", "q_environment", json!({})).await.unwrap();
}

#[tokio::test]
async fn with_one_place_a_newcomer_goes_before_a_flood_and_takes_its_room_in_the_queue() {
    let (mut gate, settings) = Gate::new();
    let registry = two_plugins(builder().concurrency(1).queue(8), settings).await;
    let mut flood: Vec<_> =
        (0..9).map(|_| start(&registry, "noisy", "fetch", json!({"url": GATED}))).collect();
    let quiet = start(&registry, "quiet", "environment", json!({}));
    assert_eq!(flood.pop().unwrap().await.unwrap().unwrap_err().kind(), ErrorKind::Busy);

    // The flood's next call was in the queue first.
    for _ in 0..2 {
        drop(gate.arrival().await);
    }
    quiet.await.unwrap().unwrap();
}

#[tokio::test]
async fn every_wait_has_a_deadline() {
    let sequential = Overrides::new().set_trait("long_sleep", "sequential_only", true);
    let settings = with_limits(|limits| {
        (limits.timeout, limits.wait) = (Duration::from_secs(600), Some(Duration::from_millis(50)));
    });
    let registry = two_plugins(builder().concurrency(1), settings.overrides(sequential)).await;
    let _running = start(&registry, "a", "long_sleep", json!({}));
    for (tool, awaited) in [("environment", "its turn to run"), ("long_sleep", "the tool's other calls")] {
        let error = call(&registry, "b", tool, json!({})).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Busy);
        assert_has(error.message(), &["waiting 50ms", awaited]);
    }
}

#[tokio::test]
async fn sessions_take_turns_at_a_sequential_tool() {
    let (mut gate, settings) = Gate::new();
    let sequential = Overrides::new().set_trait("fetch", "sequential_only", true);
    let registry = two_plugins(builder(), settings.overrides(sequential)).await;
    let _flood: Vec<_> = (0..20).map(|_| start(&registry, "noisy", "fetch", json!({"url": GATED}))).collect();
    let quiet = start(&registry, "quiet", "fetch", json!({"url": GATED}));
    for _ in 0..3 {
        drop(gate.arrival().await);
    }
    quiet.await.unwrap().unwrap();
}

#[tokio::test]
async fn on_stdio_a_flood_of_waiting_calls_does_not_stop_the_reading() {
    let folder = Folder::with(&["misbehaving"]);
    folder.configure(
        "[limits]\ntimeout = '1h'\n[plugins.misbehaving]\ntools.long_sleep.traits.sequential_only = true",
    );
    // A line for each refused call could fill the pipe that the test harness also writes to.
    let mut server = Piped::start(folder.toolcrib(&["serve"]).env("TOOLCRIB_LOG", "warn"));
    server.list().await;
    for id in 1..=4200 {
        server
            .send(with_meta(client::call(id, "long_sleep", json!({})), json!({"toolcrib/session": "noisy"})))
            .await;
    }
    server.send(client::call(0, "environment", json!({}))).await;
    loop {
        let answer = server.answer().await;
        assert_eq!(kind_of(&answer), if answer["id"] == 0 { "ok" } else { "busy" });
        if answer["id"] == 0 {
            break;
        }
    }
}

#[tokio::test]
async fn over_http_one_sessions_calls_cannot_take_every_connection() {
    let registry = basic_registry();
    let mut calls = add_wait(&registry);
    let server = Running::with(Server::new(registry), HttpOptions::default().max_connections(32)).await;
    let (noisy, mut running) = (Http::session(&server.url, EARLIER).await, Vec::new());
    let refusal = loop {
        let (noisy, id) = (noisy.clone(), running.len() as u64);
        let mut request = tokio::spawn(async move { noisy.ask(client::call(id, "wait", json!({}))).await });
        tokio::select! {
            release = calls.recv() => running.push(release),
            answer = &mut request => break answer.unwrap(),
        }
    };
    assert_eq!((kind_of(&refusal), running.len()), ("busy", 26));
    assert_eq!(kind_of(&Http::new(&server.url).ask(client::call(1, "echo", json!({}))).await), "ok");
}

#[tokio::test]
async fn slow_idle_connections_make_room_for_a_newcomer() {
    let server =
        Running::with(Server::new(basic_registry()), HttpOptions::default().max_connections(4)).await;
    let mut idle = Vec::new();
    for _ in 0..4 {
        idle.push(TcpStream::connect(server.address()).await.unwrap());
    }
    let (client, mut refusals) = (Http::new(&server.url), 0);
    until(async || {
        refusals += 1;
        status(client.post(client::call(1, "echo", json!({})))).await == 200
    })
    .await;
    // Each refusal takes a quarter of a second, and an idle connection would last 75 s by itself.
    assert!((2..250).contains(&refusals), "{refusals}");
    assert_eq!(soon(idle[0].peek(&mut [0])).await.unwrap(), 0);
}
