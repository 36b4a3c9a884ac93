//! What a model is offered when it reaches tools from scripts.

use toolcrib::formats::{Anthropic, Format};
use toolcrib::{Context, View, json};

use super::{ALL, Host, count, run};
use crate::mcp::harness::{definition, native};

#[tokio::test]
async fn a_thousand_tools_cost_a_few_hundred_tokens() {
    let host = Host::new(&format!("[results]\nmax = '32KiB'\n{ALL}")).await;
    let tools = (0..1000).map(|number| {
        let mut tool = definition(&format!("tool_{number}"));
        tool.traits.is_core = number == 7;
        tool.traits.output_schema = Some(json!({"type": "object"}));
        native(tool, |arguments, _| Ok(arguments.into()))
    });
    host.registry.register_all(tools).unwrap();
    let (scripts, context) = (host.registry.with_scripts(), Context::default());
    let mut names = scripts.names();
    names.sort();
    assert_eq!(names, ["find_tools", "read_result", "steps", "tool_7"]);
    assert!(Format::tools(&Anthropic::default(), &scripts).tools.to_string().len() < 2000);

    let found =
        scripts.call("find_tools", json!({"query": "tool_500"}), &context).await.unwrap().data.unwrap();
    assert_eq!(found["tools"][0]["returns"], json!({"type": "object"}));
    assert_eq!(
        run(&scripts, json!([count("a")]), &context).await.unwrap().data.unwrap()[0]["data"]["words"],
        1
    );
}

#[tokio::test]
async fn call_tool_is_listed_only_while_a_script_cannot_reach_some_tool() {
    let host = Host::new(ALL).await;
    let scripts = host.registry.with_scripts();
    let mut changes = scripts.subscribe();
    assert_eq!(scripts.names(), ["steps", "find_tools"]);
    assert_eq!(scripts.view(View::new().only(["echo"])).names(), ["find_tools", "call_tool"]);

    host.edit(&format!("[approval]\ntools = ['echo']\n{ALL}")).await;
    assert_eq!(changes.next().await.added, ["call_tool"]);
    host.edit("[plugins.nesting]\ncalls = ['plugin:text']").await;
    assert_eq!(scripts.names(), ["steps", "find_tools", "call_tool"]);
    assert_eq!(scripts.view(View::new().only(["steps", "word_count"])).names(), ["steps", "find_tools"]);
}
