//! Fetching and publishing, with a real registry, oras and cosign, and on a terminal.

mod oras;
mod signatures;
mod terminal;

use crate::support::oci::program;
use crate::support::scratch::{Scratch, run};

/// Runs oras or cosign, which must succeed, and returns its standard output. No argument has a space.
#[track_caller]
fn peer(scratch: &Scratch, line: &str) -> String {
    let mut words = line.split_whitespace();
    let mut command = scratch.program(program(words.next().unwrap()).to_str().unwrap());
    run(command.args(words).env("COSIGN_PASSWORD", "").env("HOME", scratch.path("")), b"").exits(0).stdout
}
