//! What each language provides.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;

use crate::job::Job;

/// Installed packages, by name or path. Each has a `version`, its hashes, and whatever else its language needs to
/// install it again. None names a registry's host. Users keep these in `toolcrib.lock`, so every release must read them.
pub type Dependencies = BTreeMap<String, toml::Table>;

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
    /// For a server from a registry, exactly what was installed.
    pub dependencies: Dependencies,
}

impl From<Vec<u8>> for Built {
    fn from(component: Vec<u8>) -> Built {
        Built { component, type_check: None, dependencies: Dependencies::new() }
    }
}
