//! Python: the project is imported in CPython for WASI, and the plugin is a snapshot of the result.
//!
//! `pip` installs the build's programs, and `dependencies` the project's packages, whose `native` code is
//! adapted to WASI. The `interpreter` is built once, and without native code `fuse` makes one module of it.
//! Every `import` runs its `importer` in the sandbox.

mod dependencies;
mod fuse;
mod import;
mod importer;
mod interpreter;
mod native;
mod pip;
pub mod server;

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::files;
use crate::job::Job;
use crate::toolchain::{Built, Toolchain};
use dependencies::{MANIFEST, manifest_text};
use import::Import;
use interpreter::SDK;

pub use dependencies::Requirement;
pub use native::{adapt as adapt_native, remove_exceptions};

pub const TOOLCHAIN: Toolchain =
    Toolchain { markers: &["tools.py", "tools/__init__.py"], sdk: &[SDK, "wit"], compile, test_runner };

/// pytest also runs tests that were written for unittest.
fn test_runner(job: &Job) -> Result<Command> {
    let mut pytest = job.command(dependencies::install_for_tests(job, &job.work_dir.join("python"))?);
    pytest.env("PYTHONPATH", job.work_dir.join(SDK)).env("PYTHONDONTWRITEBYTECODE", "1");
    pytest.args(["-m", "pytest", "--override-ini=cache_dir=.toolcrib/python/pytest"]);
    // pytest refuses a manifest that has a byte-order mark.
    let plain = job.work_dir.join("python/scratch").join(MANIFEST);
    if fs::read(job.project.join(MANIFEST)).unwrap_or_default() != files::read(&plain)? {
        pytest.args(["--rootdir=.", "--confcutdir=.", "-c"]).arg(plain);
    }
    Ok(pytest)
}

fn compile(job: &Job) -> Result<Built> {
    let advice = "for one that you trust, list it as `NAME @ URL`, with the address of its source";
    let installed = dependencies::install(job, &dependencies::of_plugin(job.project)?, advice)?;
    let import = Import::new(job, installed, &manifest_text(job.project)?)?;
    import.run(job, "importing the project").map(Built::from)
}
