//! `toolcrib serve` on standard input and output.

use std::process::Stdio;

use toolcrib::mcp::Server;
use toolcrib::{Value, json};

use super::client::{
    CURRENT, EARLIER, Piped, call, cancel, current, initialize, listen, names, request, with_meta,
};
use super::harness::{Folder, basic_registry, command, compiled, definition, native};
use crate::support::soon;

async fn serving(folder: &Folder) -> Piped {
    let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
    assert_eq!(server.ask(initialize(EARLIER)).await["result"]["serverInfo"]["name"], "toolcrib");
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
    server
}

fn text(answer: &Value) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {answer}"))
}

/// Starts `spin`, and returns once the server has started the call.
async fn spin(server: &mut Piped) {
    server.list().await;
    server.send(call(7, "spin", json!({}))).await;
    assert_eq!(server.ask(request(8, "ping", json!({}))).await["id"], 8);
}

#[tokio::test]
async fn each_revision_is_negotiated_and_an_unknown_one_gets_the_nearest() {
    let folder = Folder::with(&[]);
    for (asked, agreed) in
        [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("1999-01-01", EARLIER)]
    {
        let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
        assert_eq!(server.ask(initialize(asked)).await["result"]["protocolVersion"], agreed);
    }
    let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
    let discovered = server.ask(current(request(1, "server/discover", json!({})))).await;
    assert!(discovered["result"]["supportedVersions"].as_array().unwrap().contains(&CURRENT.into()));
    for (version, code) in [("2099-01-01", -32022), (CURRENT, -32602)] {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": version});
        assert_eq!(server.ask(with_meta(call(2, "any", json!({})), meta)).await["error"]["code"], code);
    }
}

#[tokio::test]
async fn a_first_call_waits_for_its_plugin_and_reports_its_usage() {
    let folder = Folder::with(&["text"]);
    let result = &serving(&folder).await.ask(call(1, "word_count", json!({"text": "a b"}))).await["result"];
    assert_eq!(result["structuredContent"]["words"], 2);
    assert!(result["_meta"]["toolcrib/usage"]["fuel"].as_u64().unwrap() > 0);
}

#[tokio::test]
async fn adding_replacing_and_deleting_a_file_are_each_announced() {
    let folder = Folder::with(&[]);
    let mut earlier = serving(&folder).await;
    let mut subscribed = Piped::start(&mut folder.toolcrib(&["serve"]));
    subscribed.send(listen(9)).await;
    assert_eq!(subscribed.next().await.unwrap()["method"], "notifications/subscriptions/acknowledged");

    let path = folder.path("plugins/text.wasm");
    let replace = || {
        std::fs::copy(compiled("conformance"), folder.path("incoming")).unwrap();
        std::fs::rename(folder.path("incoming"), &path).unwrap();
    };
    let steps: [(&dyn Fn(), _); 3] = [
        (&|| folder.add("text"), [true, false]),
        (&replace, [false, true]),
        (&|| std::fs::remove_file(&path).unwrap(), [false, false]),
    ];
    for (change, expected) in steps {
        change();
        for server in [&mut earlier, &mut subscribed] {
            assert_eq!(server.next().await.unwrap()["method"], "notifications/tools/list_changed");
            let listing = server.list().await;
            assert_eq!(["word_count", "whoami"].map(|name| names(&listing).contains(&name)), expected);
        }
    }
    subscribed.input = None;
    let (answers, status) = subscribed.ended().await;
    assert!(status.success() && answers[0]["id"] == 9, "{answers:?}");
}

#[tokio::test]
async fn the_first_load_is_never_announced_after_the_listing_that_waited_for_it() {
    // The handshake waits for plugins, but not for a mounted server.
    let (folder, inner) = (Folder::with(&["conformance"]), Folder::with(&["text"]));
    folder.configure(&format!("[mcp.inner]\ncommand = {}", json!(inner.argv(&["serve"]))));
    // The order depends on two threads, so one attempt would seldom show a fault.
    for _ in 0..20 {
        let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
        server.ask(initialize(EARLIER)).await;
        assert!(names(&server.list().await).contains(&"word_count"));
        server.send(request(7, "ping", json!({}))).await;
        assert_eq!(server.next().await.unwrap()["id"], 7);
    }
}

#[tokio::test]
async fn a_connection_is_one_session_unless_a_call_names_another() {
    let folder = Folder::with(&["conformance"]);
    let (mut first, mut second) = (serving(&folder).await, serving(&folder).await);
    let put = || call(1, "put", json!({"scope": "session", "key": "k", "value": "v"}));
    let get = || call(2, "get", json!({"scope": "session", "key": "k"}));
    let named = |request| with_meta(request, json!({"toolcrib/session": "chat-7"}));
    let value = |answer: Value| answer["result"]["structuredContent"].get("value").cloned().expect("a value");

    first.ask(put()).await;
    assert_eq!(value(first.ask(current(get())).await), "v");
    assert_eq!(value(second.ask(get()).await), Value::Null);
    assert_eq!(value(first.ask(named(get())).await), Value::Null);
    first.ask(named(put())).await;
    assert_eq!(value(second.ask(named(get())).await), "v");
}

#[tokio::test]
async fn a_bad_message_gets_an_error_and_the_server_goes_on() {
    let folder = Folder::with(&["conformance"]);
    let mut server = serving(&folder).await;
    let call_with_params =
        |inner: String| format!(r#"{{"method":"tools/call","params":{inner},"jsonrpc":"2.0","id":5}}"#);
    let cases = [
        ("not json".to_owned(), Value::Null, -32700),
        (r#"{"jsonrpc":"2.0","id":5"#.to_owned(), Value::Null, -32700),
        ("[]".to_owned(), Value::Null, -32600),
        (r#"{"id":5,"method":"ping"}"#.to_owned(), json!(5), -32600),
        (r#"{"jsonrpc":"2.0","id":5}"#.to_owned(), json!(5), -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_owned(), Value::Null, -32600),
        (r#"{"jsonrpc":"2.0","id":"a","method":"dance"}"#.to_owned(), json!("a"), -32601),
        (r#"{"jsonrpc":"2.0","id":5,"method":"tools/call"}"#.to_owned(), json!(5), -32602),
        (call_with_params("{}".into()), json!(5), -32602),
        (call_with_params(r#"{"name":"echo","arguments":[]}"#.into()), json!(5), -32602),
        (call_with_params("[".repeat(1000) + &"]".repeat(1000)), json!(5), -32700),
        (call_with_params(format!(r#"{{"name":"{}"}}"#, "x".repeat(32 << 20))), json!(5), -32600),
    ];
    for (line, id, code) in cases {
        let answer = server.ask(&line).await;
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{line:.80}: {answer}");
    }
    server
        .send("\n{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n{\"jsonrpc\":\"2.0\",\"method\":\"hum\"}")
        .await;
    assert_eq!(text(&server.ask(call(6, "echo", json!({"text": "still here"}))).await), "still here");
}

#[tokio::test]
async fn a_large_argument_and_its_result_arrive_intact() {
    let folder = Folder::with(&["conformance"]);
    let sent = "é".repeat(15 << 19);
    assert!(text(&serving(&folder).await.ask(call(1, "echo", json!({"text": sent}))).await) == sent);
}

#[tokio::test]
async fn cancelling_stops_the_guest_and_frees_its_slot() {
    let folder = Folder::with(&["conformance"]);
    folder.configure("[limits]\nconcurrency = 1\nfuel = 1_000_000_000_000_000\ntimeout = \"1h\"");
    let mut server = serving(&folder).await;
    spin(&mut server).await;
    assert_eq!(
        server.ask(call(7, "echo", json!({"text": ""}))).await["error"]["code"],
        -32600,
        "the id is in use"
    );
    server.send(cancel(7)).await;
    assert_eq!(text(&server.ask(call(9, "echo", json!({"text": "free"}))).await), "free");
    server.input = None;
    let (answers, status) = server.ended().await;
    assert!(status.success() && answers.is_empty(), "{answers:?}");
}

#[cfg(unix)]
#[tokio::test]
async fn end_of_input_and_sigterm_each_let_a_call_finish() {
    let folder = Folder::with(&["conformance"]);
    folder.configure("[limits]\nfuel = 1_000_000_000_000_000\ntimeout = \"3s\"");
    let ending = async |by_signal: bool| {
        let mut server = serving(&folder).await;
        spin(&mut server).await;
        if by_signal {
            super::harness::terminate(&server.child).await
        } else {
            server.input = None
        }
        let (answers, status) = server.ended().await;
        assert!(status.success(), "{status}");
        assert_eq!(answers[0]["result"]["_meta"]["toolcrib/error"]["kind"], "timeout");
    };
    tokio::join!(ending(false), ending(true));
}

#[tokio::test]
async fn stdio_can_be_files_and_every_request_gets_its_answer() {
    let folder = Folder::with(&["conformance"]);
    let calls = (1..=200).map(|id| call(id, "echo", json!({"text": id.to_string()})));
    let lines: Vec<_> = [initialize(EARLIER)].into_iter().chain(calls).map(|line| line.to_string()).collect();
    std::fs::write(folder.path("in"), lines.join("\r\n")).unwrap();
    let (input, output) = (std::fs::File::open(folder.path("in")), std::fs::File::create(folder.path("out")));
    let mut serve = folder.toolcrib(&["serve"]);
    assert!(soon(serve.stdin(input.unwrap()).stdout(output.unwrap()).status()).await.unwrap().success());

    let printed = std::fs::read_to_string(folder.path("out")).unwrap();
    let messages = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let answers: Vec<_> = messages.filter(|message| message.get("id").is_some()).collect();
    assert_eq!((answers.len(), &answers[0]["id"]), (201, &json!(0)));
    assert!(answers[1..].iter().all(|answer| text(answer).parse().ok() == answer["id"].as_u64()));
}

/// The server needs a standard output of its own, so the test runs itself in a child process as the server.
#[cfg(unix)]
#[tokio::test]
async fn what_a_native_tool_prints_goes_to_standard_error() {
    const AS_SERVER: &str = "MCP_TEST_AS_SERVER";
    if std::env::var_os(AS_SERVER).is_some() {
        let registry = basic_registry();
        let chatter = |_, _: &_| {
            println!("chatter");
            Ok("done".into())
        };
        registry.register(native(definition("chatter"), chatter)).unwrap();
        println!("\nserving");
        return Server::new(registry).stdio(std::future::pending()).await.unwrap();
    }
    let mut again = command(&[std::env::current_exe().unwrap().to_str().unwrap().to_owned()]);
    again.args(["what_a_native_tool_prints_goes_to_standard_error", "--nocapture"]).env(AS_SERVER, "1");
    let mut server = Piped::start(again.stderr(Stdio::piped()));
    while soon(server.output.next_line()).await.unwrap().unwrap() != "serving" {}
    assert_eq!(text(&server.ask(call(1, "chatter", json!({}))).await), "done");
    server.input = None;
    let output = soon(server.child.wait_with_output()).await.unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).contains("chatter"),
        "{output:?}"
    );
}

#[tokio::test]
async fn the_connection_is_a_session_unless_only_named_ones_count() {
    let folder = Folder::with(&["conformance"]);
    let whoami = || call(1, "whoami", json!({}));
    let session = |answer: Value| answer["result"]["structuredContent"]["session"].clone();
    let mut usual = Piped::start(&mut folder.toolcrib(&["serve"]));
    assert!(session(usual.ask(current(whoami())).await).is_string());

    let mut strict = Piped::start(&mut folder.toolcrib(&["serve", "--named-sessions-only"]));
    assert_eq!(session(strict.ask(current(whoami())).await), Value::Null);
    let named = current(with_meta(whoami(), json!({"toolcrib/session": "chat"})));
    assert_eq!(session(strict.ask(named).await), "chat");
    strict.ask(initialize(EARLIER)).await;
    assert!(session(strict.ask(whoami()).await).is_string());
}
