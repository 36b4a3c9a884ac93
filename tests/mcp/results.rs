//! How definitions, results and events appear in MCP.

use toolcrib::{Attachment, Context, Definition, Error, Level, Output, Registry, Value, View, json};

use super::client::{EARLIER, Http, call, names, request, with_meta};
use super::harness::{Running, basic_registry, definition, native};

/// An output with a message, data, a status, an instruction, an audio URL and each kind of attachment.
pub fn rich() -> Output {
    Output::text("made")
        .with_data(json!({"n": 1}))
        .with_status("queued")
        .with_instruction("Be brief.")
        .with_audio_url("https://example.com/a.mp3")
        .with_attachment(Attachment::new("image/png", [0, 1, 255]).with_name("dot.png"))
        .with_attachment(Attachment::new("audio/wav", [2]))
        .with_attachment(Attachment::new("text/csv", "a,b").with_uri("file:///t.csv"))
        .with_attachment(
            Attachment::new("application/pdf", [255]).with_name("a b.pdf").with_uri("file:///a.pdf"),
        )
        .with_attachment(Attachment::new("text/html", []).with_name("page").with_uri("https://example.com/"))
}

async fn serving(outcome: Result<Output, Error>) -> Running {
    Running::serving(&Registry::from_tools([native(definition("it"), move |_, _| outcome.clone())]).unwrap())
        .await
}

fn kinds(result: &Value) -> Vec<&str> {
    result["content"].as_array().unwrap().iter().map(|block| block["type"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn every_part_of_an_output_appears_in_the_result() {
    let server = serving(Ok(rich().with_client_event(json!({"type": "done"})))).await;
    let result = &Http::new(&server.url).ask(call(1, "it", json!({}))).await["result"];
    let named = |name: &str| json!({"toolcrib/attachment": {"name": name}});
    let content = json!([
        {"type": "text", "text": "made"},
        {"type": "text", "text": r#"{"n":1}"#},
        {"type": "image", "mimeType": "image/png", "data": "AAH/", "_meta": named("dot.png")},
        {"type": "audio", "mimeType": "audio/wav", "data": "Ag=="},
        {"type": "resource", "resource": {"uri": "file:///t.csv", "mimeType": "text/csv", "text": "a,b"}},
        {"type": "resource", "resource": {"uri": "file:///a.pdf", "mimeType": "application/pdf", "blob": "/w=="}, "_meta": named("a b.pdf")},
        {"type": "resource_link", "uri": "https://example.com/", "name": "page", "mimeType": "text/html", "_meta": named("page")},
        {"type": "text", "text": "Status: queued", "_meta": {"toolcrib/repeats": "toolcrib/status"}},
        {"type": "text", "text": "Instruction: Be brief.", "_meta": {"toolcrib/repeats": "toolcrib/instruction"}},
    ]);
    let meta = json!({
        "toolcrib/status": "queued",
        "toolcrib/instruction": "Be brief.",
        "toolcrib/audio_url": "https://example.com/a.mp3",
        "toolcrib/events": [{"type": "done"}],
    });
    let structured = json!({"n": 1, "toolcrib/message": "made", "toolcrib/status": "queued", "toolcrib/instruction": "Be brief."});
    let expected = json!({"resultType": "complete", "content": content, "structuredContent": structured, "isError": false, "_meta": meta});
    assert_eq!(*result, expected);
}

#[tokio::test]
async fn an_old_revision_gets_only_the_kinds_of_content_that_it_has() {
    let server = serving(Ok(rich())).await;
    let result =
        &Http::session(&server.url, "2024-11-05").await.ask(call(1, "it", json!({}))).await["result"];
    assert_eq!(kinds(result)[2..7], ["image", "resource", "resource", "resource", "text"]);
    assert_eq!(result["content"][3]["resource"]["uri"], "attachment:///2");
    assert_eq!(result.get("resultType"), None);
}

#[tokio::test]
async fn data_that_is_not_an_object_is_structured_only_where_the_revision_allows() {
    let list = definition("it").with_traits(json!({"output_schema": {"type": "array"}})).unwrap();
    let server =
        Running::serving(&Registry::from_tools([native(list, |_, _| Ok(json!([1]).into()))]).unwrap()).await;

    let current = Http::new(&server.url);
    assert_eq!(current.list().await["result"]["tools"][0]["outputSchema"], json!({"type": "array"}));
    assert_eq!(current.ask(call(1, "it", json!({}))).await["result"]["structuredContent"], json!([1]));

    let earlier = Http::session(&server.url, EARLIER).await;
    assert_eq!(earlier.list().await["result"]["tools"][0].get("outputSchema"), None);
    let result = &earlier.ask(call(1, "it", json!({}))).await["result"];
    assert_eq!(
        (result.get("structuredContent"), &result["content"]),
        (None, &json!([{"type": "text", "text": "[1]"}]))
    );
}

#[tokio::test]
async fn a_failure_is_a_result_with_its_kind_and_data() {
    let server =
        serving(Err(Error::from_output(Output::text("no stock").with_data(json!({"code": 7}))))).await;
    let result = &Http::new(&server.url).ask(call(1, "it", json!({}))).await["result"];
    assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
    assert_eq!(result["content"][0]["text"], "it: no stock");
    assert_eq!(
        result["_meta"],
        json!({"toolcrib/error": {"kind": "tool-error"}, "toolcrib/data": {"code": 7}})
    );
}

#[tokio::test]
async fn an_empty_output_still_has_content() {
    let server = serving(Ok(Output::default())).await;
    let answer = Http::new(&server.url).ask(call(1, "it", json!({}))).await;
    assert_eq!(answer["result"]["content"][0]["text"], "Status: success");
}

#[tokio::test]
async fn a_tool_that_is_not_offered_is_a_protocol_error_and_bad_arguments_are_a_result() {
    let registry = basic_registry();
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    registry
        .register(native(Definition::new("count", "", schema), |arguments, _| Ok(arguments.into())))
        .unwrap();
    let server = Running::serving(&registry.view(View::new().only(["count"]))).await;
    let client = Http::new(&server.url);

    for (name, kind) in [("cuont", "unknown-tool"), ("echo", "not-allowed")] {
        let error = &client.ask(call(1, name, json!({}))).await["error"];
        assert_eq!((&error["code"], &error["data"]["kind"]), (&json!(-32602), &json!(kind)));
    }
    assert_eq!(
        client.ask(call(1, "count", json!({"n": "3"}))).await["result"]["structuredContent"],
        json!({"n": 3})
    );
    for arguments in [json!({"n": "three"}), Value::Null] {
        let answer = client.ask(call(1, "count", arguments)).await;
        assert_eq!(answer["result"]["_meta"]["toolcrib/error"]["kind"], "invalid-arguments", "{answer}");
    }
}

#[tokio::test]
async fn a_listing_has_annotations_and_traits_and_no_hidden_argument() {
    let schema = |properties| json!({"type": "object", "properties": properties});
    let traits = json!({
        "read_only": true, "deprecated": true, "title": "Look up", "open_world": false,
        "model_schema": schema(json!({"q": {"type": "string"}})),
    });
    let full = schema(json!({"q": {"type": "string"}, "user": {"type": "string"}}));
    let look_up = Definition::new("look_up", "Looks.", full).with_traits(traits).unwrap();
    let registry = Registry::from_tools([native(look_up, |_, _| Ok("".into()))]).unwrap();
    let server = Running::serving(&registry).await;
    let expected = json!({
        "name": "look_up",
        "title": "Look up",
        "description": "Deprecated. Looks.",
        "inputSchema": schema(json!({"q": {"type": "string"}})),
        "annotations": {"readOnlyHint": true, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false},
        "_meta": {
            "toolcrib/sandboxed": false,
            "toolcrib/traits": {"read_only": true, "deprecated": true, "title": "Look up", "open_world": false},
        },
    });
    assert_eq!(Http::new(&server.url).list().await["result"]["tools"], json!([expected]));
}

#[tokio::test]
async fn paging_keeps_its_position_when_an_earlier_tool_is_removed() {
    let tool = |number| native(definition(&format!("t{number}")), |_, _| Ok("".into()));
    let registry = Registry::from_tools((0..502).map(tool)).unwrap();
    let server = Running::serving(&registry).await;
    let client = Http::new(&server.url);

    let first = client.list().await;
    assert_eq!(names(&first).len(), 500);
    registry.unregister("t0");
    let second = client.ask(request(2, "tools/list", json!({"cursor": first["result"]["nextCursor"]}))).await;
    assert_eq!((names(&second), second["result"].get("nextCursor")), (vec!["t500", "t501"], None));
    assert_eq!(
        client.ask(request(3, "tools/list", json!({"cursor": "made up"}))).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn a_page_of_large_tools_ends_at_its_size_limit() {
    let tool = |number: u32| {
        let wordy = Definition::new(format!("t{number}"), "x".repeat(64 << 10), json!({"type": "object"}));
        native(wordy, |_, _| Ok("".into()))
    };
    let server = Running::serving(&Registry::from_tools((0..33).map(tool)).unwrap()).await;
    let client = Http::new(&server.url);

    let first = client.list().await;
    assert_eq!(names(&first).len(), 32);
    let second = client.ask(request(2, "tools/list", json!({"cursor": first["result"]["nextCursor"]}))).await;
    assert_eq!(names(&second), ["t32"]);
}

#[tokio::test]
async fn progress_and_logs_come_in_order_before_the_result_to_a_client_that_asks() {
    let report = |_, context: &Context| {
        context.log(Level::Debug, "detail");
        [1.0, 1.0, f64::NAN, 2.0].into_iter().for_each(|done| context.progress(done, Some(2.0), None));
        context.log(Level::Warn, "careful");
        Ok("done".into())
    };
    let server = Running::serving(&Registry::from_tools([native(definition("it"), report)]).unwrap()).await;
    let notifications = async |client: &Http, meta: Value| {
        let mut messages = client.open(with_meta(call(1, "it", json!({})), meta)).await.all().await;
        assert_eq!(messages.pop().unwrap()["result"]["content"][0]["text"], "done");
        let payload =
            |message: &Value| message["params"].get("progress").unwrap_or(&message["params"]["data"]).clone();
        messages.iter().map(payload).collect::<Value>()
    };

    let current = Http::new(&server.url);
    assert_eq!(notifications(&current, json!({})).await, json!([]));
    let asking = json!({"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"});
    assert_eq!(notifications(&current, asking).await, json!([1.0, 2.0, "careful"]));

    let (verbose, usual) =
        (Http::session(&server.url, EARLIER).await, Http::session(&server.url, EARLIER).await);
    verbose.ask(request(2, "logging/setLevel", json!({"level": "debug"}))).await;
    assert_eq!(notifications(&verbose, json!({})).await, json!(["detail", "careful"]));
    assert_eq!(notifications(&usual, json!({})).await, json!(["careful"]));
}

#[tokio::test]
async fn notifications_that_overflow_the_queue_are_dropped_and_a_long_one_is_truncated() {
    // The tool never yields, so nothing is sent before it ends.
    let flood = |_, context: &Context| {
        context.log(Level::Warn, "x".repeat((16 << 10) + 1));
        (2..=1025).for_each(|number: u32| context.log(Level::Warn, number.to_string()));
        Ok("done".into())
    };
    let server = Running::serving(&Registry::from_tools([native(definition("it"), flood)]).unwrap()).await;
    let client = Http::session(&server.url, EARLIER).await;
    let mut messages = client.open(call(1, "it", json!({}))).await.all().await;
    assert_eq!(messages.pop().unwrap()["result"]["content"][0]["text"], "done");
    assert_eq!(messages.len(), 1024);
    assert_eq!(messages[0]["params"]["data"], format!("{}…", "x".repeat(16 << 10)));
    assert_eq!(messages[1023]["params"]["data"], "1024");
}

#[tokio::test]
async fn client_events_beyond_the_limit_are_counted_and_dropped() {
    let flood = |_, context: &Context| {
        (0..6).for_each(|_| context.emit(json!({"text": "x".repeat(1_000_000)})));
        Ok("done".into())
    };
    let server = Running::serving(&Registry::from_tools([native(definition("it"), flood)]).unwrap()).await;
    let meta = &Http::new(&server.url).ask(call(1, "it", json!({}))).await["result"]["_meta"];
    assert_eq!(
        (meta["toolcrib/events"].as_array().unwrap().len(), &meta["toolcrib/events_dropped"]),
        (4, &json!(2))
    );
}

#[tokio::test]
async fn turn_and_metadata_travel_in_meta_and_a_wrong_one_is_named() {
    let server = Running::serving(&basic_registry()).await;
    let client = Http::new(&server.url);
    let whoami = async |meta| client.ask(with_meta(call(1, "whoami", json!({})), meta)).await;
    let answer = whoami(json!({"toolcrib/turn": 3, "toolcrib/metadata": {"phase": "plan"}})).await;
    assert_eq!(
        answer["result"]["structuredContent"],
        json!({"session": null, "turn": 3, "metadata": {"phase": "plan"}})
    );
    for key in ["toolcrib/turn", "toolcrib/metadata", "toolcrib/session"] {
        let error = &whoami(json!({key: -1})).await["error"];
        assert!(error["code"] == -32602 && error["message"].as_str().unwrap().contains(key), "{error}");
    }
}

#[tokio::test]
async fn with_search_a_client_reaches_a_tool_that_it_never_saw_listed() {
    let registry = basic_registry();
    let server = Running::serving(&registry.with_search()).await;
    let client = Http::new(&server.url);
    assert_eq!(names(&client.list().await), ["find_tools", "call_tool"]);

    registry.register(native(definition("forecast"), |_, _| Ok("rain".into()))).unwrap();
    let found = client.ask(call(1, "find_tools", json!({"query": "forecast"}))).await;
    assert_eq!(found["result"]["structuredContent"]["tools"][0]["name"], "forecast");
    let relay = async |name| client.ask(call(2, "call_tool", json!({"name": name}))).await["result"].take();
    assert_eq!(relay("forecast").await["content"][0]["text"], "rain");
    assert_eq!(relay("forcast").await["_meta"]["toolcrib/error"]["kind"], "unknown-tool");
}
