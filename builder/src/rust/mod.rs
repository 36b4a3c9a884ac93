//! Rust: Cargo's `wasm32-wasip2` target makes a component by itself.

mod advice;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::files;
use crate::job::Job;
use crate::toolchain::{Built, Toolchain};

const TARGET: &str = "wasm32-wasip2";
const INSTALL_RUST: &str = "get Rust from https://rustup.rs";

pub const TOOLCHAIN: Toolchain =
    Toolchain { markers: &["Cargo.toml"], sdk: &["guest-sdk/rust", "macros"], compile, test_runner };

fn test_runner(job: &Job) -> Result<Command> {
    let mut cargo = job.command("cargo");
    cargo.arg("test");
    Ok(cargo)
}

/// Whether `folder` is a workspace with no package of its own, and so is not a plugin.
pub fn is_only_a_workspace(folder: &Path) -> bool {
    manifest(folder)
        .is_some_and(|manifest| manifest.contains_key("workspace") && !manifest.contains_key("package"))
}

/// Whether `folder` is a crate that is declared to be only a library for others.
pub fn is_only_a_library(folder: &Path) -> bool {
    let types = || manifest(folder)?.get("lib")?.get("crate-type")?.as_array().cloned();
    types().is_some_and(|types| types.iter().all(|kind| matches!(kind.as_str(), Some("lib" | "rlib"))))
}

fn manifest(folder: &Path) -> Option<toml::Table> {
    files::read_text(&folder.join("Cargo.toml")).ok()?.parse().ok()
}

fn compile(job: &Job) -> Result<Built> {
    add_target(job)?;
    let mut cargo = job.command("cargo");
    cargo.args([
        "build",
        "--release",
        "--quiet",
        "--target",
        TARGET,
        "--message-format=json-render-diagnostics",
    ]);
    let messages = job.run("compiling with cargo", &mut cargo, INSTALL_RUST).map_err(advice::explain)?;

    // The project's own artifact comes after those of its dependencies.
    let component = messages.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(str::to_owned)
    });
    let component = component.context(
        "cargo made no .wasm file\n  help: add `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml",
    )?;
    let component = files::read(Path::new(&component))?;
    for note in advice::notes(&component) {
        job.host.note(&note);
    }
    Ok(Built::from(component))
}

fn add_target(job: &Job) -> Result<()> {
    // rustup does not list a target that came from a distribution, so look for its files.
    let mut rustc = job.command("rustc");
    let libdir = job.run(
        "looking for Rust",
        rustc.args(["--print", "target-libdir", "--target", TARGET]),
        INSTALL_RUST,
    )?;
    if fs::read_dir(libdir.trim()).is_ok_and(|mut files| files.next().is_some()) {
        return Ok(());
    }
    let by_hand = format!("add the {TARGET} target to your Rust installation");
    job.run(
        "adding the wasm32-wasip2 target",
        job.command("rustup").args(["target", "add", TARGET]),
        &by_hand,
    )?;
    Ok(())
}
