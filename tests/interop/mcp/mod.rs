//! MCP against other people's clients and servers, and against a fake server in Python.
//! `scripts/setup-mcp` installs what they need.

mod child;
mod conformance;
mod login;
mod official;
mod output_schemas;

use std::process::Stdio;

use tokio::process::Command;

use crate::mcp::harness::command;
use crate::support::repository;

/// The full path of something that `scripts/setup-mcp` installs under `target`.
fn installed(path: &str) -> String {
    let path = repository().join("target").join(path);
    assert!(path.exists(), "{} is missing: run scripts/setup-mcp", path.display());
    path.to_str().unwrap().to_owned()
}

/// The command line for a script in this folder, in one of the virtual environments.
fn python(venv: &str, script: &str) -> Vec<String> {
    let script = repository().join("tests/interop/mcp").join(script);
    vec![installed(&format!("venvs/{venv}/bin/python")), script.to_str().unwrap().to_owned()]
}

/// The command line for a program of an `@modelcontextprotocol` package.
fn node(package: &str) -> Vec<String> {
    let program = format!("mcp-node/node_modules/@modelcontextprotocol/{package}/dist/index.js");
    vec![installed("mcp-node/node"), installed(&program)]
}

/// Imports in `--eval` code are resolved from the working directory, so that is where the packages are.
fn node_script(script: &str) -> Command {
    let mut node = command(&[installed("mcp-node/node")]);
    node.current_dir(installed("mcp-node")).args(["--input-type=module", "--eval", script]);
    // Node makes its pipes non-blocking, and leaves them so if it is killed. The harness's own writes would then fail.
    node.stderr(Stdio::piped());
    node
}
