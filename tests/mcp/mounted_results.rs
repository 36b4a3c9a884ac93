//! A mounted server's results, as a model reads them and as they are served again.

use std::time::Duration;

use toolcrib::{Context, Overrides, Registry, ToolCall, Value, json};

use super::client::{EARLIER, Http, call};
use super::harness::Running;
use super::mount::Fixture;
use super::scripted::{HALF, answer, handler, methods, mount, text, tool};
use crate::formats::Dialect;
use crate::support::web::Web;

async fn for_model(registry: &Registry, dialect: Dialect, result: &Value) -> String {
    let result = registry.dispatch(ToolCall::new("1", "it", result.clone()), &Context::default()).await;
    dialect.format().results(registry, &[result]).to_string()
}

#[tokio::test]
async fn content_that_a_server_repeats_reaches_the_model_once() {
    let (server, _web) = mount(vec![tool("it")], |_| None).await;
    let served = Running::serving(&server.registry).await;
    for (content, structured) in [
        (json!([text("fjord")]), json!({"result": "fjord"})),
        (json!([text("fjord")]), json!({"content": "fjord"})),
        (json!([text("fjord")]), json!({"content": [text("fjord")]})),
        (json!([text("fjord")]), json!({"body": "fjord", "lines": 1})),
        (json!([text("fjord"), text("a\nb")]), json!({"result": ["fjord", "a\nb"]})),
        (json!([text("{\n \"n\": \"fjord\"\n}"), text("7")]), json!({"result": [{"n": "fjord"}, 7]})),
        (json!([text(r#"{"n": "fjord"}"#)]), json!({"n": "fjord"})),
    ] {
        let result = json!({"content": content, "structuredContent": structured});
        for dialect in Dialect::PROVIDERS {
            let seen = for_model(&server.registry, dialect, &result).await;
            assert_eq!(seen.matches("fjord").count(), 1, "{seen}");
        }
        assert_eq!(server.call("it", result.clone()).await.unwrap().data, Some(structured.clone()));
        let again = &Http::new(&served.url).ask(call(1, "it", result)).await["result"];
        assert_eq!((&again["content"], &again["structuredContent"]), (&content, &structured));
    }
    let only_data = json!({"content": [], "structuredContent": {"name": "", "n": 1}});
    let again = &Http::new(&served.url).ask(call(1, "it", only_data)).await["result"];
    assert_eq!(again["content"], json!([text(r#"{"name":"","n":1}"#)]));
    let different = json!({"content": [text("fjord")], "structuredContent": {"result": "fjords"}});
    assert_eq!(for_model(&server.registry, Dialect::Chat, &different).await.matches("fjord").count(), 2);
    let again = &Http::new(&served.url).ask(call(1, "it", different)).await["result"];
    assert_eq!(again["content"], json!([text("fjord"), text(r#"{"result":"fjords"}"#)]));
}

#[tokio::test]
async fn blocks_keep_their_order_and_valid_annotations() {
    let (server, _web) = mount(vec![tool("it")], |_| None).await;
    let served = Running::serving(&server.registry).await;
    let image =
        json!({"type": "image", "data": "AAH/", "mimeType": "image/png", "annotations": {"priority": 0.8}});
    let annotated = |annotations| json!({"type": "text", "text": "after", "annotations": annotations});
    let sent = json!([text("before"), image, annotated(json!({"audience": ["user"], "priority": 5}))]);
    for is_error in [false, true] {
        let again =
            Http::new(&served.url).ask(call(1, "it", json!({"content": sent, "isError": is_error}))).await;
        assert_eq!(
            again["result"]["content"],
            json!([text("before"), image, annotated(json!({"audience": ["user"]}))])
        );
        assert_eq!(again["result"]["isError"], is_error);
    }
}

#[tokio::test]
async fn a_bare_value_is_data_and_a_bad_block_spoils_no_other() {
    let (server, _web) = mount(vec![tool("it")], |_| None).await;
    for result in [json!({"temp": 21}), json!({"toolResult": {"temp": 21}})] {
        assert_eq!(server.call("it", result).await.unwrap().data, Some(json!({"temp": 21})));
    }
    let image = |data| json!({"type": "image", "data": data, "mimeType": "image/png"});
    let result = json!({"content": [text("kept"), image("?"), image("data:image/png;base64,AAH/")]});
    let served = Running::serving(&server.registry).await;
    let note = text("[content left out: the server's result has content that is not Base64]");
    let again = Http::new(&served.url).ask(call(1, "it", result)).await;
    assert_eq!(again["result"]["content"], json!([text("kept"), note, image("AAH/")]));
}

#[tokio::test]
async fn null_data_is_kept() {
    let (server, _web) = mount(vec![tool("it")], |_| None).await;
    let result = json!({"content": [text("none")], "structuredContent": null});
    assert_eq!(server.call("it", result.clone()).await.unwrap().data, Some(Value::Null));
    let served = Running::serving(&server.registry).await;
    let again = Http::new(&served.url).ask(call(1, "it", result)).await;
    assert_eq!(again["result"].get("structuredContent"), Some(&Value::Null));
}

#[tokio::test]
async fn a_success_that_strays_from_its_output_schema_loses_nothing() {
    let mut typed = tool("it");
    typed["outputSchema"] = json!({"type": "object", "required": ["id"], "properties": {"id": {"type": "integer", "nullable": true}}});
    let (server, _web) = mount(vec![typed], |_| None).await;
    let served = Running::serving(&server.registry).await;
    let client = Http::session(&served.url, EARLIER).await;
    for data in [Some(json!({"id": "seven"})), None] {
        let mut result = json!({"content": [text("Created.")]});
        data.iter().for_each(|data| result["structuredContent"] = data.clone());
        let output = server.call("it", result.clone()).await.unwrap();
        assert_eq!((output.message.as_deref(), &output.data), (Some("Created."), &data));

        let again = &client.ask(call(1, "it", result)).await["result"];
        assert_eq!((&again["content"][0], again.get("structuredContent")), (&text("Created."), None));
        assert!(
            again["isError"] == true
                && again["content"].to_string().contains("succeeded, so do not repeat it")
        );
    }
    let nullable = client.ask(call(1, "it", json!({"structuredContent": {"id": null}}))).await;
    assert_eq!(nullable["result"]["isError"], false);
}

#[tokio::test]
async fn half_of_a_surrogate_pair_loses_nothing() {
    let mut cut = tool("it");
    cut["description"] = format!("Cut {HALF}").into();
    let (server, _web) = mount(vec![cut], |_| None).await;
    assert_eq!(server.registry.get("it").unwrap().definition().description, "Cut \u{fffd}");
    let output =
        server.call("it", json!({"content": [text(HALF)], "structuredContent": {HALF: 1}})).await.unwrap();
    assert_eq!((output.message.unwrap(), output.data.unwrap()), ("\u{fffd}".into(), json!({"\u{fffd}": 1})));
}

#[tokio::test]
async fn a_read_is_cached_only_if_the_operator_says_so() {
    let mut hinted = tool("it");
    hinted["annotations"] = json!({"readOnlyHint": true, "idempotentHint": true});
    let web = Web::start(handler(vec![hinted], |sent| {
        (sent["method"] == "tools/call").then(|| answer(sent, json!({"content": [text("noon")]})))
    }))
    .await;
    for (overrides, sent) in [(Overrides::new(), 2), (Overrides::new().set_trait("it", "no_cache", false), 1)]
    {
        let server = Fixture::new(toolcrib::mcp::Mount::url(web.url("/")).overrides(overrides)).await;
        server.registry.cache_results(1 << 20, Duration::from_secs(3600));
        for _ in 0..2 {
            server.registry.call("it", json!({}), &Context::new("chat")).await.unwrap();
        }
        assert_eq!(methods(&web).iter().filter(|method| *method == "tools/call").count(), sent);
    }
}
