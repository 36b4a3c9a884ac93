//! Calls between plugins and the cap, through the command and MCP.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{Value, json};

use super::results::{CAP, rows};
use super::{ALL, Host, count};
use crate::mcp::client::{self, EARLIER, Http, Piped};
use crate::mcp::harness::{Folder, Running, definition, native};
use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, soon};

fn lines(count: usize) -> Value {
    json!({"text": String::from_iter((0..count).map(|number| format!("line {number:05}\n")))})
}

#[test]
fn the_command_nests_calls_and_caps_results() {
    let scratch = Scratch::with(&["nesting", "text"]);
    scratch.write("c.toml", format!("journal = true\n{CAP}{ALL}"));
    let command = |arguments: &[&str]| scratch.command(&[&["--config", "c.toml"], arguments].concat());
    let call = |tool: &str, arguments: Value| {
        run(&mut command(&["call", "--json", tool, &arguments.to_string()]), b"").exits(0).json()["data"]
            .take()
    };
    assert_eq!(call("steps", json!({"steps": [count("a b")]}))[0]["data"]["words"], 2);
    let calls = run(&mut command(&["calls", "--json"]), b"").json();
    assert_eq!((&calls[0]["parent"], &calls[1]["parent"]), (&Value::Null, &calls[0]["id"]));
    assert_has(&run(&mut command(&["calls"]), b"").stdout, &["> word_count"]);
    let checked = run(&mut command(&["check"]), b"").exits(0).stdout;
    assert!(checked.contains("calls to *") && !checked.contains("MCP"), "{checked}");

    let handle = call("sort_lines", lines(1000))["handle"].take();
    assert_eq!(
        call("read_result", json!({"handle": handle, "query": "00999"}))["content"][0]["content"],
        "line 00999"
    );
    let reply =
        json!({"content": [{"type": "tool_use", "id": "1", "name": "sort_lines", "input": lines(1000)}]});
    let answer =
        run(&mut command(&["dispatch", "--format", "anthropic"]), reply.to_string().as_bytes()).exits(0);
    assert!(answer.stdout.contains("read_result") && !answer.stdout.contains("00999"));
}

#[tokio::test]
async fn serve_has_a_mode_for_scripts() {
    let folder = Folder::with(&["nesting", "text"]);
    folder.configure(&format!("{CAP}{ALL}"));
    let mut client = Piped::start(&mut folder.toolcrib(&["serve", "--scripts"]));
    let listed = client.list().await;
    let mut names = client::names(&listed);
    names.sort();
    assert_eq!(names, ["find_tools", "read_result", "steps"]);

    let steps = json!({"steps": [super::call("sort_lines", lines(1000))]});
    let start = client.ask(client::call(2, "steps", steps)).await["result"]["structuredContent"].take();
    let search = json!({"handle": start["handle"], "query": "00999"});
    let found = client.ask(client::call(3, "read_result", search)).await;
    assert_eq!(found["result"]["structuredContent"]["matches"], 1, "{found}");
}

#[tokio::test]
async fn serve_warns_if_no_tool_runs_scripts() {
    let folder = Folder::with(&["text"]);
    let mut server = Piped::start(folder.toolcrib(&["serve", "--scripts"]).stderr(Stdio::piped()));
    let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
    while !soon(log.next_line()).await.unwrap().unwrap().contains("no tool runs scripts") {}
    assert_eq!(client::names(&server.list().await), ["find_tools", "call_tool"]);
}

#[tokio::test]
async fn a_capped_server_promises_no_output_schema_and_frees_a_sessions_results() {
    let host = Host::new(&format!("{CAP}quota = '40KiB'")).await;
    let mut typed = definition("typed");
    typed.traits.output_schema = Some(json!({"type": "object", "required": ["rows"]}));
    host.registry.register(native(typed, |_, _| Ok(rows(1000).into()))).unwrap();
    let server = Running::with(Server::new(host.registry.clone()), HttpOptions::default()).await;
    let listed = Http::new(&server.url).list().await.to_string();
    assert!(listed.contains("typed") && !listed.contains("outputSchema"), "{listed}");

    // The quota has room for one.
    for _ in 0..2 {
        let client = Http::new(&server.url).initialized(EARLIER, json!({})).await;
        let result = client.ask(client::call(2, "typed", json!({}))).await["result"].take();
        assert!(result["isError"] == false && result["structuredContent"]["handle"].is_string(), "{result}");
        assert!(result["content"][1]["text"].as_str().unwrap().parse::<Value>().is_ok());
        assert_eq!(client::status(client.route(reqwest::Method::DELETE, "/mcp")).await, 200);
    }
}
