//! `/ready`, and a rollout of a pinned plugin.

use std::fs;

use reqwest::Method;
use sha2::{Digest, Sha256};
use toolcrib::json;
use toolcrib::mcp::{HttpOptions, Mount, Server};

use super::{Replica, USERS, toolcrib};
use crate::mcp::client::{Http, call, names, status};
use crate::mcp::harness::{Running, add_wait, basic_registry, until};
use crate::support::scratch::Scratch;
use crate::support::tiny::Tiny;
use crate::support::{assert_has, guest, soon};

async fn probe(url: &str, path: &str) -> u16 {
    status(Http::new(url).route(Method::GET, path)).await
}

#[tokio::test]
async fn it_is_not_ready_until_the_first_load_has_ended() {
    let (registry, silent) = (basic_registry(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let mounted =
        Mount::url(format!("http://{}/mcp", silent.local_addr().unwrap())).start("slow", &registry).unwrap();
    let server = Running::serving(&registry).await;
    assert_eq!([probe(&server.url, "/ready").await, probe(&server.url, "/health").await], [503, 200]);
    drop(mounted);
    assert_eq!(probe(&server.url, "/ready").await, 200);
}

#[tokio::test]
async fn it_is_ready_only_while_all_that_the_configuration_names_is_serving() {
    let (scratch, inner) = (Scratch::new(), Running::serving(&basic_registry()).await);
    scratch.write("plugins/unnamed.wasm", "broken");
    scratch.write("c.toml", format!("{USERS}[plugins.Text]\n[mcp.inner]\nurl = '{}'", inner.url));
    let server = Replica::start(&scratch).await;
    server.until_ready_says("a plugin is not serving").await;
    server.logged("not ready: a plugin is not serving: `text`").await;
    scratch.replace("plugins/text.wasm", fs::read(guest("text")).unwrap());
    server.until_ready_says("ok").await;

    scratch.replace("plugins/text.wasm", "broken");
    server.logged("its last good version still serves").await;
    assert_eq!(server.get("/ready").await.0, 200);
    let address = inner.address().to_owned();
    inner.shut_down().await.unwrap().unwrap();
    server.until_ready_says("a mounted server is not serving").await;
    let listener = tokio::net::TcpListener::bind(address).await.unwrap();
    let _inner = Running::on(listener, Server::new(basic_registry()), HttpOptions::default());
    server.until_ready_says("ok").await;
}

#[tokio::test]
async fn while_calls_finish_at_shutdown_it_is_alive_but_takes_nothing() {
    let registry = basic_registry();
    let (mut calls, server) = (add_wait(&registry), Running::serving(&registry).await);
    let (url, client) = (server.url.clone(), Http::new(&server.url));
    let changes = client.changes().await;
    let answer = tokio::spawn(async move { client.ask(call(1, "wait", json!({}))).await });
    let running = soon(calls.recv()).await.unwrap();
    let stopped = server.shut_down();
    changes.all().await;
    assert_eq!([probe(&url, "/ready").await, probe(&url, "/health").await], [503, 200]);
    assert_eq!(status(Http::new(&url).post(call(1, "echo", json!({})))).await, 503);
    running.send(()).unwrap();
    assert_eq!(answer.await.unwrap()["result"]["isError"], false);
    soon(stopped).await.unwrap().unwrap();
}

#[cfg(unix)]
#[tokio::test]
async fn during_the_shutdown_delay_it_is_not_ready_but_serves() {
    let scratch = Scratch::with(&["text"]);
    scratch.write("c.toml", "");
    let server = Replica::with(&scratch, &["--shutdown-delay", "1h"], &[]).await;
    server.until_ready_says("ok").await;
    crate::mcp::harness::terminate(&server.child).await;
    server.until_ready_says("the server is shutting down").await;
    assert_eq!(
        server.client.ask(call(1, "word_count", json!({"text": "a"}))).await["result"]["isError"],
        false
    );
}

#[tokio::test]
async fn with_two_pins_either_order_keeps_a_version_serving_and_a_withdrawn_one_stops_at_once() {
    let scratch = Scratch::new();
    let versions = ["v1", "v2", "v3"].map(|name| Tiny { name: name.into(), ..Tiny::default() }.build());
    let pin = |pins: &[usize]| {
        let digests =
            Vec::from_iter(pins.iter().map(|index| format!("{:x}", Sha256::digest(&versions[*index]))));
        scratch.replace("c.toml", format!("plugins.p.sha256 = {digests:?}"));
    };
    scratch.write("plugins/p.wasm", &versions[0]);
    pin(&[]);
    assert_has(&toolcrib(&scratch, "check").exits(2).stderr, &["sha256 must be"]);
    pin(&[0]);
    let server = Replica::start(&scratch).await;
    let passes_to = async |from: &str, to: &[&str]| {
        until(async || {
            let listing = server.client.list().await;
            assert!(names(&listing) == [from] || names(&listing) == to, "{listing}");
            names(&listing) == to
        })
        .await;
    };
    passes_to("v1", &["v1"]).await;
    pin(&[0, 1]);
    server.logged("applied the changed configuration").await;
    passes_to("v1", &["v1"]).await;
    scratch.replace("plugins/p.wasm", &versions[1]);
    passes_to("v1", &["v2"]).await;

    scratch.replace("plugins/p.wasm", &versions[2]);
    server.logged("does not match its sha256 pin").await;
    passes_to("v2", &["v2"]).await;
    pin(&[1, 2]);
    passes_to("v2", &["v3"]).await;
    let serving = format!(r#"plugin_info{{plugin="p",sha256="{:x}"}}"#, Sha256::digest(&versions[2]));
    assert_eq!(server.client.metric(&serving).await, 1.0);
    pin(&[0, 1]);
    passes_to("v3", &[]).await;
    server.until_ready_says("a plugin is not serving").await;
}
