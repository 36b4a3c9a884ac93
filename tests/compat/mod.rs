//! What the first release promised. The files beside this one never change, and every later release
//! must pass with them. Output may gain keys, so it is compared as a subset.

mod public_api;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use toolcrib::Value;

use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, repository};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(repository().join("tests/compat").join(name)).unwrap()
}

fn installed() -> Scratch {
    let scratch = Scratch::new();
    for name in ["tool.wasm", "toolset.wasm", "ca.pem", "token.txt", "notes/note.txt"] {
        scratch.write(&format!("plugins/{name}"), fixture(name));
    }
    for name in ["state.db", "journal.db"] {
        scratch.write(&format!("data/{name}"), fixture(name));
    }
    scratch
}

/// `"<number>"` and `"<text>"` stand for any value of that type.
fn is_within(expected: &Value, found: &Value) -> bool {
    match (expected, found) {
        (Value::Object(expected), Value::Object(found)) => {
            expected.iter().all(|(key, value)| found.get(key).is_some_and(|found| is_within(value, found)))
        }
        (Value::Array(expected), Value::Array(found)) => {
            expected.len() == found.len() && expected.iter().zip(found).all(|(a, b)| is_within(a, b))
        }
        _ => {
            expected == found
                || (expected == "<number>" && found.is_number())
                || (expected == "<text>" && found.is_string())
        }
    }
}

#[test]
fn old_plugins_and_stores_give_the_same_json() {
    let (scratch, commands) =
        (installed(), serde_json::from_slice::<Vec<Value>>(&fixture("commands.json")).unwrap());
    assert!(commands.len() > 10);
    for command in commands {
        let arguments: Vec<_> = command["arguments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|argument| argument.as_str().unwrap())
            .collect();
        let input = command.get("input").map(Value::to_string).unwrap_or_default();
        let output = run(&mut scratch.command(&arguments), input.as_bytes())
            .exits(command["status"].as_i64().unwrap() as i32)
            .json();
        assert!(
            is_within(&command["output"], &output),
            "{arguments:?} gave {output}\nand not {}",
            command["output"]
        );
    }
}

#[test]
fn a_configuration_with_every_key_still_applies() {
    let scratch = installed();
    let mut remote = scratch.command(&["serve", "--http", "0"]).stderr(Stdio::piped()).spawn().unwrap();
    let listening = BufReader::new(remote.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let port = listening.rsplit(':').next().unwrap().trim_end_matches("/mcp");
    scratch
        .write("plugins/c.toml", String::from_utf8(fixture("every-key.toml")).unwrap().replace("PORT", port));
    let with = |arguments: &[&str]| {
        let bin = std::path::Path::new(env!("CARGO_BIN_EXE_toolcrib")).parent().unwrap();
        run(
            scratch
                .command(&["--config", "plugins/c.toml"])
                .args(arguments)
                .env("COMPAT_TOKEN", "another-token")
                .env("PATH", bin),
            b"",
        )
    };
    let (listed, note) = (with(&["list"]), with(&["call", "fs_read_file"]));
    remote.kill().unwrap();
    remote.wait().unwrap();
    assert_has(
        &listed.exits(0).stdout,
        &["Reads the note.", "mounted_calculate", "remote_echo", "not sandboxed"],
    );
    assert_eq!(note.exits(0).stdout, "A note.\n");
}

#[test]
fn a_journal_from_a_newer_release_is_refused_and_left_untouched() {
    let (scratch, mut newer) = (installed(), fixture("journal.db"));
    newer[60..64].copy_from_slice(&1000_u32.to_be_bytes());
    scratch.write("data/journal.db", &newer);
    scratch.write("c.toml", "journal = true");
    for arguments in [&["calls"][..], &["--config", "c.toml", "call", "instance_calls"]] {
        assert_has(&scratch.run(arguments).exits(1).stderr, &["journal.db", "newer release"]);
    }
    assert!(fs::read(scratch.path("data/journal.db")).unwrap() == newer);
}
