//! A plugin that speaks as one built from an MCP server does, and a program that uses `Need::section`.
//! Both must keep working in every later release. The plugin returns its arguments as its answer.

use toolcrib::{Context, Need, PluginSettings, Registry, json};

use crate::support::sandbox;

#[tokio::test]
async fn a_plugin_built_from_a_server_still_loads_and_answers() -> Result<(), Box<dyn std::error::Error>> {
    let plugin = sandbox().load("acme", &include_bytes!("server.wasm")[..], &PluginSettings::new()).await?;
    assert_eq!(
        Need::section(plugin.id(), &plugin.unmet_needs()),
        "[plugins.acme]\nenv = { TEAM = \"VALUE\" }"
    );
    let traits = &plugin.tools()[0].definition().traits;
    assert!(traits.read_only && traits.output_schema.is_some());

    let (registry, context) = (Registry::new(), Context::default());
    registry.add_provider(plugin)?;
    assert!(registry.prompt().contains("Call find first."));
    let result = json!({"content": [{"type": "text", "text": "found"}], "structuredContent": {"n": 1}});
    let output = registry.call("find", json!({"toolcrib/server": {"result": result}}), &context).await?;
    assert_eq!((output.message.as_deref(), output.data), (Some("found"), Some(json!({"n": 1}))));

    let failure =
        json!({"toolcrib/server": {"error": {"code": 1, "message": "no"}, "refused": ["a socket"]}});
    let error = registry.call("find", failure, &context).await.unwrap_err();
    assert!(error.reason().starts_with("no") && error.reason().contains("a socket"));
    Ok(())
}
