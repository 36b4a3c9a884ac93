//! A source that misbehaves gives a clear error, and the folder and the lock stay as they were.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::mock::Mock;
use super::{answer, clone_of, digest, refused};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::web::{Reply, Web, reply};

type Fault = fn(Vec<u8>) -> Reply;

/// A response that the closing of the connection ends.
fn unframed(head: &str, body: &[u8]) -> Reply {
    Reply::Pieces(vec![format!("HTTP/1.1 200 OK\r\n{head}\r\n").into(), body.to_vec()])
}

#[tokio::test(flavor = "multi_thread")]
async fn each_fault_stops_add_update_and_sync_alike() {
    let (installed, registry) = (Scratch::new(), Mock::start().await);
    let source = registry.plugin("tiny", &answering("tiny", "1"));
    installed.run(&["add", &source]).exits(0);
    let (empty, clone, wasm) = (Scratch::new(), clone_of(&installed), answering("tiny", "2"));
    registry.plugin("tiny", &wasm);

    let faults: [(&str, Fault, &str); 12] = [
        ("blobs", |_| reply(200, &[], answering("tiny", "3")), "the download has the wrong digest"),
        ("blobs", |wasm| unframed(&format!("content-length: {}\r\n", wasm.len()), &wasm[..50]), "cut short"),
        ("blobs", |wasm| unframed("", &wasm[..50]), "cut short at 50 of"),
        ("blobs", |wasm| unframed("", &wasm.repeat(2)), "larger than the"),
        ("blobs", |_| reply(404, &[], ""), "404 Not Found"),
        (
            "blobs",
            |_| reply(307, &[("location", "/v2/tiny/blobs/again")], ""),
            "redirected more than 10 times",
        ),
        ("blobs", |_| reply(307, &[("location", "file:///etc/passwd")], ""), "not HTTP"),
        (
            "manifests",
            |_| reply(200, &[("docker-content-digest", &digest(b""))], "{}"),
            "manifest has the wrong digest",
        ),
        ("manifests", |_| reply(200, &[], vec![b' '; 5 << 20]), "larger than the limit of 4 MiB"),
        (
            "manifests",
            |_| reply(401, &[("www-authenticate", "Basic realm=\"r\"")], ""),
            "docker login 127.0.0.1",
        ),
        (
            "manifests",
            |_| reply(429, &[("retry-after", "600")], r#"{"errors": [{"message": "slow"}]}"#),
            "slow\n  help: it limits the rate of requests; try again in 600 s",
        ),
        ("manifests", |_| reply(503, &[("retry-after", "0")], ""), "answered 503 Service Unavailable\n"),
    ];
    for (path, fault, cause) in faults {
        let wasm = wasm.clone();
        registry.intercept(move |request| request.target.contains(path).then(|| fault(wasm.clone())));
        refused(&empty, &["add", &source], &[cause]);
        refused(&installed, &["update"], &[cause]);
        refused(&clone, &["sync"], &[cause]);
    }
    assert_eq!(answer(&installed), "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_size_over_the_limit_is_refused_before_the_download() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let mut layer = registry.blob("a", "application/wasm", b"");
    layer["size"] = (129 << 20).into();
    registry.manifest("a", "latest", toolcrib::json!({"layers": [layer]}));
    let web = Web::start(|_| unframed("content-length: 999999999999\r\n", b"")).await;
    for source in [registry.source("a"), web.url("/a.wasm")] {
        refused(&scratch, &["add", &source], &["larger than the limit of 128 MiB"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_registry_is_tried_three_more_times() {
    for (refusals, status) in [(3, 0), (4, 1)] {
        let (registry, seen) = (Mock::start().await, AtomicUsize::new(0));
        registry.intercept(move |request| {
            let is_busy = request.target.contains("blobs") && seen.fetch_add(1, Relaxed) < refusals;
            is_busy.then(|| reply(429, &[("retry-after", "Thu, 01 Jan 1970 00:00:00 GMT")], ""))
        });
        let ran =
            Scratch::new().run(&["add", &registry.plugin("tiny", &answering("tiny", "1"))]).exits(status);
        assert_has(&ran.stderr, &["429"]);
    }
}

/// `registry.test` is reached only through the test's proxy.
#[tokio::test(flavor = "multi_thread")]
async fn another_host_needs_leave_for_plain_http_and_cannot_point_to_loopback() {
    let (scratch, inner) = (Scratch::new(), Web::ok().await);
    let (wasm, inner_url) = (answering("tiny", "1"), inner.url("/"));
    let manifest = toolcrib::json!({"layers": [{"mediaType": "application/wasm", "digest": digest(&wasm), "size": wasm.len()}]});
    let proxy = Web::start(move |request| match request.target.as_str() {
        _ if request.method == "CONNECT" => reply(502, &[], ""),
        target if target.contains("inward") => reply(302, &[("location", &inner_url)], ""),
        target if target.contains("manifests") => reply(200, &[], manifest.to_string()),
        _ => reply(200, &[], &wasm),
    })
    .await;
    let config = format!("proxy = '{}'\n", proxy.url(""));
    scratch.write("c.toml", &config);
    refused(
        &scratch,
        &["add", "--config=c.toml", "http://registry.test/tiny.wasm"],
        &["plain HTTP", "allow_http"],
    );
    refused(
        &scratch,
        &["add", "--config=c.toml", "oci://registry.test/tiny"],
        &["cannot reach registry.test"],
    );
    assert!(proxy.take().iter().all(|request| request.method == "CONNECT"));

    scratch.write("c.toml", config + "[sources.'*']\nallow_http = true");
    scratch.run(&["add", "--config=c.toml", "oci://registry.test/tiny"]).exits(0);
    assert_eq!(proxy.take()[0].target, "registry.test:443");
    refused(&scratch, &["add", "--config=c.toml", "oci://registry.test/inward"], &["on this machine"]);
    assert!(inner.received().is_empty());
}
