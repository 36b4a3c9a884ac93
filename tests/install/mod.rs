//! `add`, `sync`, `update`, `remove` and `publish`, from files, web servers and a mock registry. The tests with a real
//! registry, oras, cosign and a terminal are in `interop/distribution`.

mod add;
mod artifacts;
mod credentials;
mod faults;
mod interruptions;
pub mod mock;
mod sync;
mod update;

use std::collections::BTreeMap;
use std::fs;

use sha2::{Digest, Sha256};
use toolcrib::{Value, json};

use crate::support::assert_has;
use crate::support::scratch::{Ran, Scratch};
use crate::support::server_plugin::server_plugin;

pub const LOCK: &str = "plugins/toolcrib.lock";

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

/// A plugin with one tool, which has these `needs`.
pub fn asking(needs: Value) -> Vec<u8> {
    server_plugin(
        &[json!({"name": "ask", "description": "Asks.", "inputSchema": {"type": "object"}})],
        None,
        needs,
    )
}

/// The digest of each file in the plugin folder, including hidden ones. It is `None` if there is no folder.
pub fn contents(scratch: &Scratch) -> Option<BTreeMap<String, String>> {
    let hidden = fs::read_dir(scratch.path("plugins/.toolcrib-local")).into_iter().flatten();
    let entries = fs::read_dir(scratch.path("plugins")).ok()?.chain(hidden).map(Result::unwrap);
    Some(
        entries
            .map(|it| {
                (it.file_name().display().to_string(), digest(&fs::read(it.path()).unwrap_or_default()))
            })
            .collect(),
    )
}

/// Runs a command that must fail with `words`, and change nothing in the folder.
#[track_caller]
pub fn refused(scratch: &Scratch, arguments: &[&str], words: &[&str]) -> Ran {
    let before = contents(scratch);
    let ran = scratch.run(arguments).exits(1);
    assert_has(&ran.stderr, words);
    assert_eq!(contents(scratch), before);
    ran
}

/// What the tool `tiny` answers, in a new process.
#[track_caller]
pub fn answer(scratch: &Scratch) -> String {
    scratch.run(&["call", "tiny"]).exits(0).stdout.trim().to_owned()
}

/// A new machine, which has only the lock.
pub fn clone_of(scratch: &Scratch) -> Scratch {
    let clone = Scratch::new();
    clone.write(LOCK, scratch.read(LOCK));
    clone
}
