//! `init`, `import` and the standard plugins' names. The questions at a terminal are in `interop/setup.rs`, and
//! tests/servers builds the servers of an imported list.

mod import;
mod init;

use std::process::Command;

use toolcrib::Value;
use toolcrib::install::STANDARD_PLUGINS;

use crate::support::scratch::{Ran, Scratch, run};
use crate::support::{guest, tiny};

/// A machine whose package has the real `files` and `text`. A tiny plugin stands for each of the others.
pub fn with_package() -> Scratch {
    let scratch = Scratch::new();
    for name in STANDARD_PLUGINS {
        let is_real = matches!(name, "files" | "text");
        let plugin = if is_real { std::fs::read(guest(name)).unwrap() } else { tiny::answering(name, "ok") };
        scratch.write(&format!("package/{name}.wasm"), plugin);
    }
    scratch
}

pub fn toolcrib(scratch: &Scratch, arguments: &[&str]) -> Ran {
    run(scratch.command(arguments).env("TOOLCRIB_STANDARD_PLUGINS", scratch.path("package")), b"")
}

/// The settings for a client, with which the output ends.
fn settings(ran: &Ran) -> Value {
    let start = ran.stdout.find("{\n").unwrap_or_else(|| panic!("{ran:?}"));
    serde_json::from_str::<Value>(&ran.stdout[start..]).unwrap()["mcpServers"]["toolcrib"].take()
}

/// Runs a subcommand with a client's settings in place of `serve`, from another folder and with no variables.
fn as_client(settings: &Value, arguments: &[&str]) -> Command {
    let mut command = Command::new(settings["command"].as_str().unwrap());
    let given = settings["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
    command.args(given.filter(|argument| *argument != "serve")).args(arguments).env_clear().current_dir("/");
    command
}
