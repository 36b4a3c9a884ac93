//! The manual's examples that need Python, Node.js or a registry.

use crate::docs::{block, replay};
use crate::support::oci::Distribution;
use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, repository};

#[test]
fn the_readmes_first_tool_is_built_called_tested_and_served() {
    let scratch = Scratch::new();
    replay(&mut scratch.program("bash"), &block("README.md", "toolcrib new hello"));

    // The Python guide's test, of the guide's own tool.
    scratch
        .write("hello/tools.py", block("docs/python.md", "def forecast") + &block("README.md", "def shout"));
    std::fs::remove_dir_all(scratch.path("hello/tests")).unwrap();
    scratch.write("hello/test_forecast.py", block("docs/python.md", "def test_forecast"));
    let tests = block("docs/command.md", "toolcrib test weather").replace("weather", "hello");
    scratch.write("toolcrib.toml", "plugins.hello.hosts = ['api.example.com']");
    assert_eq!(replay(&mut scratch.program("bash"), &tests).matches("1 passed").count(), 3);

    scratch.run(&["build", "hello"]).exits(0);
    assert_eq!(scratch.run(&["call", "shout", r#"{"text": "a", "times": 2}"#]).exits(0).stdout, "AA\n");
}

#[test]
fn a_plugin_is_published_and_installed() {
    let (scratch, registry) = (Scratch::with(&["text"]), Distribution::open());
    let commands =
        block("docs/installing.md", "toolcrib sync  ").replace("registry.example.com", &registry.host);
    assert_has(&replay(&mut scratch.program("bash"), &commands), &["acme/text"]);
    assert!(!scratch.path("plugins/text.wasm").exists());
}

#[test]
fn a_script_calls_a_tool() {
    let scratch = Scratch::with(&["text"]);
    scratch.write("toolcrib.toml", block("docs/scripts.md", "a plain code interpreter"));
    let [python, javascript] = ["python", "javascript"].map(|name| repository().join("plugins").join(name));
    let commands = block("docs/scripts.md", "toolcrib serve --scripts")
        .replace("plugins/python plugins/javascript plugins/text", &format!("{python:?} {javascript:?}"));
    assert!(replay(&mut scratch.program("bash"), &commands).lines().any(|line| line == "2"));
}

#[test]
#[ignore = "builds the latest server from PyPI; scripts/check-examples runs it"]
fn the_readmes_server_is_built() {
    let commands = block("README.md", "pypi:mcp-server-time");
    assert_has(&replay(&mut Scratch::new().program("bash"), &commands), &["Europe/Oslo"]);
}

#[test]
#[ignore = "builds the latest servers from PyPI and npm; scripts/check-examples runs it"]
fn servers_are_built_from_each_kind_of_source() {
    let scratch = Scratch::new();
    let server = repository().join("tests/servers/own/python_low");
    run(scratch.program("cp").arg("-R").arg(server).arg("my-server"), b"").exits(0);
    let commands = block("docs/servers.md", "./my-server");
    assert_has(&replay(&mut scratch.program("bash"), &commands), &["Europe/Oslo"]);
}

#[test]
#[ignore = "builds the latest server from npm; scripts/check-examples runs it"]
fn a_server_that_is_denied_a_host_gets_the_advice_shown() {
    // The call fails, and its warning goes to standard error.
    let commands =
        block("docs/servers.md", "server-github").replace("$ toolcrib call", "$ exec 2>&1; ! toolcrib call");
    assert_has(&replay(&mut Scratch::new().program("bash"), &commands), &["was denied GET"]);
}

#[test]
#[ignore = "builds the latest servers from npm; scripts/check-examples runs it"]
fn servers_write_to_the_folders_that_they_are_granted() {
    let scratch = Scratch::new();
    replay(&mut scratch.program("bash"), &block("docs/servers.md", "server-filesystem"));
    scratch.write("toolcrib.toml", block("docs/servers.md", "[plugins.files]"));
    scratch.dir("notes");
    scratch.dir("memory");
    for (tool, arguments) in [
        ("write_file", r#"{"path": "/notes/a.txt", "content": "milk"}"#),
        ("create_entities", r#"{"entities": [{"name": "Ada", "entityType": "person", "observations": []}]}"#),
    ] {
        let mut call =
            scratch.command(&["--config", "toolcrib.toml", "--dir", "plugins", "call", tool, arguments]);
        run(call.env("HOME", scratch.path("")), b"").exits(0);
    }
    assert_eq!(scratch.read("notes/a.txt"), "milk");
    assert_has(&scratch.read("memory/memory.jsonl"), &["Ada"]);
}
