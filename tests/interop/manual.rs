//! The manual's examples that need Python, Node.js or a registry.

use crate::docs::{block, replay};
use crate::support::oci::Distribution;
use crate::support::scratch::Scratch;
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
