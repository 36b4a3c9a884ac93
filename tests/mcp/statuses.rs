//! Mounting a URL: what its HTTP statuses mean, and the proxy and certificates on the way to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use toolcrib::mcp::Mount;
use toolcrib::{Config, ErrorKind, Network, Registry, json};

use super::mount::Fixture;
use super::scripted::{handler, methods, mount, text, tool};
use crate::support::scratch::Scratch;
use crate::support::web::{Web, reply};
use crate::support::{assert_has, soon};

#[tokio::test]
async fn a_status_says_whether_the_call_ran_and_when_to_try_again() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    for (status, wait, kind, words) in [
        (
            429,
            Some("7"),
            ErrorKind::Busy,
            "HTTP 429 Too Many Requests (Quota); the call did not run; try again in 7 s",
        ),
        (429, None, ErrorKind::Busy, "did not run; try again later"),
        (503, Some(&*date), ErrorKind::Unavailable, "did not run; try again in 3600 s"),
        (401, None, ErrorKind::Unavailable, "HTTP 401 Unauthorized; the call did not run"),
        (413, None, ErrorKind::LimitExceeded, "did not run"),
        (502, None, ErrorKind::Unavailable, "HTTP 502 Bad Gateway; the call may or may not have run"),
    ] {
        let wait = wait.map(str::to_owned);
        let body = if status == 502 {
            "<html>"
        } else {
            r#"{"jsonrpc":"2.0","error":{"code":1,"message":"Quota"}}"#
        };
        let (server, web) = mount(vec![tool("it")], move |sent| {
            let headers = Vec::from_iter(wait.as_deref().map(|wait| ("retry-after", wait)));
            (sent["method"] == "tools/call").then(|| reply(status, &headers, body))
        })
        .await;
        let error = server.call("it", json!({})).await.unwrap_err();
        assert!(error.kind() == kind && error.message().contains(words), "{error:?}");
        assert_eq!(methods(&web).iter().filter(|method| *method == "tools/call").count(), 1);
    }
}

#[tokio::test]
async fn a_server_that_asks_for_a_wait_is_not_asked_again_at_once() {
    let (server, web) = mount(Vec::new(), |_| Some(reply(429, &[("retry-after", "600")], ""))).await;
    assert_has(&server.problems(), &["HTTP 429", "tried again in 600 s"]);
    assert_eq!(methods(&web), ["server/discover"]);
}

#[tokio::test]
async fn an_expired_session_is_renewed_and_its_call_then_runs() {
    let no_session = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}"#;
    for (status, body) in [(404, ""), (400, no_session), (400, "Bad Request: Server not initialized")] {
        let has_expired = AtomicBool::new(true);
        let (server, web) = mount(vec![tool("it")], move |sent| {
            (sent["method"] == "tools/call" && has_expired.swap(false, Ordering::Relaxed))
                .then(|| reply(status, &[], body))
        })
        .await;
        methods(&web);
        assert_eq!(
            server.call("it", json!({"content": [text("ran")]})).await.unwrap().message.unwrap(),
            "ran"
        );
        let mut methods = methods(&web);
        methods.retain(|method| method != "tools/list");
        assert_eq!(methods, ["tools/call", "initialize", "notifications/initialized", "tools/call"]);
    }
}

#[tokio::test]
async fn a_tools_own_error_about_a_session_is_not_an_expired_session() {
    let (server, web) = mount(vec![tool("it")], |sent| {
        let error = json!({"jsonrpc": "2.0", "id": sent["id"], "error": {"code": -32000, "message": "browser session closed"}});
        (sent["method"] == "tools/call").then(|| reply(400, &[], error.to_string()))
    })
    .await;
    assert_eq!(server.call("it", json!({})).await.unwrap_err().reason(), "browser session closed");
    assert_eq!(methods(&web).iter().filter(|method| *method == "tools/call").count(), 1);
}

#[tokio::test]
async fn the_configurations_certificates_and_proxy_apply() {
    let (secure, pem) = Web::secure_with(handler(vec![tool("secure")], |_| None)).await;
    let proxy = Web::start(handler(vec![tool("proxied")], |_| None)).await;
    assert_has(
        &Fixture::new(Mount::url(secure.url("/")).network(Network::new())).await.problems(),
        &["certificate"],
    );

    let scratch = Scratch::new();
    scratch.write("ca.pem", pem);
    let (proxy_url, url) = (proxy.url(""), secure.url("/"));
    let toml = format!(
        "ca_file = 'ca.pem'\nproxy = '{proxy_url}'\nmcp.a.url = '{url}'\nmcp.b.url = 'http://tools.invalid/mcp'"
    );
    let config = Config::new().file(scratch.write("toolcrib.toml", toml)).dir(scratch.dir("plugins"));
    let registry = Registry::new();
    let _applied =
        config.data_dir(scratch.path("data")).cache_dir(scratch.path("cache")).start(&registry).unwrap();
    soon(registry.ready()).await;
    assert!(registry.contains("secure") && registry.contains("proxied"), "{:?}", registry.names());
    assert!(proxy.take().iter().all(|request| request.target == "http://tools.invalid/mcp"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_header_comes_from_a_variable_or_a_file() {
    let (web, scratch) = (Web::start(handler(vec![tool("it")], |_| None)).await, Scratch::new());
    scratch.dir("plugins");
    scratch.write("key.txt", "\u{feff}sesame\r\n");
    let headers =
        "Authorization = { from_env = 'WIKI_TOKEN', prefix = 'Bearer ' }\nX-Key = { from_file = 'key.txt' }";
    scratch.write(
        "toolcrib.toml",
        format!("[mcp.wiki]\nurl = '{}'\n[mcp.wiki.headers]\n{headers}", web.url("/")),
    );
    let list = || scratch.command(&["list", "--config", "toolcrib.toml"]);
    let unset = crate::support::scratch::run(&mut list(), b"");
    assert!(
        unset.status != 0 && unset.stderr.contains("[mcp.wiki]: the variable WIKI_TOKEN is not set"),
        "{}",
        unset.stderr
    );

    crate::support::scratch::run(list().env("WIKI_TOKEN", "open"), b"").exits(0);
    let request = web.take().remove(0);
    assert_eq!(
        [request.header("authorization"), request.header("x-key")],
        [Some("Bearer open"), Some("sesame")]
    );
}

#[test]
fn a_clients_form_of_a_command_is_pointed_to_the_right_one() {
    let scratch = Scratch::new();
    for section in ["command = 'npx'\nargs = ['-y']", "command = ['npx']\nargs = ['-y']"] {
        scratch.write("toolcrib.toml", format!("[mcp.a]\n{section}"));
        let stderr = scratch.run(&["list", "--config", "toolcrib.toml"]).stderr;
        assert_has(&stderr, &["`args`", "`command` is one list of the program and its arguments"]);
    }
}
