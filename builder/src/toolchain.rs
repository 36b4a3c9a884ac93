//! What each language provides.

use std::process::Command;

use anyhow::Result;

use crate::job::Job;

/// How one language's projects are recognised, compiled and tested.
pub struct Toolchain {
    /// A folder that contains any of these files is a project in this language.
    pub markers: &'static [&'static str],
    /// The folders of `assets/` that are copied into the project's `.toolcrib` folder.
    pub sdk: &'static [&'static str],
    pub compile: fn(&Job) -> Result<Built>,
    /// Returns the command that runs the project's tests. The user's arguments are added to its end.
    pub test_runner: fn(&Job) -> Result<Command>,
}

/// A compiled project.
pub struct Built {
    /// The plugin.
    pub component: Vec<u8>,
    /// A command that checks the project's types, if compiling did not. It has not been started, so
    /// that the caller can decide whether to wait for it. It prints any errors, and then fails.
    pub type_check: Option<Command>,
}

impl From<Vec<u8>> for Built {
    fn from(component: Vec<u8>) -> Built {
        Built { component, type_check: None }
    }
}
