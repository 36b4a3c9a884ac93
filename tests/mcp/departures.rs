//! Mounted servers that depart from the protocol in ways that have one reading.

use toolcrib::{ErrorKind, Value, json};

use super::client::{EARLIER, Http, initialize};
use super::harness::Running;
use super::scripted::{answer, mount, tool};
use crate::support::web::reply;

#[tokio::test]
async fn an_empty_cursor_continues_the_listing_or_ends_it() {
    let page = |name: &str| json!({"tools": [tool(name)], "nextCursor": ""});
    let error = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32602, "message": "bad cursor"}});
    for (second, names) in [(Some(page("b")), &["a", "b"][..]), (Some(page("a")), &["a"]), (None, &["a"])] {
        let error = error.to_string();
        let (server, _web) = mount(Vec::new(), move |sent| {
            (sent["method"] == "tools/list").then(|| match (sent["params"]["cursor"].as_str(), &second) {
                (None, _) => answer(sent, page("a")),
                (_, Some(second)) => answer(sent, second.clone()),
                (_, None) => reply(400, &[], &error),
            })
        })
        .await;
        assert_eq!(server.registry.names(), names);
        assert_eq!(server.problems(), "");
    }
}

#[tokio::test]
async fn a_servers_instructions_reach_the_prompt_and_clients() {
    let (server, _web) = mount(vec![tool("it")], |_| None).await;
    assert!(server.registry.prompt().ends_with("\n- the tools of other: Search first."));
    let served = Running::serving(&server.registry).await;
    let greeting = Http::session(&served.url, EARLIER).await.ask(initialize(EARLIER)).await;
    assert_eq!(greeting["result"]["instructions"], "Search first.");
}

#[tokio::test]
async fn an_answer_with_one_reading_is_read_in_a_body_and_in_a_stream() {
    let (server, _web) = mount(vec![tool("it")], |sent| {
        let arguments = &sent["params"]["arguments"];
        let body = arguments["body"].as_str()?.replace("ID", &sent["id"].to_string());
        Some(match arguments["is_stream"] == true {
            true => reply(200, &[("content-type", "text/event-stream")], format!(": hi\n\ndata: {body}\n")),
            false => reply(200, &[("content-type", "text/plain")], body),
        })
    })
    .await;
    let result = r#"{"content": [{"type": "text", "text": "ok"}]}"#;
    for is_stream in [false, true] {
        let call = async |body: &str| server.call("it", json!({"body": body, "is_stream": is_stream})).await;
        for body in [
            format!(r#"{{"id": ID, "result": {result}}}"#),
            format!(r#"{{"jsonrpc": "2.0", "id": "ID", "result": {result}, "error": null, "took": 3}}"#),
            format!(r#"{{"jsonrpc": "1.0", "id": ID.0, "method": "tools/call", "result": {result}}}"#),
            format!(r#"[{{"jsonrpc": "2.0", "id": ID, "result": {result}}}]"#),
            r#"{"jsonrpc": "2.0", "id": ID, "result": {"content": "ok", "isError": null}}"#.to_owned(),
        ] {
            assert_eq!(call(&body).await.unwrap().message.unwrap(), "ok", "{body}");
        }
        for error in [r#""no""#, r#"{"message": "no"}"#, r#"{"code": "E7", "message": "no"}"#] {
            let error =
                call(&format!(r#"{{"id": ID, "result": null, "error": {error}}}"#)).await.unwrap_err();
            assert_eq!((error.kind(), error.reason()), (ErrorKind::ToolError, "no"));
        }
        let numbers =
            call(r#"{"id": ID, "result": {"structuredContent": [25000000000000000001, NaN]}}"#).await;
        assert_eq!(numbers.unwrap().data.unwrap(), json!(["25000000000000000001", "NaN"]));
    }
}

#[tokio::test]
async fn a_harmless_slip_in_a_schema_is_mended() {
    let listed = |name: &str, input: Value, output: Value| json!({"name": name, "inputSchema": input, "outputSchema": output});
    let slips = json!({"type": "object", "description": null, "required": "c", "properties": {
        "a": {"type": "String", "required": true, "description": null, "maxLength": "9"},
        "b": {"type": ["int", null], "required": false, "examples": 1, "maximum": "Infinity", "default": null},
        "c": {"type": "object", "properties": []},
        "required": "bool",
    }});
    let broken = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}});
    let tools = vec![listed("mended", slips, broken.clone()), listed("broken", broken, json!(null))];
    let (server, _web) = mount(tools, |_| None).await;

    let mended = server.registry.get("mended").unwrap().definition().clone();
    let expected = json!({"type": "object", "required": ["c", "a"], "properties": {
        "a": {"type": "string", "maxLength": 9},
        "b": {"type": ["integer", "null"], "default": null},
        "c": {"type": "object", "properties": {}},
        "required": {"type": "boolean"},
    }});
    assert_eq!((mended.schema, mended.traits.output_schema), (expected, None));
    assert!(server.problems().lines().count() == 1 && server.problems().contains("left out tool `broken`"));
}
