//! The Rust SDK, and `new` and `build`. `interop` runs the same checks on the other SDKs.

pub mod conformance;
pub mod projects;

use std::process::Command;

use crate::support::repository;
use crate::support::scratch::Scratch;

/// The command, with compilers' caches that outlive the scratch folder.
pub fn toolcrib(scratch: &Scratch, arguments: &[&str]) -> Command {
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
