//! What each language provides.

use anyhow::Result;

use crate::job::Job;

/// How one language's projects are recognised and compiled.
pub struct Toolchain {
    /// A folder that contains any of these files is a project in this language.
    pub markers: &'static [&'static str],
    /// The folders of `assets/` that are copied into the project's `.toolcrib` folder.
    pub sdk: &'static [&'static str],
    /// Compiles the project, and returns the component.
    pub compile: fn(&Job) -> Result<Vec<u8>>,
}
