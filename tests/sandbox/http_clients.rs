//! What HTTP client libraries expect of the host: decoding, timeouts, redirects that they follow
//! themselves, requests that overlap, and connections that are reused.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use toolcrib::ErrorKind::{LimitExceeded, ToolError};
use toolcrib::{Grants, HostGrant, Network, Secret, Value, json};

use super::http::{FETCH_TOOLS, next_request};
use crate::support::scratch::Scratch;
use crate::support::web::{Web, reply};
use crate::support::{Loaded, assert_has, context_with_events, soon, with_grants};

const TEXT: &str = "a plain answer";

async fn load(guest: &str, grant: HostGrant) -> Loaded {
    Loaded::guest(guest, with_grants(Grants::new().host(grant))).await
}

/// A port that accepts connections and never answers, and its URL.
async fn silent() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn zstd(plain: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(plain, ruzstd::encoding::CompressionLevel::Fastest)
}

async fn serving(coding: &'static str, body: Vec<u8>) -> Web {
    Web::start(move |_| reply(200, &[("content-encoding", coding)], &body)).await
}

#[tokio::test]
async fn a_coding_that_the_guest_did_not_ask_for_is_decoded() {
    let plain = TEXT.as_bytes();
    let (mut zlib, mut raw) = (
        ZlibEncoder::new(Vec::new(), Compression::fast()),
        DeflateEncoder::new(Vec::new(), Compression::fast()),
    );
    zlib.write_all(plain).and(raw.write_all(plain)).unwrap();
    // One uncompressed Brotli block of 14 bytes, and then the last, empty one.
    let brotli = [b"\x8b\x06\x80", plain, b"\x03"].concat();
    let cases = [
        ("gzip", gzip(plain)),
        ("X-Gzip", [gzip(&plain[..3]), gzip(&plain[3..])].concat()),
        ("deflate", zlib.finish().unwrap()),
        ("deflate", raw.finish().unwrap()),
        ("br", brotli),
        ("zstd", [zstd(&plain[..3]), zstd(&plain[3..])].concat()),
        ("zstd, identity, gzip", gzip(&zstd(plain))),
    ];
    for (coding, body) in cases {
        let web = serving(coding, body).await;
        let plugin = load("misbehaving", web.grant()).await;
        for (tool, headers) in
            FETCH_TOOLS.into_iter().zip([json!({}), json!({"accept-encoding": "gzip;q=0"})])
        {
            let response = plugin.data(tool, json!({"url": web.url("/"), "headers": headers})).await;
            assert_eq!(response["body"], TEXT, "{coding}");
            assert_eq!(response["headers"]["content-length"], "14");
            assert_eq!(response["headers"].get("content-encoding"), None);
        }
    }
}

#[tokio::test]
async fn a_coding_that_the_guest_asked_for_is_left_to_it_unless_it_says_otherwise() {
    let web = serving("gzip", gzip(TEXT.as_bytes())).await;
    let plugin = load("misbehaving", web.grant()).await;
    let mut arguments = json!({"url": web.url("/"), "headers": {"accept-encoding": "br, GZIP;q=0.5"}});
    for tool in FETCH_TOOLS {
        assert_eq!(plugin.data(tool, arguments.clone()).await["headers"]["content-encoding"], "gzip");
    }
    arguments["headers"]["toolcrib-options"] = "unknown, decode".into();
    assert_eq!(plugin.data("wasi_fetch", arguments).await["body"], TEXT);
    assert_eq!(web.take().pop().unwrap().header("toolcrib-options"), None);
}

#[tokio::test]
async fn a_body_that_is_damaged_or_expands_too_far_fails_with_its_cause() {
    let cases = [
        ("gzip", gzip(&[0; 1 << 20]).repeat(33), "decoded response's body exceeded the limit of 32"),
        ("gzip", gzip(TEXT.as_bytes())[..15].to_vec(), "not valid gzip"),
        ("zstd", TEXT.into(), "not valid zstd"),
        ("br", vec![0x11, 0x1e], "large window"),
        ("gzip, gzip, gzip, gzip", TEXT.into(), "limit of 3 content codings"),
    ];
    for (coding, body, cause) in cases {
        let web = serving(coding, body).await;
        load("misbehaving", web.grant())
            .await
            .fails("fetch", json!({"url": web.url("/")}), ToolError, cause)
            .await;
    }
}

#[tokio::test]
async fn a_secret_in_a_compressed_body_is_masked() {
    let web = serving("gzip", gzip(b"key: 0123456789abcdef")).await;
    // The secret is for another host, so nothing keeps the guest's `Accept-Encoding` from this one.
    let secret = Secret::new("0123456789abcdef", "api.example.com".parse().unwrap()).unwrap();
    let plugin =
        Loaded::guest("misbehaving", with_grants(Grants::new().host(web.grant()).secret(secret))).await;
    let response =
        plugin.data("fetch", json!({"url": web.url("/"), "headers": {"accept-encoding": "gzip"}})).await;
    assert_eq!(
        (&response["body"], &response["headers"]["content-length"]),
        (&json!("key: [redacted]"), &json!("15"))
    );
}

#[tokio::test]
async fn a_requests_own_timeout_holds_for_the_head_and_for_the_body() {
    let (listener, url) = silent().await;
    let arguments = json!({"urls": [url], "timeout_ms": 300});
    let plugin = load("bindings", url.parse().unwrap()).await;
    let stall = async {
        let mut stream = next_request(&listener).await;
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\npart").await.unwrap();
        stream
    };
    let (stalled, _open) = tokio::join!(plugin.data("fetch_all", arguments.clone()), stall);
    let unanswered = plugin.data("fetch_all", arguments).await;
    assert_has(&stalled.to_string(), &["Timeout", "300ms"]);
    assert_has(&unanswered.to_string(), &["Timeout", "300ms for the response"]);

    let plugin = load("misbehaving", url.parse().unwrap()).await;
    plugin.fails("wasi_fetch", json!({"url": url, "timeout_ms": 50}), ToolError, "ReadTimeout").await;
}

#[tokio::test]
async fn a_guest_can_decline_redirects() {
    let web = Web::start(|request| match &*request.target {
        "/" => reply(302, &[("location", "/next"), ("set-cookie", "a=1")], ""),
        _ => reply(200, &[], ""),
    })
    .await;
    let plugin = load("bindings", web.grant()).await;
    for (follow, status) in [(true, 200), (false, 302)] {
        let data = plugin.data("fetch_all", json!({"urls": [web.url("/")], "follow": follow})).await;
        assert_eq!(data["outcomes"][0]["status"], status);
    }
    let arguments = json!({"url": web.url("/"), "headers": {"toolcrib-options": "no-redirects"}});
    let response = load("misbehaving", web.grant()).await.data("wasi_fetch", arguments).await;
    assert_eq!((&response["status"], &response["headers"]["set-cookie"]), (&json!(302), &json!("a=1")));
}

#[tokio::test]
async fn a_failure_can_come_as_a_response_that_no_server_can_imitate() {
    let web = Web::start(|_| reply(502, &[("toolcrib-failure", "denied")], "")).await;
    let plugin = load("misbehaving", web.grant().paths(["/open"]).unwrap()).await;
    let arguments = |path| json!({"url": web.url(path), "headers": {"toolcrib-options": "explain-failures"}});
    let denied = plugin.data("wasi_fetch", arguments("/closed")).await;
    assert_eq!(denied["headers"]["toolcrib-failure"], "denied");
    assert_has(denied["body"].as_str().unwrap(), &["not allowed to GET"]);
    assert_eq!(plugin.data("wasi_fetch", arguments("/open")).await["headers"].get("toolcrib-failure"), None);
}

#[test]
fn a_request_that_is_refused_for_its_method_or_path_says_so() {
    let scratch = Scratch::with(&["misbehaving"]);
    let grant = r#"{ host = "http://127.0.0.1:1", methods = ["GET"], paths = ["/a"] }"#;
    scratch.write("c.toml", format!("[plugins.misbehaving]\nhosts = [{grant}]"));
    let cases = [("POST", "/a", "not this method", "`methods`"), ("GET", "/b", "not this path", "`paths`")];
    for (method, path, reason, advice) in cases {
        let arguments = json!({"method": method, "url": format!("http://127.0.0.1:1{path}")}).to_string();
        let ran = scratch.run(&["call", "--json", "--config", "c.toml", "fetch", &arguments]).exits(1);
        assert_has(&ran.stdout, &[reason]);
        assert!(ran.stderr.contains(advice) && !ran.stderr.contains("`hosts`"), "{}", ran.stderr);
    }
}

#[tokio::test]
async fn started_requests_overlap_and_finish_in_any_order() {
    const ANSWER: &[u8] = b"HTTP/1.1 204 X\r\nconnection: close\r\n\r\n";
    let ((first, first_url), (second, second_url)) = (silent().await, silent().await);
    let grants = Grants::new().host(first_url.parse().unwrap()).host(second_url.parse().unwrap());
    let plugin = Loaded::guest("bindings", with_grants(grants)).await;
    let (context, mut finished) = context_with_events();
    let arguments = json!({"urls": [first_url, second_url, "http://127.0.0.1:1"]});
    let serve = async {
        let (mut first, mut second) = (next_request(&first).await, next_request(&second).await);
        for stream in [&mut second, &mut first] {
            soon(finished.recv()).await.unwrap();
            stream.write_all(ANSWER).await.unwrap();
        }
    };
    let (output, ()) = tokio::join!(plugin.0.call("fetch_all", arguments, &context), serve);
    let outcomes = output.unwrap().data.unwrap()["outcomes"].take();
    assert_has(outcomes[0]["kind"].as_str().unwrap(), &["Denied"]);
    assert_eq!(
        [&outcomes[1], &outcomes[2]],
        [&json!({"index": 1, "status": 204}), &json!({"index": 0, "status": 204})]
    );
}

#[tokio::test]
async fn a_guest_can_stop_waiting_and_cancel_but_cannot_pile_up_requests() {
    let (_listener, url) = silent().await;
    let plugin = load("bindings", url.parse().unwrap()).await;
    assert_eq!(plugin.data("give_up", json!({"url": url})).await, json!({"before": false, "after": false}));
    for (bytes, limit) in [(0, "1000"), (16 << 20, "128")] {
        plugin.fails("start_endlessly", json!({"url": url, "bytes": bytes}), LimitExceeded, limit).await;
    }
}

/// A server that keeps connections open, and answers with the number of the request's connection. It
/// closes a connection without an answer if the path is `/drop` and the connection has been used before.
async fn counting_connections() -> (String, Arc<AtomicUsize>, AbortOnDropHandle<()>) {
    let ((listener, url), requests) = (silent().await, Arc::new(AtomicUsize::new(0)));
    let counted = requests.clone();
    let task = tokio::spawn(async move {
        for number in 1..10 {
            let (mut stream, counted) = (BufReader::new(listener.accept().await.unwrap().0), counted.clone());
            tokio::spawn(async move {
                for earlier in 0.. {
                    let mut head = String::new();
                    while stream.read_line(&mut head).await.is_ok_and(|length| length > 2) {}
                    counted.fetch_add(usize::from(!head.is_empty()), Ordering::Relaxed);
                    if head.is_empty() || (earlier > 0 && head.contains("/drop")) {
                        return;
                    }
                    let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n{number}");
                    stream.write_all(answer.as_bytes()).await.unwrap();
                }
            });
        }
    });
    (url, requests, AbortOnDropHandle::new(task))
}

async fn connection(plugin: &Loaded, tool: &str, url: &str) -> Value {
    plugin.data(tool, json!({"url": url})).await["body"].take()
}

#[tokio::test]
async fn a_connection_is_reused_by_later_calls_but_not_under_other_grants() {
    let (url, _, _server) = counting_connections().await;
    let settings = with_grants(Grants::new().host(url.parse().unwrap()));
    let one = Loaded::guest("misbehaving", settings.clone()).await;
    let other = Loaded::guest("misbehaving", settings).await;
    for tool in FETCH_TOOLS {
        assert_eq!([connection(&one, tool, &url).await, connection(&other, tool, &url).await], ["1", "2"]);
    }
}

#[tokio::test]
async fn only_a_harmless_request_is_sent_again_when_a_reused_connection_closes() {
    let (url, requests, _server) = counting_connections().await;
    let (plugin, dropped) = (load("misbehaving", url.parse().unwrap()).await, format!("{url}/drop"));
    assert_eq!(
        [connection(&plugin, "fetch", &url).await, connection(&plugin, "fetch", &dropped).await],
        ["1", "2"]
    );
    plugin.fails("fetch", json!({"method": "POST", "url": dropped}), ToolError, "closed").await;
    assert_eq!(requests.load(Ordering::Relaxed), 4);
}

#[tokio::test]
async fn a_mock_answers_only_what_the_grants_allow() {
    let network = Network::new().mock(|request| async move {
        match request.uri().path() {
            "/down" => Err("no such luck".to_owned()),
            _ => Ok(http::Response::new(format!("{} {}", request.method(), request.uri()).into())),
        }
    });
    let settings = with_grants(Grants::new().host("http://127.0.0.1:1".parse().unwrap())).network(network);
    let plugin = Loaded::guest("misbehaving", settings).await;
    assert_eq!(connection(&plugin, "fetch", "http://127.0.0.1:1/a?b").await, "GET http://127.0.0.1:1/a?b");
    plugin.fails("fetch", json!({"url": "http://127.0.0.1:1/down"}), ToolError, "no such luck").await;
    plugin.fails("fetch", json!({"url": "http://127.0.0.1:2/"}), ToolError, "denied").await;
}
