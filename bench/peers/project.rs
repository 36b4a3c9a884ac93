//! A project from `toolcrib new`, in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::setup::Setup;

pub struct Project<'a> {
    setup: &'a Setup,
    program: &'a Path,
    pub scratch: TempDir,
    main: PathBuf,
    template: String,
}

impl Project<'_> {
    /// `program` is the toolcrib that makes and builds it. `main` is the file that contains the template's tool.
    pub fn new<'a>(setup: &'a Setup, program: &'a Path, language: &str, main: &str) -> Result<Project<'a>> {
        // Outside the repository, so that a Rust project is not taken for a member of its workspace.
        let scratch = tempfile::tempdir()?;
        let main = scratch.path().join("greeter").join(main);
        let mut project = Project { setup, program, scratch, main, template: String::new() };
        project.run(&["new", "greeter", "--lang", language])?;
        project.template = fs::read_to_string(&project.main)?;
        Ok(project)
    }

    /// Saves the template with `old` replaced by `new`, by a rename as editors do.
    pub fn save(&self, old: &str, new: &str) -> Result<()> {
        let draft = self.scratch.path().join("draft");
        fs::write(&draft, self.template.replace(old, new))?;
        Ok(fs::rename(draft, &self.main)?)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command
            .args(arguments)
            .args(["--data-dir", "data", "--cache-dir"])
            .arg(self.setup.dir.join("build-cache"));
        command.current_dir(self.scratch.path()).env("CARGO_TARGET_DIR", self.setup.dir.join("../guests"));
        command.stderr(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Result<()> {
        let output = self.command(arguments).stderr(Stdio::piped()).output()?;
        ensure!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}
