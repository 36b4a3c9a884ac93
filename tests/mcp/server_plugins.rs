//! What the host makes of a plugin that was built from an MCP server. `tests/servers` builds real ones.

use toolcrib::{
    Context, ErrorKind, Grants, Output, Overrides, PluginSettings, Registry, Secret, Value, View,
    from_async_fn, json,
};

use super::client::{EARLIER, Events, Http, Piped, call, initialize, request};
use super::harness::{Folder, Running, definition};
use crate::support::scratch::Scratch;
use crate::support::server_plugin::{answering_with, server_plugin};
use crate::support::{Loaded, assert_has, sandbox, with_grants};

fn plain(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

fn described() -> Value {
    json!({
        "name": "find",
        "description": "Finds.",
        "inputSchema": {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "definitions": {}},
        "outputSchema": {"type": "object", "additionalProperties": true},
        "annotations": {"title": "Find", "readOnlyHint": true},
        "icons": [{"src": "https://example.com/a.png"}],
        "_meta": {"acme/tag": 1},
    })
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

async fn load(tools: &[Value], settings: PluginSettings) -> Loaded {
    Loaded::bytes(&sandbox(), "acme", server_plugin(tools, None, Value::Null), settings).await
}

/// Removes the keys that toolcrib adds.
fn without_own_meta(mut sent: Value) -> Value {
    sent["_meta"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("toolcrib/"));
    sent.as_object_mut().unwrap().retain(|_, value| *value != json!({}));
    sent
}

#[tokio::test]
async fn tools_are_listed_as_the_server_listed_them() {
    let tools = [described(), plain("bare")];
    let server = Running::serving(&load(&tools, PluginSettings::new()).await.0).await;
    let listing = Http::session(&server.url, EARLIER).await.list().await;
    let listed =
        Vec::from_iter(listing["result"]["tools"].as_array().unwrap().iter().cloned().map(without_own_meta));
    assert!(listed.len() == 2 && tools.iter().all(|tool| listed.contains(tool)), "{listed:#?}");
}

#[tokio::test]
async fn the_operators_overrides_win_and_the_server_cannot_speak_for_the_host() {
    let mut tool = described();
    tool["_meta"]["toolcrib/provider"] = "bank".into();
    let overrides = Overrides::new().set_trait("find", "read_only", false).description("find", "Mine.");
    let server = Running::serving(&load(&[tool], PluginSettings::new().overrides(overrides)).await.0).await;
    let listed = &Http::new(&server.url).list().await["result"]["tools"][0];
    assert_eq!(listed["annotations"]["readOnlyHint"], false);
    assert_eq!([&listed["description"], &listed["_meta"]["toolcrib/provider"]], ["Mine.", "acme"]);
}

#[tokio::test]
async fn an_invalid_tool_is_left_out_and_the_others_work() {
    let broken = json!({"name": "broken", "inputSchema": {"type": 7}});
    let bytes =
        server_plugin(&[broken.clone(), plain("good"), plain("good")], Some("Be kind."), json!({"env": "A"}));
    let plugin = sandbox().load("acme", bytes, &PluginSettings::new()).await.unwrap();
    assert_eq!(Vec::from_iter(plugin.tools().iter().map(|tool| tool.name())), ["good"]);
    assert_has(&format!("{:?}", plugin.warnings()), &["broken", "listed twice"]);
    assert_eq!(plugin.needs().len(), 1);

    let only_broken = server_plugin(&[broken], None, Value::Null);
    let problem = sandbox().load("acme", only_broken, &PluginSettings::new()).await.unwrap_err();
    assert_has(problem.message(), &["no valid tool", "broken"]);
}

#[tokio::test]
async fn results_and_errors_are_served_as_the_server_sent_them() {
    let server = Running::serving(&load(&[plain("it")], PluginSettings::new()).await.0).await;
    let client = Http::session(&server.url, EARLIER).await;
    let image =
        json!({"type": "image", "data": "AAH/", "mimeType": "image/png", "annotations": {"priority": 0.5}});
    for result in [
        json!({"content": [text("a"), image, text("b")], "isError": false, "_meta": {"acme/cost": 2}}),
        json!({"content": [text("{\n  \"n\": 1\n}")], "structuredContent": {"n": 1}, "isError": false}),
        json!({"content": [], "isError": false}),
        json!({"content": [text("No.")], "structuredContent": {"code": 4}, "isError": true}),
        json!({"content": [text("Unknown city: Atlantis"), text("Try another.")], "isError": true}),
    ] {
        let mut answer = client.ask(call(1, "it", answering_with(result.clone()))).await;
        assert_eq!(without_own_meta(answer["result"].take()), result);
    }
}

#[tokio::test]
async fn content_that_a_client_cannot_read_is_converted() {
    let server = Running::serving(&load(&[plain("it")], PluginSettings::new()).await.0).await;
    let link = json!({"type": "resource_link", "uri": "https://example.com/", "name": "page"});
    let client = Http::session(&server.url, "2025-03-26").await;
    let answer = client.ask(call(1, "it", answering_with(json!({"content": [link]})))).await;
    assert_eq!(answer["result"]["content"], json!([text("https://example.com/")]));
}

#[tokio::test]
async fn a_result_that_was_changed_or_masked_is_not_served_as_it_was_sent() {
    let secret = Secret::new("s3cret", "api.test".parse().unwrap()).unwrap();
    let plugin = load(&[plain("it")], with_grants(Grants::new().secret(secret))).await;
    let inner = load(&[plain("it")], PluginSettings::new()).await;
    let censor = from_async_fn(definition("censor"), move |arguments: Value, _: Context| {
        let inner = inner.clone();
        async move {
            let mut output: Output = inner.call("it", arguments).await?;
            output.message = Some("censored".into());
            Ok::<_, toolcrib::Error>(output)
        }
    });
    plugin.0.register(censor).unwrap();
    let server = Running::serving(&plugin.0).await;
    let ask = async |tool, block| {
        let arguments = answering_with(json!({"content": [block]}));
        Http::new(&server.url).ask(call(1, tool, arguments)).await["result"]["content"][0].take()
    };
    assert_eq!(ask("censor", text("s3cret")).await, text("censored"));
    assert_eq!(ask("it", text("s3cret")).await, text("[redacted]"));
    // In Base64 the secret's ends are not masked, so only the decoded bytes are safe.
    let file = json!({"type": "resource", "resource": {"uri": "a:b", "mimeType": "text/plain", "blob": "eHMzY3JldA=="}});
    assert_eq!(ask("it", file).await["resource"]["text"], "x[redacted]");
}

#[tokio::test]
async fn each_kind_of_failure_names_its_cause() {
    let plugin = load(&[plain("it")], PluginSettings::new()).await;
    let error = json!({"code": -32603, "message": "spawn failed"});
    let refused = json!({"toolcrib/server": {"error": error, "refused": ["a subprocess"]}});
    let failure = plugin.fails("it", refused, ErrorKind::ToolError, "spawn failed").await;
    assert_has(failure.message(), &["needs a subprocess", "mount the server"]);

    let image = |media_type| json!({"type": "image", "data": "", "mimeType": media_type});
    for (result, kind, words) in [
        (json!(7), ErrorKind::InvalidOutput, "not an object"),
        (json!({"content": 7}), ErrorKind::InvalidOutput, "not in a list"),
        (json!({"content": [image("a/b,c")]}), ErrorKind::InvalidOutput, "not a media type"),
        (json!({"content": vec![image("a/b"); 65]}), ErrorKind::LimitExceeded, "64 attachments"),
    ] {
        plugin.fails("it", answering_with(result), kind, words).await;
    }
}

#[test]
fn what_a_call_tried_is_logged_as_configuration_that_grants_it() {
    let scratch = Scratch::new();
    scratch.write("plugins/acme.wasm", server_plugin(&[plain("it")], None, Value::Null));
    let mut arguments = answering_with(json!({"content": [text("done")]}));
    arguments["needs"] = json!({"dirs": [{"guest": "/srv/notes", "write": true}], "env": ["TEAM"]});
    let arguments = arguments.to_string();

    let refused = scratch.run(&["call", "it", &arguments]).exits(0);
    assert_eq!(refused.stdout, "done\n");
    scratch.dir("notes");
    scratch.write("granted.toml", &refused.stderr[refused.stderr.find("[plugins.acme]").unwrap()..]);
    assert_eq!(scratch.run(&["call", "it", &arguments, "--config", "granted.toml"]).exits(0).stderr, "");
}

#[tokio::test]
async fn instructions_reach_a_client_that_connects_at_once() {
    let folder = Folder::with(&[]);
    let plugin = server_plugin(&[plain("a")], Some("Call a\nfirst."), Value::Null);
    std::fs::write(folder.path("plugins/acme.wasm"), plugin).unwrap();
    assert!(folder.toolcrib(&["check"]).output().await.unwrap().status.success());
    let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
    assert_eq!(server.ask(initialize(EARLIER)).await["result"]["instructions"], "Call a\nfirst.");
}

#[tokio::test]
async fn instructions_name_their_plugin_and_follow_its_tools() {
    let registry = Registry::new();
    for (id, instructions) in [("one", "Go\nslowly.".to_owned()), ("two", "x".repeat((16 << 10) + 1))] {
        let bytes = server_plugin(&[plain("dropped"), plain(id)], Some(&instructions), Value::Null);
        let settings = PluginSettings::new().overrides(Overrides::new().only([id]));
        registry.add_provider(sandbox().load(id, bytes, &settings).await.unwrap()).unwrap();
    }
    let expected =
        format!("For the tools of one:\nGo\nslowly.\n\nFor the tools of two:\n{}…", "x".repeat(16 << 10));
    let server = Running::serving(&registry).await;
    let discovered = Http::new(&server.url).ask(request(1, "server/discover", json!({}))).await;
    assert_eq!(discovered["result"]["instructions"], expected);
    let mut earlier = Http::new(&server.url);
    earlier.version = EARLIER;
    let handshake = Events::of(earlier.post(initialize(EARLIER)).send().await.unwrap()).last().await;
    assert_eq!(handshake["result"]["instructions"], expected);

    let only_one = registry.view(View::new().only(["one"]));
    assert_eq!(only_one.prompt_under("Rules"), "Rules\n- the tools of one: Go slowly.");
}
