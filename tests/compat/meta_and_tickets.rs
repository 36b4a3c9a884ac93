//! The keys of MCP's `_meta`, and an open question for approval, which a later release must take over in a rollout.
//! `approval-state.db` has the question that Ada's `put` left, with a timeout of a century.

use toolcrib::{Attachment, Context, Definition, Output, Registry, json};

use crate::mcp::client::{Http, call, with_meta};
use crate::mcp::harness::{Folder, Running, listening, native};
use crate::support::repository;

#[tokio::test]
async fn a_call_and_its_result_keep_their_meta_keys() {
    let traits = json!({"skip_context_chunk": true, "persist_context": true});
    let definition =
        Definition::new("rich", "Has every part.", json!({"type": "object"})).with_traits(traits).unwrap();
    let run = |_, context: &Context| {
        let seen =
            json!({"session": context.session(), "turn": context.turn(), "metadata": context.metadata()});
        let output = Output::text("m").with_data(seen).with_status("queued").with_instruction("i");
        let attachment = Attachment::new("image/png", [1]).with_name("a.png");
        Ok(output
            .with_client_event(json!({"e": 1}))
            .with_audio_url("https://a.test/")
            .with_attachment(attachment))
    };
    let registry = Registry::new();
    registry.register(native(definition, run)).unwrap();
    let server = Running::serving(&registry).await;
    let client = Http::new(&server.url);

    let listed = &client.list().await["result"]["tools"][0]["_meta"];
    assert_eq!(listed["toolcrib/traits"]["persist_context"], true, "{listed}");
    assert_eq!(listed["toolcrib/sandboxed"], false);

    let meta = json!({"toolcrib/session": "3f9c1e7ab2d84c65a0e1f7b39d52c846", "toolcrib/turn": 3, "toolcrib/metadata": {"a": 1}});
    let result = &client.ask(with_meta(call(1, "rich", json!({})), meta)).await["result"];
    for (pointer, value) in [
        ("/structuredContent/turn", json!(3)),
        ("/structuredContent/metadata/a", json!(1)),
        ("/structuredContent/toolcrib~1message", json!("m")),
        ("/structuredContent/toolcrib~1status", json!("queued")),
        ("/structuredContent/toolcrib~1instruction", json!("i")),
        ("/_meta/toolcrib~1status", json!("queued")),
        ("/_meta/toolcrib~1instruction", json!("i")),
        ("/_meta/toolcrib~1events", json!([{"e": 1}])),
        ("/_meta/toolcrib~1audio_url", json!("https://a.test/")),
        ("/_meta/toolcrib~1skip_context_chunk", json!(true)),
        ("/_meta/toolcrib~1persist_context", json!(true)),
    ] {
        assert_eq!(result.pointer(pointer), Some(&value), "{pointer} in {result}");
    }
    assert!(result["structuredContent"]["session"].is_string(), "{result}");
    let is_named = |block: &toolcrib::Value| block["_meta"]["toolcrib/attachment"]["name"] == "a.png";
    assert!(result["content"].as_array().unwrap().iter().any(is_named), "{result}");
}

#[tokio::test]
async fn an_open_question_can_be_answered_once() {
    let folder = Folder::with(&[]);
    std::fs::create_dir(folder.path("data")).unwrap();
    for (from, to) in [("toolset.wasm", "plugins/conformance.wasm"), ("approval-state.db", "data/state.db")] {
        std::fs::copy(repository().join("tests/compat").join(from), folder.path(to)).unwrap();
    }
    folder.configure(
        "users.ada.token = 'a'\nroles.all = { everyone = true, tools = ['*'] }\napproval.tools = ['put']",
    );
    let (_server, url) = listening(&mut folder.toolcrib(&["serve", "--http", "0"])).await;
    let meta = json!({
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
        "toolcrib/session": "chat",
        "toolcrib/metadata": {"a": 1},
    });
    let mut answer = with_meta(call(1, "put", json!({"scope": "session", "key": "k", "value": "v"})), meta);
    answer["params"]["requestState"] = "approval-4952493526763-f58b1c277550a007ae26d301fca62231".into();
    answer["params"]["inputResponses"] = json!({"approval": {"action": "accept", "content": {}}});

    let client = Http::new(&url).with_token("a");
    assert_eq!(client.list().await["result"]["tools"][0]["_meta"]["toolcrib/provider"], "conformance");
    let ran = client.ask(answer.clone()).await;
    let usage = &ran["result"]["_meta"]["toolcrib/usage"];
    assert!(ran["result"]["isError"] != true && usage["fuel"].is_u64() && usage["memory"].is_u64(), "{ran}");
    assert_eq!(client.ask(answer).await["error"]["code"], -32602);

    let invalid = client.ask(call(2, "get", json!({}))).await;
    assert_eq!(invalid["result"]["_meta"]["toolcrib/error"]["kind"], "invalid-arguments", "{invalid}");
}
