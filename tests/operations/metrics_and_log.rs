//! The line that each call logs, and the metrics by tool.

use reqwest::Method;
use toolcrib::{Context, Registry, Value, json};

use super::{Replica, USERS};
use crate::mcp::client::{Http, call};
use crate::mcp::harness::{Running, definition, native, until};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::tiny::Tiny;

#[tokio::test]
async fn each_call_logs_one_line_with_no_arguments_as_text_or_json() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.write("c.toml", USERS);
    for format in ["text", "json"] {
        let server = Replica::with(&scratch, &["--log-format", format], &[]).await;
        server.until_ready_says("ok").await;
        let ada = server.as_user("ada").initialized(crate::mcp::client::EARLIER, json!({})).await;
        for (tool, arguments) in [
            ("environment", json!({})),
            ("fail", json!({"message": "private"})),
            ("sleep", json!({"millis": "private"})),
            ("x outcome=success\ninfo: call", json!({})),
        ] {
            ada.ask(call(1, tool, arguments)).await;
        }
        let hanging_up = tokio::spawn(server.as_user("ada").post(call(1, "long_sleep", json!({}))).send());
        until(async || server.as_user("ada").metric("calls_in_progress").await == 1.0).await;
        hanging_up.abort();
        server.logged("cancelled").await;

        let log = server.log.lock().unwrap().clone();
        assert!(log.iter().all(|line| !line.contains("private")));
        if format == "text" {
            let calls = Vec::from_iter(log.iter().filter(|line| line.starts_with("info: call ")));
            assert_eq!(calls.len(), 5, "{log:?}");
            assert_has(
                calls[1],
                &[
                    "call tool=fail plugin=misbehaving user=ada outcome=tool-error ms=",
                    " id=call_",
                    " time=20",
                ],
            );
            assert_has(calls[3], &[r#"tool="x outcome=success\ninfo: call" user=ada outcome=unknown-tool"#]);
        } else {
            let lines = log.iter().map(|line| line.parse::<Value>().unwrap());
            let calls = Vec::from_iter(lines.filter(|line| line["message"] == "call"));
            let outcomes = Vec::from_iter(calls.iter().map(|line| &line["outcome"]));
            assert_eq!(outcomes, ["success", "tool-error", "invalid-arguments", "unknown-tool", "cancelled"]);
            assert!(
                calls
                    .iter()
                    .all(|line| line["user"] == "ada" && line["ms"].is_f64() && line["time"].is_string())
            );
        }
    }
}

#[tokio::test]
async fn metrics_name_the_tool_and_count_waits_compiles_and_failures() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch
        .write("c.toml", "limits = { concurrency = 1, timeout = '10min' }\nmcp.gone.command = ['./absent']");
    scratch.write("plugins/broken.wasm", "broken");
    scratch.write(
        "plugins/new.wasm",
        Tiny { name: format!("t{}", rand::random::<u64>()), ..Tiny::default() }.build(),
    );
    let server = Replica::start(&scratch).await;
    server.until_ready_says("a mounted server is not serving").await;
    let client = &server.client;
    let blockers = [(); 2].map(|()| tokio::spawn(client.post(call(1, "long_sleep", json!({}))).send()));
    until(async || client.metric(r#"waiting{for="queue"}"#).await == 1.0).await;
    blockers.iter().for_each(|blocker| blocker.abort());
    client.ask(call(1, "fail", json!({"message": "no"}))).await;
    client.ask(call(1, "sleep", json!({"millis": []}))).await;
    client.ask(call(1, "absent", json!({}))).await;

    for name in [
        r#"tool_calls_total{outcome="tool-error",plugin="misbehaving",tool="fail"}"#,
        r#"tool_calls_total{outcome="invalid-arguments",plugin="misbehaving",tool="sleep"}"#,
        r#"tool_calls_total{outcome="unknown-tool",plugin="(unknown)",tool="(unknown)"}"#,
        r#"tool_duration_seconds_count{plugin="misbehaving",tool="fail"}"#,
        r#"load_failures_total{source="plugin"}"#,
    ] {
        assert_eq!(client.metric(name).await, 1.0, "{name}");
    }
    for name in [
        r#"tool_fuel_total{plugin="misbehaving",tool="fail"}"#,
        r#"waits_total{for="queue"}"#,
        r#"wait_seconds_total{for="queue"}"#,
        r#"load_failures_total{source="server"}"#,
        "compiles_total",
        "compile_seconds_total",
    ] {
        assert!(client.metric(name).await > 0.0, "{name}");
    }
    assert_eq!(client.metric("compiles_in_progress").await, 0.0);
}

#[tokio::test]
async fn the_number_of_tools_with_their_own_labels_is_limited() {
    let registry = Registry::new();
    let server = Running::serving(&registry).await;
    let client = Http::new(&server.url);
    assert_eq!(client.metric("calls_total").await, 0.0);
    for number in 0..600 {
        registry.register(native(definition(&format!("t{number}")), |_, _| Ok("".into()))).unwrap();
        for name in [format!("t{number}"), format!("absent{number}")] {
            drop(registry.call(&name, json!({}), &Context::default()).await);
        }
        registry.unregister(&format!("t{number}"));
    }
    let text = client.route(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert_eq!(text.lines().filter(|line| line.starts_with("toolcrib_tool_calls_total")).count(), 502);
    assert_has(&text, &[r#"{outcome="success",plugin="(other)",tool="(other)"} 100"#]);
}
