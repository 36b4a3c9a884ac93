//! The HTTP server: access control, sessions, limits, metrics and shutdown.

use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{ProblemKind, Value, json};

use super::client::{EARLIER, Events, Http, call, cancel, request, status, with_meta};
use super::harness::{Running, add_wait, basic_registry, definition, native, until};
use crate::support::soon;

fn echo() -> Value {
    call(1, "echo", json!({"a": 1}))
}

/// The session that a tool sees when the call names this one, or "refused".
async fn session_seen(client: &Http, named: Option<&str>) -> Value {
    let mut answer =
        client.ask(with_meta(call(1, "whoami", json!({})), json!({"toolcrib/session": named}))).await;
    answer.pointer_mut("/result/structuredContent/session").map_or_else(|| json!("refused"), Value::take)
}

#[test]
fn a_non_loopback_address_needs_a_token_and_settings_are_checked() {
    let (public, local) = (([0, 0, 0, 0], 80).into(), ([127, 0, 0, 1], 80).into());
    let options = HttpOptions::default;
    assert_eq!(options().check(public).unwrap_err().kind(), ProblemKind::Config);
    assert_eq!((options().check(local), options().token("t").check(public)), (Ok(()), Ok(())));
    for wrong in [options().token(" "), options().allow_host("http://a"), options().allow_origin("a.example")]
    {
        assert_eq!(wrong.check(local).unwrap_err().kind(), ProblemKind::Config, "{wrong:?}");
    }
    assert!(!format!("{:?}", options().token("sesame")).contains("sesame"));
}

#[tokio::test]
async fn a_token_guards_every_route_but_health() {
    let server = Running::with(Server::new(basic_registry()), HttpOptions::default().token("sesame\n")).await;
    let client = Http::new(&server.url);
    let refused = client.post(echo()).send().await.unwrap();
    assert_eq!(
        (refused.status().as_u16(), refused.headers()["www-authenticate"].to_str().unwrap()),
        (401, "Bearer")
    );
    assert_eq!(status(client.post(echo()).bearer_auth("sesam")).await, 401);
    assert_eq!(status(client.post(echo()).bearer_auth("sesame")).await, 200);
    assert_eq!(status(client.route(Method::GET, "/metrics")).await, 401);
    assert_eq!(status(client.route(Method::GET, "/metrics").bearer_auth("sesame")).await, 200);
    assert_eq!(status(client.route(Method::GET, "/other").bearer_auth("sesame")).await, 404);
    for path in ["/health", "/healthz"] {
        assert_eq!(status(client.route(Method::GET, path).header("host", "probe.example")).await, 200);
    }
}

#[tokio::test]
async fn only_allowed_hosts_and_origins_are_served() {
    let options = HttpOptions::default().allow_host("Tools.example").allow_origin("https://app.example:443/");
    let server = Running::with(Server::new(basic_registry()), options).await;
    let client = Http::new(&server.url);
    let own = format!("http://{}", server.address());
    let cases = [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "tools.example:8443", 200),
        ("host", "other.example", 403),
        ("host", "localhost.other.example", 403),
        ("origin", &own, 200),
        ("origin", "https://app.example", 200),
        ("origin", "http://app.example", 403),
        ("origin", "https://app.example:444", 403),
        ("origin", "http://localhost:3000", 403),
        ("origin", "null", 403),
    ];
    for (name, value, expected) in cases {
        assert_eq!(status(client.post(echo()).header(name, value)).await, expected, "{name}: {value}");
    }

    let preflight = client.route(Method::OPTIONS, "/mcp").header("origin", "https://app.example");
    let allowed = preflight.header("access-control-request-headers", "mcp-method").send().await.unwrap();
    assert_eq!(allowed.headers()["access-control-allow-origin"], "https://app.example");
    assert_eq!(allowed.headers()["access-control-allow-headers"], "mcp-method");
}

#[tokio::test]
async fn a_malformed_or_oversized_body_gets_an_error_and_the_server_goes_on() {
    let server = Running::with(Server::new(basic_registry()).max_message(1024), HttpOptions::default()).await;
    let client = Http::new(&server.url);
    let large = call(1, "echo", json!({"text": "x".repeat(4 << 20)})).to_string();
    for (body, expected, code) in
        [("{", 400, -32700), ("[]", 400, -32600), ("7", 400, -32600), (&large, 413, -32600)]
    {
        let response = client.route(Method::POST, "/mcp").body(body.to_owned()).send().await.unwrap();
        assert_eq!(response.status(), expected);
        assert_eq!(Events::of(response).last().await["error"]["code"], code);
    }
    assert_eq!(client.ask(echo()).await["result"]["structuredContent"], json!({"a": 1}));
}

#[tokio::test]
async fn arguments_up_to_their_own_limit_are_accepted() {
    let registry = basic_registry();
    let length = |arguments: Value, _: &_| Ok(arguments["text"].as_str().unwrap().len().to_string().into());
    registry.register(native(definition("length"), length)).unwrap();
    let server = Running::serving(&registry).await;
    let size = (16 << 20) - 100;
    let answer = Http::new(&server.url).ask(call(1, "length", json!({"text": "x".repeat(size)}))).await;
    assert_eq!(answer["result"]["content"][0]["text"], size.to_string());
}

#[tokio::test]
async fn large_arguments_and_a_large_streamed_answer_arrive_whole_and_headers_are_still_checked() {
    let (registry, mut routed) = (basic_registry(), definition("routed"));
    routed.schema["properties"] =
        json!({"to": {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}});
    let echo = |arguments: Value, context: &toolcrib::Context| {
        context.progress(1.0, None, None);
        Ok(arguments.into())
    };
    registry.register(native(routed, echo)).unwrap();
    let server = Running::serving(&registry).await;
    let arguments = json!({"to": {"region": "north"}, "text": "}\n".repeat(1 << 19)});
    let request = with_meta(call(1, "routed", arguments.clone()), json!({"progressToken": 1}));
    let post = |region| Http::new(&server.url).post(request.clone()).header("mcp-param-region", region);
    assert_eq!(status(post("south")).await, 400);
    let messages = Events::of(soon(post("north").send()).await.unwrap()).all().await;
    assert!(messages.len() == 2 && messages[1]["result"]["structuredContent"] == arguments);
    assert_eq!(
        status(Http::new(&server.url).post(crate::mcp::client::request(
            1,
            "subscriptions/listen",
            arguments
        )))
        .await,
        413
    );
}

// One test, so that the four long timeouts run concurrently.
#[tokio::test]
async fn slow_a_stalled_body_an_idle_connection_an_unread_answer_and_a_call_at_shutdown_each_time_out() {
    let registry = basic_registry();
    let mut calls = add_wait(&registry);
    let (server, stopping) = (Running::serving(&registry).await, Running::serving(&registry).await);
    let answer_to = async |sent: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(server.address()).await.unwrap(), String::new());
        stream.write_all(sent.as_bytes()).await.unwrap();
        soon(stream.read_to_string(&mut answer)).await.unwrap();
        answer
    };
    let shutdown = async {
        let _request = tokio::spawn(Http::new(&stopping.url).post(call(1, "wait", json!({}))).send());
        let mut never_released = soon(calls.recv()).await.unwrap();
        soon(stopping.shut_down()).await.unwrap().unwrap();
        soon(never_released.closed()).await;
    };
    let unread = async {
        let (registry, text) = (basic_registry(), json!({"text": "x".repeat(15 << 20)}));
        let server = Running::serving(&registry).await;
        let response = soon(Http::new(&server.url).post(call(1, "echo", text)).send()).await.unwrap();
        // The server's only sign of giving up is that the rest never comes.
        tokio::time::sleep(std::time::Duration::from_secs(70)).await;
        assert!(soon(response.bytes()).await.is_err());
    };
    let half = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 2\r\n\r\n{";
    let (stalled, idle, ..) = tokio::join!(answer_to(half), answer_to(""), shutdown, unread);
    assert!(stalled.starts_with("HTTP/1.1 408") && stalled.contains("took too long"), "{stalled}");
    assert_eq!(idle, "");
}

#[tokio::test]
async fn a_connection_over_the_limit_gets_503_until_another_closes() {
    let server =
        Running::with(Server::new(basic_registry()), HttpOptions::default().max_connections(1)).await;
    let held = TcpStream::connect(server.address()).await.unwrap();
    let client = Http::new(&server.url);
    assert_eq!(status(client.post(echo())).await, 503);
    drop(held);
    until(async || status(client.post(echo())).await == 200).await;
}

#[tokio::test]
async fn no_client_reaches_the_session_of_another_by_naming_it() {
    let server = Running::serving(&basic_registry()).await;
    let (first, second) =
        (Http::session(&server.url, EARLIER).await, Http::session(&server.url, EARLIER).await);
    let current = Http::new(&server.url);

    let own = session_seen(&first, None).await;
    assert_eq!(own, session_seen(&first, None).await);
    assert!(
        !own.as_str().unwrap().contains(&first.session.as_ref().unwrap()[..8]),
        "tools never see the secret"
    );
    for other in [&second, &current] {
        assert_ne!(own, session_seen(other, None).await);
        assert_ne!(own, session_seen(other, own.as_str()).await);
    }
    assert_ne!(session_seen(&first, Some("chat-7")).await, session_seen(&second, Some("chat-7")).await);

    assert_eq!(session_seen(&current, Some("chat-7")).await, "refused");
    let secret = Some("0b6f3a52-7c1e-4d09-9a44-5e2f8c7d1b30");
    let named = session_seen(&current, secret).await;
    assert!(named.as_str().unwrap().starts_with("http-"));
    assert_eq!(named, session_seen(&Http::new(&server.url), secret).await);
}

#[tokio::test]
async fn a_session_name_without_a_session_id_must_have_32_to_256_bytes() {
    let server = Running::serving(&basic_registry()).await;
    let client = Http::new(&server.url);
    for (length, is_refused) in [(31, true), (32, false), (256, false), (257, true)] {
        let seen = session_seen(&client, Some(&"s".repeat(length))).await;
        assert_eq!(seen == "refused", is_refused, "{length}: {seen}");
    }
}

#[tokio::test]
async fn a_session_that_ended_or_never_began_is_not_found() {
    let server = Running::serving(&basic_registry()).await;
    let mut client = Http::session(&server.url, EARLIER).await;
    assert_eq!(status(client.route(Method::DELETE, "/mcp")).await, 200);
    assert_eq!(status(client.post(echo())).await, 404);
    for id in ["1".to_owned(), "0".repeat(40)] {
        client.session = Some(id);
        assert_eq!(status(client.post(echo())).await, 404);
    }
    assert_eq!(status(Http::new(&server.url).route(Method::GET, "/mcp")).await, 405);
}

#[tokio::test]
async fn each_revision_is_notified_of_changes_until_shutdown() {
    let registry = basic_registry();
    let server = Running::serving(&registry).await;
    let earlier = Http::session(&server.url, EARLIER).await;
    let mut streams = [Http::new(&server.url).changes().await, earlier.changes().await];
    registry.unregister("echo");
    for stream in &mut streams {
        assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
    soon(server.shut_down()).await.unwrap().unwrap();
    let [current, earlier] = streams;
    assert_eq!(current.last().await["result"]["resultType"], "complete");
    assert_eq!(earlier.all().await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_client_that_hangs_up_cancels_its_call() {
    let registry = basic_registry();
    let mut calls = add_wait(&registry);
    let server = Running::serving(&registry).await;
    let asking = tokio::spawn(Http::new(&server.url).post(call(1, "wait", json!({}))).send());
    let mut running = soon(calls.recv()).await.unwrap();
    asking.abort();
    soon(running.closed()).await;
}

#[tokio::test]
async fn a_cancellation_stops_only_the_call_of_its_own_session() {
    let registry = basic_registry();
    let mut calls = add_wait(&registry);
    let server = Running::serving(&registry).await;
    let (first, second) =
        (Http::session(&server.url, EARLIER).await, Http::session(&server.url, EARLIER).await);
    let _cancelled = tokio::spawn(first.post(call(5, "wait", json!({}))).send());
    let mut first_call = soon(calls.recv()).await.unwrap();
    let uncancelled = tokio::spawn(async move { second.ask(call(5, "wait", json!({}))).await });
    let second_call = soon(calls.recv()).await.unwrap();

    assert_eq!(status(first.post(cancel(5))).await, 202);
    soon(first_call.closed()).await;
    second_call.send(()).unwrap();
    assert_eq!(uncancelled.await.unwrap()["result"]["content"][0]["text"], "released");
}

#[tokio::test]
async fn shutdown_takes_no_new_connection_and_lets_a_call_finish() {
    let registry = basic_registry();
    let mut calls = add_wait(&registry);
    let server = Running::serving(&registry).await;
    let (client, _idle) = (Http::new(&server.url), TcpStream::connect(server.address()).await.unwrap());
    let changes = client.changes().await;
    let answer = tokio::spawn(async move { client.ask(call(1, "wait", json!({}))).await });
    let running = soon(calls.recv()).await.unwrap();

    let stopped = server.shut_down();
    changes.all().await;
    assert!(!stopped.is_finished());
    running.send(()).unwrap();
    assert_eq!(answer.await.unwrap()["result"]["content"][0]["text"], "released");
    soon(stopped).await.unwrap().unwrap();
}

#[tokio::test]
async fn metrics_count_calls_errors_and_reloads() {
    let registry = basic_registry();
    registry.register(native(definition("fail"), |_, _| Err("no".into()))).unwrap();
    let server = Running::serving(&registry.with_search()).await;
    let client = Http::new(&server.url);
    for name in ["echo", "echo", "fail", "missing"] {
        client.ask(request(1, "tools/call", json!({"name": name}))).await;
    }
    let expected = [
        ("calls_total", 4.0),
        (r#"errors_total{kind="tool-error"}"#, 1.0),
        (r#"errors_total{kind="unknown-tool"}"#, 1.0),
        (r#"call_duration_seconds_bucket{le="+Inf"}"#, 3.0),
        ("call_duration_seconds_count", 3.0),
        ("calls_in_progress", 0.0),
        ("reloads_total", 0.0),
        ("tools", 3.0),
    ];
    for (name, value) in expected {
        assert_eq!(client.metric(name).await, value, "{name}");
    }
    registry.unregister("fail");
    until(async || client.metric("reloads_total").await == 1.0).await;
}

#[tokio::test]
async fn a_post_is_answered_in_a_form_that_its_accept_header_allows() {
    let registry = basic_registry();
    let report = |arguments: Value, context: &toolcrib::Context| {
        context.log(toolcrib::Level::Warn, "a notification");
        Ok(arguments.into())
    };
    registry.register(native(definition("it"), report)).unwrap();
    let server = Running::serving(&registry).await;
    let post = async |accept: Option<&str>, message: &str| {
        let mut request =
            Http::new(&server.url).route(Method::POST, "/mcp").body(message.to_owned()).build_split();
        let headers = request.1.as_mut().unwrap().headers_mut();
        headers.remove("mcp-protocol-version");
        headers.insert("accept", accept.unwrap_or_default().parse().unwrap());
        let response = request.0.execute(request.1.unwrap()).await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    };
    let cut =
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"it","arguments":{"a":"\ud83d"}}}"#;
    for accept in [Some("application/json"), Some("*/*"), Some("application/*, text/event-stream;q=0"), None]
    {
        let answer: Value = serde_json::from_str(&post(accept, cut).await.1).unwrap();
        assert_eq!(answer["result"]["structuredContent"], json!({"a": "\u{fffd}"}), "{accept:?}");
    }
    let long = post(None, &cut.replace(r#""\ud83d""#, "25000000000000000001")).await.1;
    assert!(long.contains("`a`: this number cannot be passed exactly"), "{long}");
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    assert!(post(Some("text/event-stream"), ping).await.1.starts_with("data: {"));
    assert_eq!(post(Some("text/html"), ping).await.0, 406);
}
