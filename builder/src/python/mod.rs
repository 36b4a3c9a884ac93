//! Python: componentize-py imports the project in CPython for WASI, and snapshots the result.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::files;
use crate::job::Job;
use crate::toolchain::Toolchain;

const COMPONENTIZE_PY: &str = "0.25.1";
/// The Python version inside that release. Dependencies are chosen for it, not for the user's Python.
const PYTHON: &str = "3.14";
const INSTALL_PYTHON: &str = "get Python 3.11 or later from https://www.python.org/downloads";
const SDK: &str = "guest-sdk/python";
const PACKAGES: &str = "site-packages";

pub const TOOLCHAIN: Toolchain =
    Toolchain { markers: &["tools.py", "tools/__init__.py"], sdk: &[SDK, "wit"], compile };

fn compile(job: &Job) -> Result<Vec<u8>> {
    let requirements = requirements(job.project)?;
    let programs = install_componentizer(job)?;
    let work = job.work_dir.join("python");
    install_dependencies(job, &programs, &work, &requirements)?;

    let (component, report) = (work.join("plugin.wasm"), work.join("error.txt"));
    files::write(&report, "")?;
    let mut command = job.command(programs.join("componentize-py"));
    command.args(["--quiet", "--world", "toolset-plugin", "--wit-path"]).arg(job.work_dir.join("wit"));
    command.args(["componentize", "toolcrib._component.entry", "--output"]).arg(&component);
    // The SDK's `snapshot.py` relies on this order.
    for folder in [&job.work_dir.join(SDK), job.project, &work, &work.join(PACKAGES)] {
        command.arg("--python-path").arg(folder);
    }
    // Without a virtual environment, it would search the user's global packages too.
    command.env("VIRTUAL_ENV", programs.parent().unwrap_or(&programs));
    if let Err(error) = job.run("compiling with componentize-py", &mut command, INSTALL_PYTHON) {
        // The SDK writes Python's own error here. componentize-py buries it in Rust backtraces.
        match fs::read_to_string(&report) {
            Ok(report) if !report.is_empty() => bail!("{}", report.trim_end()),
            _ => return Err(error),
        }
    }
    files::read(&component)
}

/// Returns the folder of programs in a virtual environment that contains pip and componentize-py.
fn install_componentizer(job: &Job) -> Result<PathBuf> {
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
fn requirements(project: &Path) -> Result<Vec<String>> {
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

/// Installs exactly `requirements` in `work`. pip runs only when they have changed.
fn install_dependencies(job: &Job, programs: &Path, work: &Path, requirements: &[String]) -> Result<()> {
    let (packages, stamp) = (work.join(PACKAGES), work.join("installed.txt"));
    let wanted = format!("Python {PYTHON}\n{}", requirements.join("\n"));
    if packages.is_dir() && fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    files::write(&stamp, "")?;
    let emptied = if packages.exists() { fs::remove_dir_all(&packages) } else { Ok(()) };
    emptied
        .and_then(|()| fs::create_dir(&packages))
        .with_context(|| format!("cannot replace {}", packages.display()))?;

    if !requirements.is_empty() {
        // No version matches, so not even a dependency can pull in someone else's package named toolcrib.
        let constraints = work.join("constraints.txt");
        files::write(&constraints, "toolcrib<0\n")?;
        let mut pip = pip_install(job, programs);
        pip.args(["--no-compile", "--platform", "any", "--python-version", PYTHON]);
        pip.arg("--constraint").arg(constraints).arg("--target").arg(&packages).arg("--").args(requirements);
        if let Err(error) = job.run("installing dependencies", &mut pip, INSTALL_PYTHON) {
            bail!("{error:#}\n  help: each dependency needs a pure-Python wheel (py3-none-any)");
        }
    }
    files::write(&stamp, &wanted)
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
