//! Installs the programs that a Python build runs: componentize-py and uv.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::job::Job;

pub const COMPONENTIZE_PY: &str = "0.25.1";
const UV: &str = "0.13.15";
/// The time zones of a plugin that does not ask for another version.
const TZDATA: &str = "2026.6";
pub const INSTALL_PYTHON: &str = "get Python 3.11 or later from https://www.python.org/downloads";
/// The user's Python, and the folder of programs in a virtual environment.
pub const PYTHON_PROGRAM: &str = if cfg!(windows) { "python" } else { "python3" };
pub const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// Returns the folder of programs in a virtual environment that contains pip, componentize-py and uv.
pub fn install_componentizer(job: &Job) -> Result<PathBuf> {
    let environment = job.installed(&format!("componentize-py-{COMPONENTIZE_PY}-uv-{UV}"), |folder| {
        let mut venv = job.command(PYTHON_PROGRAM);
        job.run("making a Python environment", venv.args(["-I", "-m", "venv"]).arg(folder), INSTALL_PYTHON)?;
        let mut pip = pip_install(job, &folder.join(PROGRAMS));
        pip.args([format!("componentize-py=={COMPONENTIZE_PY}"), format!("uv=={UV}")]);
        job.run("installing componentize-py and uv", &mut pip, INSTALL_PYTHON).map(drop)
    })?;
    let programs = environment.join(PROGRAMS);
    // The link breaks when the Python that made the environment is upgraded or removed.
    if !programs.join(format!("python{}", std::env::consts::EXE_SUFFIX)).exists() {
        bail!("the Python that installed componentize-py is gone\n  help: delete {}", environment.display());
    }
    Ok(programs)
}

/// Returns a folder that contains only the `tzdata` package. It is shared, so that a project with no
/// dependencies builds offline.
pub fn install_time_zones(job: &Job) -> Result<PathBuf> {
    let programs = install_componentizer(job)?;
    job.installed(&format!("tzdata-{TZDATA}"), |folder| {
        let mut pip = pip_install(job, &programs);
        pip.args(["--no-compile", "--target"]).arg(folder).arg(format!("tzdata=={TZDATA}"));
        job.run("installing time zones", &mut pip, INSTALL_PYTHON).map(drop)
    })
}

pub fn pip(job: &Job, programs: &Path) -> std::process::Command {
    let mut pip = job.command(programs.join("python"));
    // `-I` keeps a project file such as `csv.py` from replacing one of pip's own imports.
    pip.args(["-I", "-m", "pip", "--no-input", "--disable-pip-version-check"]);
    pip
}

fn pip_install(job: &Job, programs: &Path) -> std::process::Command {
    let mut pip = pip(job, programs);
    pip.args(["install", "--quiet", "--no-user", "--only-binary=:all:"]);
    pip
}
