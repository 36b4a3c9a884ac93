//! Installs the programs that a Python build runs: componentize-py and uv.

use std::path::{Path, PathBuf};

use anyhow::Result;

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
    let install = |folder: &Path| {
        let mut venv = job.command(PYTHON_PROGRAM);
        job.run("making a Python environment", venv.args(["-I", "-m", "venv"]).arg(folder), INSTALL_PYTHON)?;
        let mut pip = pip_install(job, &folder.join(PROGRAMS));
        pip.args([format!("componentize-py=={COMPONENTIZE_PY}"), format!("uv=={UV}")]);
        job.run("installing componentize-py and uv", &mut pip, INSTALL_PYTHON).map(drop)
    };
    // An environment loses its Python, or its packages, when the Python that made it is removed or upgraded.
    let check = |folder: &Path| {
        let mut python = job.command(folder.join(PROGRAMS).join("python"));
        python.args(["-I", "-c", "import pip, componentize_py"]);
        job.run("checking componentize-py", &mut python, INSTALL_PYTHON).map(drop)
    };
    let name = format!("componentize-py-{COMPONENTIZE_PY}-uv-{UV}");
    Ok(job.installed_and_working(&name, install, check)?.join(PROGRAMS))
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
