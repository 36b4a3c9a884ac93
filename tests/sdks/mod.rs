//! The Rust SDK, and the `new` and `build` subcommands. `interop` runs the same checks on the other SDKs.

pub mod conformance;
pub mod projects;

use std::process::Command;

use crate::support::repository;
use crate::support::scratch::Scratch;

/// A `toolcrib` command for building plugins. Cargo's build cache outlives the scratch folder, and the
/// Go toolchain in `target/toolchains` is on the `PATH`.
pub fn toolcrib(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = scratch.command(arguments);
    command.env("CARGO_TARGET_DIR", repository().join("target/guests"));
    let go_bin = repository().join("target/toolchains/go/bin");
    command.env(
        "PATH",
        std::env::join_paths(std::env::split_paths(&std::env::var_os("PATH").unwrap()).chain([go_bin]))
            .unwrap(),
    );
    command
}
