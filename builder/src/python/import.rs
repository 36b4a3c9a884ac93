//! Imports a project in the sandbox, and makes a plugin of the interpreter's memory afterwards.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::dependencies::{Installed, MANIFEST};
use super::interpreter::{Interpreter, SDK};
use crate::files;
use crate::job::{Job, Mount};
use crate::snapshot::with_memory;

/// An import that is ready to run.
pub struct Import {
    interpreter: Interpreter,
    packages: PathBuf,
    /// The folder through which the build and the SDK exchange files.
    pub scratch: PathBuf,
}

impl Import {
    /// `manifest` is the text of the project's `pyproject.toml`.
    pub fn new(job: &Job, installed: Installed, manifest: &str) -> Result<Import> {
        let Installed { folder: packages, identity } = installed;
        let interpreter = Interpreter::get(job, &packages)?;

        // The SDK keeps compiled and compressed libraries here, which are valid for these inputs only.
        let scratch = job.work_dir.join("python/scratch");
        let (stamp, inputs) = (scratch.join("inputs.txt"), format!("{}\n{identity}", interpreter.name()));
        if !fs::read_to_string(&stamp).is_ok_and(|written| written == inputs) {
            files::make_empty(&scratch)?;
            files::write(&stamp, inputs)?;
        }
        // In plain UTF-8, for the SDK and for pytest.
        files::write(&scratch.join(MANIFEST), manifest)?;
        Ok(Import { interpreter, packages, scratch })
    }

    pub fn run(self, job: &Job, step: &str) -> Result<Vec<u8>> {
        let (report, notes) = (self.scratch.join("error.txt"), self.scratch.join("notes.txt"));
        files::write(&report, "")?;
        files::write(&notes, "")?;
        // The SDK's `mounts.py` has the same paths.
        let mounts = [
            Mount { host: self.interpreter.standard_library(), guest: "/python", is_writable: false },
            Mount { host: job.work_dir.join(SDK), guest: "/0", is_writable: false },
            Mount { host: job.project.to_owned(), guest: "/1", is_writable: true },
            Mount { host: self.scratch, guest: "/2", is_writable: true },
            Mount { host: self.packages, guest: "/3", is_writable: true },
        ];
        job.host.begin_step(step);
        let memory = job.host.run_plugin(files::read(&self.interpreter.importer())?, &mounts);
        job.show_notes(&fs::read_to_string(notes).unwrap_or_default());
        match fs::read_to_string(&report) {
            Ok(report) if !report.is_empty() => bail!("{}", report.trim_end()),
            _ => with_memory(&files::read(&self.interpreter.component())?, &memory?),
        }
    }
}
