//! The command's flags and variables, the HTTP server's routes and metrics, and the keys of its log.

use std::process::Stdio;

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, BufReader};
use toolcrib::{Value, json};

use crate::mcp::client::{Http, Piped, call, status};
use crate::mcp::harness::{Folder, listening};
use crate::support::scratch::Scratch;
use crate::support::soon;

/// Each has a sample after one call that succeeds and one that fails.
const METRICS: &str = r#"calls_total errors_total{kind="tool-error"} call_duration_seconds_count fuel_total reloads_total
    calls_in_progress tools budget{resource="memory"} budget_in_use{resource="descriptors"}
    tool_calls_total{outcome="success",plugin="calculator",tool="calculate"}
    tool_duration_seconds_count{plugin="calculator",tool="calculate"} tool_fuel_total{plugin="calculator",tool="calculate"}
    waiting{for="queue"} waits_total{for="lock"} wait_seconds_total{for="queue"} compiles_in_progress compiles_total
    compile_seconds_total load_failures_total{source="plugin"}"#;

#[test]
fn every_subcommand_keeps_its_flags_and_variables() {
    let scratch = Scratch::new();
    for (subcommand, names) in include_str!("flags.txt").lines().map(|line| line.split_once(':').unwrap()) {
        let arguments = Vec::from_iter(subcommand.split_whitespace().chain(["--help"]));
        let help = scratch.run(&arguments).exits(0).stdout;
        let words = Vec::from_iter(help.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)));
        for name in names.split_whitespace() {
            assert!(words.contains(&name), "`{subcommand}` has lost {name}");
        }
    }
}

#[tokio::test]
async fn the_probes_and_the_metrics_are_where_they_were() {
    let folder = Folder::with(&["calculator"]);
    let (_server, url) =
        listening(folder.toolcrib(&["serve", "--http", "0"]).env_remove("TOOLCRIB_TOKEN")).await;
    let client = Http::new(&url);
    for expression in ["1 + 1", "1 +"] {
        client.ask(call(1, "calculate", json!({"expression": expression}))).await;
    }
    for path in ["/health", "/healthz", "/ready", "/readyz"] {
        assert_eq!(status(client.route(Method::GET, path)).await, 200, "{path}");
    }
    let metrics = client.route(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    for name in METRICS.split_whitespace() {
        assert!(metrics.contains(&format!("\ntoolcrib_{name} ")), "{name} is not in:\n{metrics}");
    }
}

#[tokio::test]
async fn a_calls_line_in_the_json_log_keeps_its_keys() {
    let folder = Folder::with(&["calculator"]);
    let mut serve = folder.toolcrib(&["serve", "--log-format", "json", "--user", "ada"]);
    let mut server = Piped::start(serve.env("TOOLCRIB_LOG", "info").stderr(Stdio::piped()));
    server.ask(call(1, "calculate", json!({"expression": "1 + 1"}))).await;
    let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
    let line = loop {
        let line: Value = serde_json::from_str(&soon(log.next_line()).await.unwrap().unwrap()).unwrap();
        if line["message"] == "call" {
            break line;
        }
    };
    let texts = ["level", "tool", "plugin", "user", "outcome"].map(|key| line[key].as_str().unwrap());
    assert_eq!(texts, ["info", "calculate", "calculator", "ada", "success"]);
    assert!(line["time"].is_string() && line["id"].is_string() && line["ms"].is_number(), "{line}");
}
