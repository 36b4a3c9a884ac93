mod conformance;
mod projects;

use std::path::Path;
use std::process::Command;

use crate::support::repository;
use crate::support::scratch::{Scratch, run};

/// The command, with compilers' caches that outlive the scratch folder.
fn toolcrib(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("CARGO_TARGET_DIR", repository().join("target/guests"));
    let own_go = repository().join("target/toolchains/go/bin");
    command.env(
        "PATH",
        std::env::join_paths(std::env::split_paths(&std::env::var_os("PATH").unwrap()).chain([own_go]))
            .unwrap(),
    );
    command
}

/// Builds a project of this repository into the scratch folder's plugins.
fn build(scratch: &Scratch, project: &str) -> Vec<u8> {
    run(toolcrib(scratch, &["build"]).arg(repository().join(project)), b"").exits(0);
    std::fs::read(
        scratch.path("plugins").join(Path::new(project).file_name().unwrap()).with_extension("wasm"),
    )
    .unwrap()
}
