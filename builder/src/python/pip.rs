//! Installs componentize-py, and a project's dependencies.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::files;
use crate::job::Job;

pub const COMPONENTIZE_PY: &str = "0.25.1";
/// The Python version inside that release. Dependencies are chosen for it, not for the user's Python.
const PYTHON: &str = "3.14";
pub const INSTALL_PYTHON: &str = "get Python 3.11 or later from https://www.python.org/downloads";

/// Returns the folder of programs in a virtual environment that contains pip and componentize-py.
pub fn install_componentizer(job: &Job) -> Result<PathBuf> {
    let (python, programs) = if cfg!(windows) { ("python", "Scripts") } else { ("python3", "bin") };
    let environment = job.installed(&format!("componentize-py-{COMPONENTIZE_PY}"), |folder| {
        let mut venv = job.command(python);
        job.run("making a Python environment", venv.args(["-I", "-m", "venv"]).arg(folder), INSTALL_PYTHON)?;
        let mut pip = pip_install(job, &folder.join(programs));
        pip.arg(format!("componentize-py=={COMPONENTIZE_PY}"));
        job.run("installing componentize-py", &mut pip, INSTALL_PYTHON).map(drop)
    })?;
    let programs = environment.join(programs);
    // The link breaks when the Python that made the environment is upgraded or removed.
    if !programs.join(format!("python{}", std::env::consts::EXE_SUFFIX)).exists() {
        bail!("the Python that installed componentize-py is gone\n  help: delete {}", environment.display());
    }
    Ok(programs)
}

fn pip_install(job: &Job, programs: &Path) -> std::process::Command {
    let mut pip = job.command(programs.join("python"));
    // `-I` keeps a project file such as `csv.py` from replacing one of pip's own imports.
    pip.args(["-I", "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]);
    pip.args(["--no-user", "--only-binary=:all:"]);
    pip
}

/// The `dependencies` in the project's `pyproject.toml`, except the SDK, which comes with this program.
pub fn requirements(project: &Path) -> Result<Vec<String>> {
    let path = project.join("pyproject.toml");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let manifest: toml::Table =
        files::read_text(&path)?.parse().with_context(|| format!("cannot read {}", path.display()))?;
    let Some(listed) = manifest.get("project").and_then(|project| project.get("dependencies")) else {
        return Ok(Vec::new());
    };
    let mut listed: Vec<String> = listed
        .clone()
        .try_into()
        .ok()
        .context("`dependencies` in pyproject.toml must be a list of strings")?;
    listed.retain(|requirement| !names_the_sdk(requirement));
    Ok(listed)
}

fn names_the_sdk(requirement: &str) -> bool {
    let mut words = requirement.trim().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    words.next().is_some_and(|name| name.eq_ignore_ascii_case("toolcrib"))
}

/// Installs exactly `requirements` below `work`, and returns their folder. pip runs only when they have changed.
pub fn install_dependencies(job: &Job, work: &Path, requirements: &[String]) -> Result<PathBuf> {
    let (packages, stamp) = (work.join("site-packages"), work.join("installed.txt"));
    let wanted = format!("Python {PYTHON}\n{}", requirements.join("\n"));
    if packages.is_dir() && fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(packages);
    }
    files::write(&stamp, "")?;
    files::make_empty(&packages)?;

    if !requirements.is_empty() {
        // No version matches, so not even a dependency can pull in someone else's package named toolcrib.
        let constraints = work.join("constraints.txt");
        files::write(&constraints, "toolcrib<0\n")?;
        let mut pip = pip_install(job, &install_componentizer(job)?);
        pip.args(["--no-compile", "--platform", "any", "--python-version", PYTHON]);
        pip.arg("--constraint").arg(constraints).arg("--target").arg(&packages).arg("--").args(requirements);
        if let Err(error) = job.run("installing dependencies", &mut pip, INSTALL_PYTHON) {
            bail!("{error:#}\n  help: each dependency needs a pure-Python wheel (py3-none-any)");
        }
    }
    files::write(&stamp, &wanted).map(|()| packages)
}

#[cfg(test)]
mod tests {
    use super::names_the_sdk;

    #[test]
    fn only_the_sdk_itself_is_kept_from_pip() {
        for requirement in ["toolcrib", " ToolCrib>=0.1", "toolcrib[extra]", "toolcrib @ file:///sdk"] {
            assert!(names_the_sdk(requirement), "{requirement}");
        }
        for requirement in ["toolcrib-extras", "toolcrib_x==1", "tabulate", ""] {
            assert!(!names_the_sdk(requirement), "{requirement}");
        }
    }
}
