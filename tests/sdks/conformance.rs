//! Checks that every SDK behaves the same, by running the same cases on its version of one plugin.

use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::sync::Barrier;
use toolcrib::ErrorKind::{InvalidArguments, OutOfFuel, OutOfMemory, ToolError, Trap};
use toolcrib::storage::SqliteState;
use toolcrib::{
    Attachment, Context, Definition, Dir, Error, ErrorKind, Event, Grants, Level, Output, PluginSettings,
    Value, from_async_fn, json,
};

use crate::support::scratch::Scratch;
use crate::support::web::{Web, reply};
use crate::support::{Loaded, guest, sandbox, soon, with_grants, with_limits};

#[tokio::test]
async fn the_rust_sdk_conforms() {
    conforms(std::fs::read(guest("conformance")).unwrap(), Trap).await;
}

/// Runs every check on the plugin in `bytes`. `crash_kind` is the error kind that a panic or an uncaught
/// exception produces with its SDK.
pub async fn conforms(bytes: Vec<u8>, crash_kind: ErrorKind) {
    let load = async |settings| Loaded::bytes(&sandbox(), "conformance", bytes.clone(), settings).await;
    let without_grants = load(with_limits(|limits| limits.timeout = Duration::from_secs(600))).await;
    check_schemas(&without_grants).await;
    check_text_round_trips(&without_grants).await;
    check_context_events_and_output(&without_grants).await;
    check_fresh_instances_clock_and_randomness(&without_grants).await;

    let error = without_grants.fails("fail", json!({"message": "nö"}), ToolError, "nö").await;
    assert_eq!(error.output().data, Some(json!({"code": 7})));
    without_grants.fails("crash", json!({"message": "it broke"}), crash_kind, "it broke").await;
    load(with_limits(|limits| limits.fuel = 100_000_000))
        .await
        .fails("spin", json!({}), OutOfFuel, "100000000")
        .await;
    load(with_limits(|limits| limits.memory = 64 << 20))
        .await
        .fails("hog", json!({}), OutOfMemory, "64 MiB")
        .await;

    let scratch = Scratch::new();
    let web =
        Web::start(|request| reply(201, &[("x-reply", request.header("x-sent").unwrap())], &request.body))
            .await;
    scratch.write("notes/a.txt", "café");
    let (post, read) = (json!({"url": web.url("/"), "body": "bödy"}), json!({"path": "/notes/a.txt"}));
    without_grants.fails("post", post.clone(), ToolError, "").await;
    without_grants.fails("read_file", read.clone(), ToolError, "").await;
    assert!(web.take().is_empty());
    let with_access = load(with_grants(
        Grants::new().host(web.grant()).dir(Dir::new(scratch.path("notes"), "/notes").unwrap()),
    ))
    .await;
    assert_eq!(with_access.data("post", post).await, json!({"status": 201, "header": "yes", "body": "bödy"}));
    assert_eq!(with_access.text("read_file", read).await, "café");
    check_calls(&load(with_grants(Grants::new().call("meet").unwrap())).await).await;
    let refused = without_grants.data("relay", json!({"tool": "echo", "texts": ["a"]})).await;
    assert_eq!(refused["results"][0]["kind"], "not-allowed");
    check_state(
        &load(PluginSettings::new().state(Arc::new(SqliteState::new(scratch.path("state.db"))))).await,
    )
    .await;
}

async fn check_schemas(plugin: &Loaded) {
    let echo = plugin.0.get("echo").unwrap().definition().clone();
    assert_eq!(
        (&*echo.description, &echo.schema["properties"]["text"]["description"]),
        ("Returns its text.", &json!("Any text."))
    );
    assert!(echo.traits.read_only && echo.traits.idempotent && echo.traits.capabilities == ["text"]);

    let good = json!({"at": {"x": 1.5, "y": -2.5}, "tags": ["a"], "unit": "feet"});
    assert_eq!(
        plugin.data("shapes", good.clone()).await,
        json!({"at": good["at"], "tags": ["a"], "unit": "feet", "note": null, "count": 3})
    );
    let with_field = |key: &str, value| {
        let mut arguments = good.clone();
        arguments[key] = value;
        arguments
    };
    assert_eq!(plugin.data("shapes", with_field("count", json!(7.0))).await["count"], 7);
    assert_eq!(plugin.data("shapes", with_field("note", json!(null))).await["note"], json!(null));
    for (key, bad) in [
        ("at", json!({"x": 1})),
        ("tags", json!([1.5])),
        ("unit", json!("miles")),
        ("count", json!(1.5)),
        ("note", json!(1.5)),
    ] {
        plugin.fails("shapes", with_field(key, bad), InvalidArguments, key).await;
    }
}

async fn check_text_round_trips(plugin: &Loaded) {
    for text in
        ["añ日本🦀\u{0}\"\\\n\u{2028}".to_owned(), "x".repeat(8_000_000), "é🦀 ".repeat(8_000_000 / 7)]
    {
        assert!(plugin.text("echo", json!({"text": text})).await == text);
    }
}

async fn check_context_events_and_output(plugin: &Loaded) {
    let (sender, events) = mpsc::channel();
    let context = Context::new("chat")
        .with_turn(3)
        .with_call_id("c1")
        .with_metadata("a", "é")
        .with_emitter(move |_, event| Ok(sender.send(event)?));
    let call = async |tool| plugin.0.call(tool, json!({}), &context).await.unwrap();
    assert_eq!(
        call("whoami").await.data.unwrap(),
        json!({"id": "c1", "session": "chat", "turn": 3, "metadata": {"a": "é"}})
    );
    assert_eq!(
        plugin.0.call("whoami", json!({}), &Context::default()).await.unwrap().data.unwrap()["session"],
        json!(null)
    );

    call("report").await;
    assert_eq!(events.try_recv().unwrap(), Event::Client(json!({"type": "step"})));
    assert!(
        matches!(events.try_recv(), Ok(Event::Progress { done: 1.0, total: Some(2.0), message: Some(text), .. }) if text == "half")
    );
    assert!(
        matches!(events.try_recv(), Ok(Event::Log { level: Level::Warn, message, .. }) if message == "careful")
    );

    let mut rich = call("rich").await.to_json();
    rich.as_object_mut().unwrap().remove("usage");
    let attachments = json!([{"mime_type": "image/png", "data": "AAH/", "metadata": {"name": "dot.png"}}]);
    let expected = json!({"status": "queued", "message": "made", "data": {"n": 1}, "instruction": "Be brief.", "audio_url": "https://example.com/a.mp3", "attachments": attachments});
    assert_eq!((rich, events.try_recv().unwrap()), (expected, Event::Client(json!({"type": "done"}))));
}

async fn check_fresh_instances_clock_and_randomness(plugin: &Loaded) {
    let mut numbers = std::collections::HashSet::new();
    for _ in 0..5 {
        assert_eq!(plugin.data("instance_calls", json!({})).await["calls"], 1);
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as f64;
        let before = now();
        let entropy = plugin.data("entropy", json!({})).await;
        let after = now();
        assert!((before - 1.0..=after + 1.0).contains(&entropy["now"].as_f64().unwrap()), "{entropy}");
        assert!(numbers.insert(entropy["random"].to_string()));
    }
}

/// No call to `meet` returns until all three have begun.
async fn check_calls(plugin: &Loaded) {
    let (mut meet, barrier) =
        (Definition::new("meet", "Waits for others.", json!({"type": "object"})), Arc::new(Barrier::new(3)));
    meet.traits.read_only = true;
    let answer = move |arguments: Value, _: Context| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            match arguments["text"].as_str() {
                Some("fail") => Err(Error::from_output(Output::text("nö").with_data(json!({"code": 7})))),
                Some("file") => {
                    Ok(Output::text("é🦀").with_attachment(Attachment::new("image/png", [0, 255])))
                }
                _ => Ok(Output::from(arguments)),
            }
        }
    };
    plugin.0.register(from_async_fn(meet, answer)).unwrap();
    let results = json!([
        {"message": null, "data": {"text": "añ🦀"}, "attachments": 0},
        {"kind": "tool-error", "message": "meet: nö", "data": {"code": 7}},
        {"message": "é🦀", "data": null, "attachments": 1},
    ]);
    let relayed =
        soon(plugin.data("relay", json!({"tool": "meet", "texts": ["añ🦀", "fail", "file"]}))).await;
    assert_eq!(relayed["results"], results);
    let first = json!({"name": "meet", "description": "Waits for others.", "schema": {"type": "object"}, "read_only": true});
    let expected = json!({"names": ["meet"], "found": ["meet"], "first": first});
    assert_eq!(plugin.data("look_up", json!({"query": "others"})).await, expected);
}

async fn check_state(plugin: &Loaded) {
    for scope in ["session", "plugin"] {
        let get = async || plugin.data("get", json!({"scope": scope, "key": "k"})).await;
        assert_eq!(get().await, json!({"value": null, "keys": []}));
        for key in ["k", "k2", "other"] {
            plugin.call("put", json!({"scope": scope, "key": key, "value": "é"})).await.unwrap();
        }
        plugin
            .fails(
                "put",
                json!({"scope": scope, "key": "k", "value": "lost", "then_fail": true}),
                ToolError,
                "failed after writing",
            )
            .await;
        assert_eq!(get().await, json!({"value": "é", "keys": ["k", "k2"]}));
        plugin.call("forget", json!({"scope": scope, "key": "k"})).await.unwrap();
        assert_eq!(get().await, json!({"value": null, "keys": ["k2"]}));
    }
}
