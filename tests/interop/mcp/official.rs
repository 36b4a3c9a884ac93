//! The official SDKs and LangChain as the command's clients, and as servers that it mounts.

use std::collections::BTreeSet;

use tokio::process::Command;
use toolcrib::mcp::Mount;
use toolcrib::{Context, Registry, Value, json};

use super::{node, node_script, python};
use crate::mcp::client::{CURRENT, EARLIER};
use crate::mcp::harness::{Folder, command, compiled, json_from, listening};
use crate::support::{HANG_TIMEOUT, soon};

fn typescript() -> Command {
    node_script(include_str!("clients/typescript.mjs"))
}

/// Makes a client list and call the conformance plugin, then add another plugin and call that.
async fn drive(client: impl Fn() -> Command, version: &str) {
    for is_http in [false, true] {
        let folder = Folder::with(&["conformance"]);
        let mut plan = json!({
            "current": version == CURRENT,
            "argv": folder.argv(&["serve"]),
            "token": "sesame",
            "plugin": compiled("text"),
            "destination": folder.path("plugins/text.wasm"),
        });
        let mut _server = None;
        if is_http {
            let mut serve = folder.toolcrib(&["serve", "--http", "127.0.0.1:0"]);
            let (child, url) = listening(serve.env("TOOLCRIB_TOKEN", "sesame")).await;
            _server = Some(child);
            plan["url"] = url.into();
        }
        let expected = json!({
            "version": version,
            "read_only": true,
            "kinds": ["text", "text", "image", "text", "text"],
            "events": [{"type": "done"}],
            "progress": [1],
            "logs": ["careful"],
            "invalid": true,
            "unknown": -32602,
            "words": 3,
        });
        assert_eq!(json_from(client().env("PLAN", plan.to_string())).await, expected, "over HTTP: {is_http}");
    }
}

#[tokio::test]
async fn the_typescript_client_of_the_current_revision_works_on_both_transports() {
    drive(typescript, CURRENT).await;
}

#[tokio::test]
async fn the_typescript_client_of_the_earlier_revision_works_on_both_transports() {
    drive(typescript, EARLIER).await;
}

#[tokio::test]
async fn the_python_client_of_the_current_revision_works_on_both_transports() {
    drive(|| command(&python("mcp", "clients/python.py")), CURRENT).await;
}

#[tokio::test]
async fn the_python_client_of_the_earlier_revision_works_on_both_transports() {
    drive(|| command(&python("mcp", "clients/python.py")), EARLIER).await;
}

#[tokio::test]
async fn a_plugin_is_a_langchain_tool_on_both_transports() {
    let folder = Folder::with(&["text"]);
    let argv = folder.argv(&["serve"]);
    let (_server, url) = listening(&mut folder.toolcrib(&["serve", "--http", "127.0.0.1:0"])).await;
    let connections = [
        json!({"transport": "stdio", "command": argv[0], "args": argv[1..]}),
        json!({"transport": "streamable_http", "url": url}),
    ];
    for connection in connections {
        let mut agent = command(&python("mcp-langchain", "clients/langchain_agent.py"));
        let message =
            json_from(agent.env("CONNECTION", connection.to_string()).env("LANGSMITH_TRACING", "false"))
                .await;
        let counts: Value = serde_json::from_str(message["text"].as_str().unwrap()).unwrap();
        assert_eq!((&message["status"], &counts["words"]), (&json!("success"), &json!(3)));
    }
}

#[tokio::test]
async fn python_servers_of_both_revisions_are_mounted_on_both_transports() {
    for argv in [python("mcp", "servers/current.py"), python("mcp-langchain", "servers/langchain_tool.py")] {
        let (_server, url) = listening(command(&argv).arg("http")).await;
        for mount in [Mount::command(&argv), Mount::url(url)] {
            let registry = Registry::new();
            let mounted = mount.clone().timeout(HANG_TIMEOUT).start("python", &registry).unwrap();
            soon(registry.ready()).await;
            assert_eq!(mounted.problems(), [], "{mount:?}");
            let output =
                registry.call("multiply", json!({"a": "21"}), &Context::new("chat-7")).await.unwrap();
            assert_eq!(output.message.unwrap(), "42", "{mount:?}");
            soon(mounted.stop()).await;
        }
    }
}

#[tokio::test]
async fn server_everything_gives_images_resources_data_and_progress() {
    let registry = Registry::new();
    let mounted = Mount::command(node("server-everything"))
        .timeout(HANG_TIMEOUT)
        .start("everything", &registry)
        .unwrap();
    soon(registry.ready()).await;
    assert_eq!(mounted.problems(), []);

    let (sender, events) = std::sync::mpsc::channel();
    let context = Context::default().with_emitter(move |_, event| Ok(sender.send(event)?));
    let call = async |name, arguments| soon(registry.call(name, arguments, &context)).await.unwrap();
    assert!(call("get-sum", json!({"a": "2", "b": 3})).await.message.unwrap().contains('5'));
    assert!(call("get-tiny-image", json!({})).await.attachments[0].bytes.starts_with(b"\x89PNG"));
    assert!(!call("get-resource-reference", json!({})).await.attachments[0].bytes.is_empty());
    let links = call("get-resource-links", json!({"count": 2})).await.attachments;
    assert!(links.len() == 2 && links.iter().all(|link| link.uri.is_some() && link.bytes.is_empty()));
    let weather = call("get-structured-content", json!({"location": "Chicago"})).await;
    assert!(weather.message.is_none() && weather.data.unwrap()["temperature"].is_number());
    call("trigger-long-running-operation", json!({"duration": 0.03, "steps": 3})).await;
    assert_eq!(events.try_iter().count(), 3);
}

#[tokio::test]
async fn mounted_tools_are_listed_in_every_format_and_can_be_called() {
    let folder = Folder::with(&["text"]);
    let (everything, langchain) =
        (node("server-everything"), python("mcp-langchain", "servers/langchain_tool.py"));
    folder.configure(&format!("[limits]\ntimeout = \"3m\"\n[mcp.everything]\ncommand = {everything:?}\n[mcp.langchain]\ncommand = {langchain:?}\nprefix = \"lc_\"\n\
         tools.multiply.traits.routing_hint = \"For products.\""));
    let listed = json_from(&mut folder.toolcrib(&["list", "--format", "json"])).await;
    let names: BTreeSet<_> =
        listed.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert!(["word_count", "get-sum", "lc_multiply"].iter().all(|name| names.contains(name)), "{names:?}");

    let formats = [
        ("openai", "", "/function/name"),
        ("openai-responses", "", "/name"),
        ("anthropic", "", "/name"),
        ("gemini", "/0/functionDeclarations", "/name"),
        ("gemini-live", "/0/functionDeclarations", "/name"),
    ];
    for (format, list, name) in formats {
        let tools = json_from(&mut folder.toolcrib(&["list", "--format", format])).await;
        let declared =
            tools.pointer(list).and_then(Value::as_array).unwrap_or_else(|| panic!("{format}: {tools}"));
        let declared: BTreeSet<_> =
            declared.iter().map(|tool| tool.pointer(name).unwrap().as_str().unwrap()).collect();
        assert_eq!(declared, names, "{format}");
    }
    let printed = async |format| {
        let output = soon(folder.toolcrib(&["list", "--format", format]).output()).await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let table = printed("table").await;
    assert!(table.contains("lc_multiply") && table.contains("not sandboxed"), "{table}");
    assert!(printed("prompt").await.contains("lc_multiply"));

    let called =
        json_from(&mut folder.toolcrib(&["call", "lc_multiply", r#"{"a": 6, "b": "7"}"#, "--json"])).await;
    assert_eq!(called["message"], "42");
}
