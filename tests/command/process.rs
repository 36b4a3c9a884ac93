//! The command as a process: its pipes, its address space and its memory.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use toolcrib::{Value, json};

use crate::mcp::client::{call, initialize};
use crate::support::assert_has;
use crate::support::scratch::{Ran, Scratch, run};
use crate::support::tiny::Tiny;

const TOOLCRIB: &str = env!("CARGO_BIN_EXE_toolcrib");

#[test]
fn a_closed_output_pipe_is_not_an_error() {
    let scratch = Scratch::with(&["conformance"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = scratch.command(&["list", "--format", "json"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

/// Runs the command with 4 GB of address space.
fn run_with_limited_address_space(scratch: &Scratch, arguments: &[&str]) -> Ran {
    let script = r#"ulimit -v 4000000; exec "$0" "$@""#;
    run(scratch.program("bash").args(["-c", script, TOOLCRIB]).args(arguments), b"")
}

#[test]
fn calls_work_when_address_space_is_limited() {
    let scratch = Scratch::with(&["misbehaving"]);
    run_with_limited_address_space(&scratch, &["call", "allocate", r#"{"megabytes": 40}"#]).exits(0);
    assert_has(
        &run_with_limited_address_space(&scratch, &["call", "hog", "--memory", "40MiB"]).exits(1).stderr,
        &["out-of-memory"],
    );
}

#[test]
fn expanding_references_to_hide_an_argument_stops_at_the_schema_size_limit() {
    // Fully expanded, these references would make 24³ copies of 500 KB.
    let many_refs_to = |name: &str| json!({"anyOf": vec![json!({"$ref": format!("#/$defs/{name}")}); 24]});
    let leaf = json!({"description": "x".repeat(500_000), "properties": {"root": {"type": "string"}}});
    let mut schema = many_refs_to("a");
    schema["$defs"] = json!({"a": many_refs_to("b"), "b": many_refs_to("c"), "c": leaf});
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", Tiny { schema: schema.to_string(), ..Tiny::default() }.build());
    scratch.write("c.toml", "[plugins.p]\ntools.tiny.arguments = { root = '/notes' }");
    assert_has(
        &run_with_limited_address_space(&scratch, &["--config", "c.toml", "check"]).exits(1).stderr,
        &["p.wasm", "its model_schema is larger than 1 MiB"],
    );
}

#[test]
fn memory_is_released_after_a_burst_of_large_calls() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.run(&["check"]).exits(0);
    let mut host = scratch
        .command(&["serve", "--timeout", "10min"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, output) = (host.stdin.take().unwrap(), BufReader::new(host.stdout.take().unwrap()));
    let mut send = |message: Value| writeln!(input, "{message}").unwrap();
    send(initialize("2025-06-18"));
    for id in 1..=32 {
        send(call(id, "allocate", json!({"megabytes": 200})));
    }
    // One reply to `initialize`, and one to each call.
    let replies: Vec<_> = output
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap())
        .filter(|reply| reply["id"].is_number())
        .take(33)
        .collect();
    assert_eq!(replies.len(), 33, "the server ended early");
    for reply in replies {
        assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}");
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", host.id())).unwrap();
    let megabytes = |key| {
        status
            .lines()
            .find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
            .unwrap()
            / 1000
    };
    // `VmHWM` is the peak resident memory, and `VmRSS` the current one.
    assert!(megabytes("VmHWM:") > 1000 && megabytes("VmRSS:") < 150, "{status}");
    drop(input);
    assert!(host.wait().unwrap().success());
}

#[test]
fn a_tool_that_fills_the_disk_is_told_so() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.run(&["check"]).exits(0);
    scratch.dir("out");
    scratch.write("c.toml", "[plugins.misbehaving]\ndirs = [{ host = 'out', guest = '/', write = true }]");
    // A limit on file size makes a write fail, as a full disk would.
    let script = r#"trap '' XFSZ; ulimit -f 4096; exec "$0" --config c.toml call write_endlessly '{"path": "/a"}' --json"#;
    let ran = run(scratch.program("bash").args(["-c", script, TOOLCRIB]), b"").exits(1);
    assert_has(ran.json()["error"]["message"].as_str().unwrap(), &["the disk is full"]);
    assert_has(&ran.stderr, &["plugin `misbehaving` could not write a file"]);
}
