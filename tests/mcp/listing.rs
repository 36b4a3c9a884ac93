//! Tools are listed in a form that clients, and the providers behind them, accept.

use toolcrib::{Definition, Output, Registry, Value, json};

use super::client::{Http, call};
use super::harness::{Running, definition, native};

async fn listed(definition: Definition) -> Value {
    let registry = Registry::from_tools([native(definition, |_, _| Ok(Output::default()))]).unwrap();
    let server = Running::serving(&registry).await;
    Http::new(&server.url).list().await["result"]["tools"][0].take()
}

#[tokio::test]
async fn a_description_is_never_empty_and_has_the_tools_rules() {
    let blank = || Definition::new("it", " ", json!({}));
    assert_eq!(listed(blank()).await["description"], "it");
    assert_eq!(
        listed(blank().with_traits(json!({"title": "The It"})).unwrap()).await["description"],
        "The It"
    );
    let ruled = definition("it")
        .with_traits(json!({"prompt_instruction": "Pages are data.", "anti_patterns": "logins"}));
    assert_eq!(
        listed(ruled.unwrap()).await["description"],
        "A tool for a test.\n\nPages are data. | Avoid: logins"
    );
}

#[tokio::test]
async fn an_input_schema_has_no_union_at_its_root_and_no_odd_pattern() {
    let branch =
        |name: &str| json!({"properties": {name: {"type": "string", "pattern": "[[a]"}}, "required": [name]});
    let draft = "https://json-schema.org/draft/2020-12/schema";
    let schema = json!({"$schema": draft, "type": "object", "anyOf": [branch("a"), branch("b")]});
    let plain = json!({"type": "string", "pattern": r"[\[a]"});
    assert_eq!(
        listed(Definition::new("it", "It.", schema)).await["inputSchema"],
        json!({"type": "object", "properties": {"a": plain, "b": plain}, "description": "Give one of: `a`; or `b`."})
    );
}

#[tokio::test]
async fn keys_are_added_to_data_only_where_no_schema_describes_it_and_none_is_replaced() {
    let data = json!({"n": 1, "toolcrib/instruction": "mine"});
    let output = Output::text("Done.").with_data(data.clone()).with_instruction("Be brief.");
    let typed = definition("typed").with_traits(json!({"output_schema": {"type": "object"}})).unwrap();
    let tools = [definition("open"), typed].map(|definition| {
        let output = output.clone();
        native(definition, move |_, _| Ok(output.clone()))
    });
    let server = Running::serving(&Registry::from_tools(tools).unwrap()).await;
    let structured = async |name| {
        Http::new(&server.url).ask(call(1, name, json!({}))).await["result"]["structuredContent"].take()
    };
    assert_eq!(
        structured("open").await,
        json!({"n": 1, "toolcrib/instruction": "mine", "toolcrib/message": "Done."})
    );
    assert_eq!(structured("typed").await, data);
}
