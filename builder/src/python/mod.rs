//! Python: the project is imported in CPython for WASI, and the plugin is a snapshot of the result.
//!
//! `pip` installs the build's programs, and `dependencies` the project's packages, whose `native` code is
//! adapted to WASI. The `interpreter` is built once, and its `importer` runs in the sandbox on every build.

mod dependencies;
mod importer;
mod interpreter;
mod native;
mod pip;

use std::fs;
use std::process::Command;

use anyhow::{Result, bail};

use crate::files;
use crate::job::{Job, Mount};
use crate::snapshot::with_memory;
use crate::toolchain::{Built, Toolchain};
use dependencies::{MANIFEST, manifest_text};
use interpreter::{Interpreter, SDK};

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
    let work = job.work_dir.join("python");
    let dependencies::Installed { folder: packages, identity } = dependencies::install(job, &work)?;
    let interpreter = Interpreter::get(job, &packages)?;

    // The SDK keeps compiled and compressed libraries here, which are valid for these inputs only.
    let (scratch, inputs) = (work.join("scratch"), format!("{}\n{identity}", interpreter.name()));
    let (stamp, report) = (scratch.join("inputs.txt"), scratch.join("error.txt"));
    if !fs::read_to_string(&stamp).is_ok_and(|written| written == inputs) {
        files::make_empty(&scratch)?;
        files::write(&stamp, inputs)?;
    }
    files::write(&report, "")?;
    // In plain UTF-8, for the SDK and for pytest.
    files::write(&scratch.join(MANIFEST), manifest_text(job.project)?)?;

    // The SDK's `mounts.py` has the same paths.
    let mounts = [
        Mount { host: interpreter.standard_library(), guest: "/python", is_writable: false },
        Mount { host: job.work_dir.join(SDK), guest: "/0", is_writable: false },
        Mount { host: job.project.to_owned(), guest: "/1", is_writable: true },
        Mount { host: scratch, guest: "/2", is_writable: true },
        Mount { host: packages, guest: "/3", is_writable: true },
    ];
    job.host.begin_step("importing the project");
    let memory = job.host.run_plugin(files::read(&interpreter.importer())?, &mounts);
    match fs::read_to_string(&report) {
        Ok(report) if !report.is_empty() => bail!("{}", report.trim_end()),
        _ => Ok(with_memory(&files::read(&interpreter.component())?, &memory?)?.into()),
    }
}
