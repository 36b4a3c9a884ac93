//! Output schemas and structured results, between real servers and the strictest official client.

use toolcrib::mcp::Mount;
use toolcrib::{Context, Output, Registry, ToolCall, Value, json};

use super::{node_script, python};
use crate::formats::Dialect;
use crate::mcp::harness::{Running, definition, json_from, native};
use crate::mcp::mount::Fixture;
use crate::mcp::scripted::{answer, mount, text};

async fn call_each(registry: &Registry) -> Value {
    let server = Running::serving(registry).await;
    json_from(node_script(include_str!("clients/call_each.mjs")).env("SERVER", &server.url)).await
}

#[tokio::test]
async fn the_earlier_typescript_client_accepts_whatever_the_host_has_accepted() {
    let pair = |first: &str| json!({"type": "array", "prefixItems": [{"type": first}], "items": false});
    let cases = [
        (
            json!({"type": "array", "items": [{"type": "string"}, {"type": "integer"}], "additionalItems": false}),
            json!(["a", 1]),
        ),
        (json!({"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}), json!(["a", 1])),
        (json!({"oneOf": [pair("string"), pair("integer")]}), json!([1])),
        (json!({"type": "string", "format": "date-time"}), json!("2026-01-02T03:04:05")),
        (json!({"pattern": "(?i)^abc$"}), json!("ABC")),
        (json!({"pattern": r"^[\w-.]+\-{$"}), json!("a.b-{")),
        (json!({"not": {"pattern": "(?i)^abc$"}}), json!("d")),
        (json!({"patternProperties": {"(?i)^a$": {}}, "additionalProperties": false}), json!({"A": 1})),
        (json!({"multipleOf": 0.01}), json!(0.07)),
        (json!({"contains": {"const": 1}, "minContains": 0}), json!([])),
        (json!({"nullable": true, "anyOf": [{"enum": []}, {}]}), json!(1)),
    ];
    let (registry, mut expected) = (Registry::new(), json!({}));
    for (index, (schema, value)) in cases.into_iter().enumerate() {
        let (name, data) = (format!("t{index}"), json!({"v": value}));
        expected[&name] = data.clone();
        let traits = json!({"output_schema": {"type": "object", "properties": {"v": schema}}});
        let tool = native(definition(&name).with_traits(traits).unwrap(), move |_, _| {
            Ok(Output::from(data.clone()))
        });
        registry.register(tool).unwrap();
    }
    assert_eq!(call_each(&registry).await, expected);
}

#[tokio::test]
async fn it_gets_the_text_of_a_result_that_strays_from_its_schema() {
    let typed = json!({"name": "it", "outputSchema": {"type": "object", "required": ["id"]}});
    let strayed = json!({"content": [text("Created.")], "structuredContent": {}});
    let (server, _web) = mount(vec![typed], move |sent| {
        (sent["method"] == "tools/call").then(|| answer(sent, strayed.clone()))
    })
    .await;
    assert_eq!(call_each(&server.registry).await, json!({"it": "Created."}));
}

#[tokio::test]
async fn a_python_servers_results_reach_a_model_once_and_pass_that_client() {
    let server = Fixture::new(Mount::command(python("mcp", "servers/typed.py"))).await;
    for name in ["word", "words", "moment"] {
        let result = server.registry.dispatch(ToolCall::new("1", name, ""), &Context::default()).await;
        let seen = Dialect::Chat.format().results(&server.registry, &[result]).to_string();
        assert_eq!(seen.matches("fjord").count(), 1, "{seen}");
    }
    assert_eq!(
        call_each(&server.registry).await["moment"],
        json!({"result": ["fjord", "2026-01-02T03:04:05"]})
    );
}
