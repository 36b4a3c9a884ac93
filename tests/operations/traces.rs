//! Spans, as a collector on loopback receives them.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use prost::Message;
use toolcrib::{Value, json};

use super::{Replica, USERS};
use crate::mcp::client::{call, with_meta};
use crate::mcp::harness::until;
use crate::neighbours::kind_of;
use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};
use crate::support::web::{Web, reply};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

fn traceparent(trace: char, is_sampled: bool) -> String {
    format!("00-{}-{}-0{}", trace.to_string().repeat(32), "b".repeat(16), u8::from(is_sampled))
}

/// Each span as one object, with its own attributes and its resource's.
fn spans(collector: &Web) -> Vec<Value> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let exports =
        collector.received().into_iter().map(|it| ExportTraceServiceRequest::decode(&it.body[..]).unwrap());
    let mut found = Vec::new();
    for group in exports.flat_map(|export| export.resource_spans) {
        for span in group.scope_spans.iter().flat_map(|scope| &scope.spans) {
            let mut object = json!({
                "name": span.name, "kind": SpanKind::try_from(span.kind).unwrap().as_str_name(), "trace": hex(&span.trace_id),
                "id": hex(&span.span_id), "parent": hex(&span.parent_span_id), "failed": span.status.as_ref().is_some_and(|it| it.code == 2),
            });
            for KeyValue { key, value, .. } in
                span.attributes.iter().chain(&group.resource.as_ref().unwrap().attributes)
            {
                object[key] = match value.clone().unwrap().value.unwrap() {
                    Any::StringValue(text) => text.into(),
                    Any::IntValue(number) => number.into(),
                    other => panic!("{other:?}"),
                };
            }
            found.push(object);
        }
    }
    found
}

/// Waits for a span that has all of `fields`.
async fn span_with(collector: &Web, fields: Value) -> Value {
    let matches = |span: &Value| fields.as_object().unwrap().iter().all(|(key, value)| span[key] == *value);
    until(async || spans(collector).iter().any(matches)).await;
    spans(collector).into_iter().find(matches).unwrap()
}

#[tokio::test]
async fn a_trace_continues_from_a_client_through_a_mounted_server_into_a_plugins_request() {
    let (collector, web) =
        (Web::start(|_| reply(200, &[], "")).await, Web::start(|_| reply(404, &[], "")).await);
    let (inner, outer, endpoint) = (Scratch::with(&["misbehaving"]), Scratch::new(), collector.url(""));
    let variables = [
        (ENDPOINT, &*endpoint),
        ("OTEL_BSP_SCHEDULE_DELAY", "10"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=k"),
    ];
    inner.write("c.toml", format!("plugins.misbehaving.hosts = ['{}']", web.url("")));
    let inner =
        Replica::with(&inner, &[], &[&variables[..], &[("OTEL_SERVICE_NAME", "inner")]].concat()).await;
    inner.until_ready_says("ok").await;
    outer.write("c.toml", format!("{USERS}[mcp.far]\nurl = '{}'", inner.client.url));
    let outer = Replica::with(&outer, &[], &variables).await;
    let ada = outer.as_user("ada").with("traceparent", traceparent('1', true)).with("tracestate", "vendor=x");

    for (tool, meta, trace) in
        [("fetch", json!({}), '1'), ("wasi_fetch", json!({"traceparent": traceparent('2', true)}), '2')]
    {
        let fetch = with_meta(call(7, tool, json!({"url": web.url("/private?private")})), meta);
        assert_eq!(kind_of(&ada.ask(fetch).await), "ok");
        let (trace, name) = (trace.to_string().repeat(32), format!("tools/call {tool}"));
        let received = span_with(&collector, json!({
            "trace": trace, "parent": "b".repeat(16), "name": name, "kind": "SPAN_KIND_SERVER", "failed": false,
            "service.name": "toolcrib", "mcp.method.name": "tools/call", "gen_ai.tool.name": tool, "user.id": "ada",
            "gen_ai.operation.name": "execute_tool", "jsonrpc.request.id": "7", "network.transport": "tcp",
        })).await;
        let sent = span_with(
            &collector,
            json!({"parent": received["id"], "name": name, "kind": "SPAN_KIND_CLIENT"}),
        )
        .await;
        let far =
            span_with(&collector, json!({"parent": sent["id"], "name": name, "service.name": "inner"})).await;
        let request = json!({"parent": far["id"], "name": "GET", "http.response.status_code": 404, "error.type": "404"});
        let (request, arrived) = (span_with(&collector, request).await, web.received().pop().unwrap());
        assert_eq!(
            arrived.header("traceparent").unwrap(),
            format!("00-{trace}-{}-01", request["id"].as_str().unwrap())
        );
        assert_eq!(arrived.header("tracestate"), (tool == "fetch").then_some("vendor=x"));
        assert_has(
            &outer.logged(&format!("trace_id={trace}")).await,
            &[received["gen_ai.tool.call.id"].as_str().unwrap()],
        );
    }

    let with_parent = async |tool, parent: String| {
        ada.ask(with_meta(call(1, tool, json!({"message": "private"})), json!({"traceparent": parent}))).await
    };
    with_parent("fail", traceparent('3', false)).await;
    with_parent("fail", "invalid\r\n".into()).await;
    with_parent("private", traceparent('4', true)).await;
    span_with(
        &collector,
        json!({"name": "tools/call fail", "parent": "", "error.type": "tool_error", "failed": true}),
    )
    .await;
    span_with(&collector, json!({"name": "tools/call", "error.type": "unknown_tool"})).await;
    let all = Value::from(spans(&collector)).to_string();
    assert!(!all.contains("private") && !all.contains(&"3".repeat(32)), "{all}");
    assert!(
        collector.received().iter().all(|it| it.target == "/v1/traces" && it.header("x-key") == Some("k"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_sends_its_span_before_it_ends_unless_the_variables_turn_that_off() {
    let ((collector, pem), web, scratch) =
        (Web::secure().await, Web::ok().await, Scratch::with(&["misbehaving"]));
    scratch.write("c.toml", format!("plugins.misbehaving.hosts = ['{}']", web.url("")));
    let fetch = |name: &str, value: &str| {
        let mut command = scratch.command(&[
            "call",
            "fetch",
            &json!({"url": web.url("/")}).to_string(),
            "--config",
            "c.toml",
        ]);
        command
            .env(ENDPOINT, collector.url(""))
            .env("OTEL_EXPORTER_OTLP_CERTIFICATE", scratch.write("ca.pem", &pem));
        run(command.env(name, value).env("NO_PROXY", "*"), b"").exits(0).stderr
    };
    for (name, value, warning) in [
        (ENDPOINT, "", ""),
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "http/protobuf"),
        (ENDPOINT, "collector:4318", "not a URL"),
    ] {
        let log = fetch(name, value);
        assert!(log.contains(warning) && log.is_empty() == warning.is_empty(), "{name}: {log}");
    }
    assert!(
        collector.received().is_empty() && web.received().iter().all(|it| it.header("traceparent").is_none())
    );
    fetch("OTEL_RESOURCE_ATTRIBUTES", "team=blue");
    span_with(
        &collector,
        json!({"name": "execute_tool fetch", "kind": "SPAN_KIND_INTERNAL", "team": "blue"}),
    )
    .await;
}

#[tokio::test]
async fn calls_go_on_while_the_collector_never_answers_and_its_queue_is_full() {
    let (silent, scratch) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Scratch::with(&["text"]));
    scratch.write("c.toml", "");
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let small = [("OTEL_BSP_MAX_QUEUE_SIZE", "4"), ("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")];
    let server = Replica::with(
        &scratch,
        &[],
        &[small[0], small[1], (ENDPOINT, &endpoint), ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")],
    )
    .await;
    let count = async || {
        assert_eq!(kind_of(&server.client.ask(call(1, "word_count", json!({"text": "a"}))).await), "ok")
    };
    count().await;
    let unanswered = crate::support::soon(silent.accept()).await.unwrap();
    for _ in 0..50 {
        count().await;
    }
    drop((unanswered, silent));
    server.logged("spans are dropped until the collector takes them").await;
}

#[tokio::test]
async fn an_inner_calls_span_is_a_child_of_the_outer_calls() {
    let (collector, scratch) =
        (Web::start(|_| reply(200, &[], "")).await, Scratch::with(&["nesting", "text"]));
    scratch.write("c.toml", "plugins.nesting.calls = ['*']");
    let server =
        Replica::with(&scratch, &[], &[(ENDPOINT, &collector.url("")), ("OTEL_BSP_SCHEDULE_DELAY", "10")])
            .await;
    server.client.ask(call(1, "steps", json!({"steps": [{"call": ["word_count", {"text": "a"}]}]}))).await;
    let outer = span_with(&collector, json!({"gen_ai.tool.name": "steps"})).await;
    let inner = span_with(&collector, json!({"gen_ai.tool.name": "word_count"})).await;
    assert_eq!((&inner["parent"], &inner["trace"]), (&outer["id"], &outer["trace"]));
}
