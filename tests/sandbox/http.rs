//! Guests' HTTP requests, through both `toolcrib:plugin/http` and `wasi:http`. The rules for IP addresses
//! have unit tests next to their code, which use a fake resolver.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use toolcrib::ErrorKind::{Timeout, ToolError};
use toolcrib::{Grants, HostGrant, Network, PluginSettings, json};

use crate::support::scratch::Scratch;
use crate::support::web::{Reply, Web, reply};
use crate::support::{Loaded, context_with_events, soon, with_grants, with_limits};

/// The guest's tools that make a request: one through `toolcrib:plugin/http`, one through `wasi:http`.
pub const FETCH_TOOLS: [&str; 2] = ["fetch", "wasi_fetch"];

async fn load_with_host(grant: HostGrant) -> Loaded {
    Loaded::guest("misbehaving", with_grants(Grants::new().host(grant))).await
}

/// Asserts that both interfaces deny the request, and that the message omits the advice for the operator.
async fn assert_denied(plugin: &Loaded, method: &str, url: &str) {
    for tool in FETCH_TOOLS {
        let error = plugin.fails(tool, json!({"method": method, "url": url}), ToolError, "").await;
        let message = error.message().to_lowercase();
        assert!(
            message.contains("denied") && !message.contains("`hosts`") && !message.contains("allow_private"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_granted_request_goes_out_as_the_guest_wrote_it() {
    let web = Web::start(|_| reply(201, &[("x-reply", "yes")], "made")).await;
    let plugin = load_with_host(web.grant()).await;
    for tool in FETCH_TOOLS {
        let response = plugin
            .data(
                tool,
                json!({"method": "POST", "url": web.url("/a?b=c"), "headers": {"x-sent": "1"}, "body": "é"}),
            )
            .await;
        assert_eq!(
            (&response["status"], &response["headers"]["x-reply"], &response["body"]),
            (&json!(201), &json!("yes"), &json!("made"))
        );
        let request = web.take().remove(0);
        assert_eq!(
            (&*request.method, &*request.target, &*request.body, request.header("x-sent")),
            ("POST", "/a?b=c", "é".as_bytes(), Some("1"))
        );
        assert!(request.header("user-agent").unwrap().starts_with("toolcrib/"));
    }
}

#[tokio::test]
async fn a_request_outside_the_grant_is_denied() {
    let (web, other) = (Web::ok().await, Web::ok().await);
    assert_denied(&Loaded::guest("misbehaving", PluginSettings::new()).await, "GET", &web.url("/")).await;
    let plugin = load_with_host(web.grant().methods(["get"]).unwrap().paths(["/repos/acme/"]).unwrap()).await;
    assert_denied(&plugin, "GET", &other.url("/repos/acme/")).await;
    assert_denied(&plugin, "GET", &web.url("/repos/acme/").replace("http:", "https:")).await;
    assert_denied(&plugin, "DELETE", &web.url("/repos/acme/")).await;
    for path in [
        "/",
        "/repos/acme/../other",
        "/repos/acme/%2e%2e/other",
        "/repos/acme/..%2fother",
        "/repos/acme-two/",
    ] {
        assert_denied(&plugin, "GET", &web.url(path)).await;
    }
    assert!(web.take().is_empty() && other.take().is_empty());
    assert_eq!(plugin.data("fetch", json!({"url": web.url("/repos/acme/x/../site")})).await["body"], "ok");
    assert_eq!(web.take()[0].target, "/repos/acme/site");
}

#[test]
fn a_grant_matches_its_own_urls_and_rejects_lookalikes() {
    let permits = |grant: &str, url: &str| grant.parse::<HostGrant>().unwrap().permits("GET", url);
    for (grant, url) in [
        ("API.Example.com", "https://api.example.com.:443/x"),
        ("*.example.org", "https://a.b.example.org/"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("http://[::1]:8080/", "http://[0::1]:8080/"),
        ("*", "https://anything.example/"),
    ] {
        assert!(permits(grant, url), "{grant} {url}");
    }
    for (grant, url) in [
        ("api.example.com", "http://api.example.com/"),
        ("api.example.com", "https://api.example.com:8443/"),
        ("api.example.com", "https://api.example.com.evil.example/"),
        ("api.example.com", "https://api.example.com@evil.example/"),
        ("*.example.org", "https://example.org/"),
        ("*.example.org", "https://badexample.org/"),
        ("*", "http://anything.example/"),
    ] {
        assert!(!permits(grant, url), "{grant} {url}");
    }
    for invalid in [
        "",
        "api.example.com/v1",
        "ftp://example.com",
        "a*.example.com",
        "*example.com",
        "user@example.com",
        "a.example, b.example",
    ] {
        assert!(invalid.parse::<HostGrant>().is_err(), "{invalid}");
    }
    let grant = "a.example".parse::<HostGrant>().unwrap().paths(["/acme"]).unwrap();
    for (path, is_permitted) in [
        ("/acme", true),
        ("/%61cme/a%2Fb", true),
        ("/acme2", false),
        ("/acme%2fx", false),
        ("/acme/..;/x", false),
        ("/acme/%252e%252e/x", false),
        ("/acme/..%5cx", false),
    ] {
        assert_eq!(grant.permits("GET", &format!("https://a.example{path}")), is_permitted, "{path}");
    }
    assert!(
        !grant.permits("TRACE", "https://a.example/acme")
            && !grant.permits("CONNECT", "https://a.example/acme")
    );
}

#[tokio::test]
async fn a_guest_cannot_reroute_a_request_with_headers() {
    let web = Web::ok().await;
    let plugin = load_with_host(web.grant()).await;
    let headers = json!({"host": "other.example", "x-http-method-override": "DELETE", "transfer-encoding": "chunked", "content-length": "9"});
    plugin.call("fetch", json!({"url": web.url("/"), "headers": headers})).await.unwrap();
    let request = web.take().remove(0);
    assert_eq!(request.headers.iter().map(|(name, _)| &**name).collect::<Vec<_>>(), ["host", "user-agent"]);
    assert_eq!(request.header("host").unwrap(), format!("127.0.0.1:{}", web.port));
    plugin
        .fails(
            "fetch",
            json!({"url": web.url("/"), "headers": {"x": "a\r\nevil: 1"}}),
            ToolError,
            "invalid name or value",
        )
        .await;
}

#[tokio::test]
async fn a_name_or_a_wildcard_reaches_a_private_address_only_with_allow_private() {
    let web = Web::ok().await;
    let by_name = format!("http://localhost:{}", web.port);
    assert_denied(&load_with_host(by_name.parse().unwrap()).await, "GET", &by_name).await;
    let any = || format!("http://*:{}", web.port).parse().unwrap();
    assert_denied(&load_with_host(any()).await, "GET", &web.url("/")).await;
    assert!(web.take().is_empty());
    let plugin =
        Loaded::guest("misbehaving", with_grants(Grants::new().host(any()).allow_private(true))).await;
    assert_eq!(plugin.data("fetch", json!({"url": web.url("/")})).await["body"], "ok");
}

#[tokio::test]
async fn each_redirect_is_checked_against_the_grants() {
    let other = Web::ok().await;
    let elsewhere = other.url("/");
    let web = Web::start(move |request| match &*request.target {
        "/see-other" => reply(303, &[("location", "/end")], ""),
        "/keep" => reply(307, &[("location", "/end")], ""),
        "/away" => reply(302, &[("location", &elsewhere)], ""),
        "/loop" => reply(302, &[("location", "/loop")], ""),
        _ => reply(200, &[], format!("{} {}", request.method, request.body.len())),
    })
    .await;
    let plugin = load_with_host(web.grant()).await;
    for tool in FETCH_TOOLS {
        for (path, expected) in [("/see-other", "GET 0"), ("/keep", "POST 3")] {
            assert_eq!(
                plugin.data(tool, json!({"method": "POST", "url": web.url(path), "body": "abc"})).await["body"],
                expected
            );
        }
        plugin.fails(tool, json!({"url": web.url("/loop")}), ToolError, "10 redirects").await;
    }
    assert_denied(&plugin, "GET", &web.url("/away")).await;
    assert!(other.take().is_empty());
}

#[tokio::test]
async fn ten_redirects_are_followed_and_no_more() {
    let web = Web::start(|request| match request.target[1..].parse::<u32>().unwrap() {
        0 => reply(200, &[], "end"),
        remaining => reply(302, &[("location", &format!("/{}", remaining - 1))], ""),
    })
    .await;
    let plugin = load_with_host(web.grant()).await;
    assert_eq!(plugin.data("fetch", json!({"url": web.url("/10")})).await["body"], "end");
    plugin.fails("fetch", json!({"url": web.url("/11")}), ToolError, "10 redirects").await;
}

#[tokio::test]
async fn requests_and_bodies_are_capped() {
    let web =
        Web::start(|request| reply(200, &[], vec![b'x'; request.target[1..].parse().unwrap_or(0)])).await;
    let plugin = load_with_host(web.grant()).await;
    for (tool, wasi) in FETCH_TOOLS.into_iter().zip([false, true]) {
        plugin
            .fails(
                "fetch_many",
                json!({"url": web.url("/"), "count": 101, "wasi": wasi}),
                ToolError,
                "100 requests",
            )
            .await;
        assert_eq!(web.take().len(), 100);
        plugin
            .fails(
                "upload",
                json!({"url": web.url("/"), "bytes": (32 << 20) + 1, "wasi": wasi}),
                ToolError,
                "",
            )
            .await;
        assert!(web.take().is_empty());
        plugin
            .fails(tool, json!({"url": web.url(&format!("/{}", (32 << 20) + 1))}), ToolError, "32 MiB")
            .await;
        web.take();
    }
    let base_url = web.url("/");
    plugin.fails("fetch", json!({"url": format!("{base_url:x<16385}")}), ToolError, "16 KiB").await;
    let headers = json!({"x": "x".repeat(32 << 10)});
    plugin.fails("fetch", json!({"url": base_url, "headers": headers}), ToolError, "32 KiB").await;
    plugin.fails("fetch_many", json!({"url": web.url("/30000000"), "count": 5}), ToolError, "128 MiB").await;
}

/// Accepts the next connection, reads its request's headers, and returns it without answering.
pub async fn next_request(listener: &TcpListener) -> TcpStream {
    let (mut stream, mut head) = (BufReader::new(soon(listener.accept()).await.unwrap().0), String::new());
    while soon(stream.read_line(&mut head)).await.unwrap() > 2 {}
    stream.into_inner()
}

#[tokio::test(flavor = "current_thread")]
async fn a_seventh_request_waits_until_one_of_six_is_answered() {
    const ANSWER: &[u8] = b"HTTP/1.1 204 X\r\nconnection: close\r\n\r\n";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let plugin = load_with_host(url.parse().unwrap()).await;
    let (context, mut started) = context_with_events();
    let fetch = async {
        let output = plugin.0.call("fetch_at_once", json!({"url": url, "count": 7}), &context).await.unwrap();
        assert_eq!(output.data.unwrap()["statuses"], json!(vec![204; 7]));
    };
    let serve = async {
        soon(started.recv()).await.unwrap();
        let mut unanswered = Vec::new();
        for _ in 0..6 {
            unanswered.push(next_request(&listener).await);
        }
        // On one thread, yielding runs every task that is ready, so the test does not need to sleep.
        for _ in 0..32 {
            tokio::task::yield_now().await;
        }
        assert!(listener.accept().now_or_never().is_none(), "the seventh did not wait");
        unanswered.remove(0).write_all(ANSWER).await.unwrap();
        unanswered.push(next_request(&listener).await);
        for mut stream in unanswered {
            stream.write_all(ANSWER).await.unwrap();
        }
    };
    tokio::join!(fetch, serve);
}

#[tokio::test]
async fn an_endless_response_ends_at_the_deadline() {
    let web = Web::start(|_| Reply::Endless).await;
    let settings = with_limits(|limits| limits.timeout = Duration::from_millis(300))
        .grants(Grants::new().host(web.grant()));
    let plugin = Loaded::guest("misbehaving", settings).await;
    for tool in FETCH_TOOLS {
        plugin.fails(tool, json!({"url": web.url("/")}), Timeout, "300ms").await;
    }
}

#[tokio::test]
async fn tls_trusts_the_ca_file_and_goes_through_the_proxy() {
    let (secure, pem) = Web::secure().await;
    let plain = Web::ok().await;
    let scratch = Scratch::new();
    let port = secure.port;
    let proxy = Web::start(move |request| {
        if request.method == "CONNECT" { Reply::Tunnel(port) } else { reply(200, &[], "proxied") }
    })
    .await;
    let grants = Grants::new().host(secure.grant()).host(plain.grant());
    let load_with_network =
        async |network| Loaded::guest("misbehaving", with_grants(grants.clone()).network(network)).await;
    load_with_network(Network::new())
        .await
        .fails("fetch", json!({"url": secure.url("/")}), ToolError, "certificate")
        .await;

    let trusting = Network::new().ca_file(scratch.write("ca.pem", pem)).unwrap();
    assert_eq!(
        load_with_network(trusting.clone()).await.data("wasi_fetch", json!({"url": secure.url("/")})).await["body"],
        "secure"
    );
    let plugin =
        load_with_network(trusting.proxy(&proxy.url("").replace("//", "//me:p%40ss@")).unwrap()).await;
    assert_eq!(plugin.data("fetch", json!({"url": secure.url("/")})).await["body"], "secure");
    assert_eq!(plugin.data("fetch", json!({"url": plain.url("/x")})).await["body"], "proxied");
    let proxied = proxy.take();
    assert_eq!([&proxied[0].target, &proxied[1].target], [&format!("127.0.0.1:{port}"), &plain.url("/x")]);
    assert!(
        proxied.iter().all(|request| request.header("proxy-authorization") == Some("Basic bWU6cEBzcw=="))
    );
    assert!(plain.take().is_empty());
    let secure_requests = secure.take();
    assert_eq!(secure_requests.len(), 2, "one direct request, and one through the proxy");
    assert!(secure_requests.iter().all(|request| request.header("proxy-authorization").is_none()));
}
