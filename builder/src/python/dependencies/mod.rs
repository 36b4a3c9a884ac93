//! Installs a project's dependencies: for the plugin, and natively for its tests.
//!
//! `resolve` chooses the versions, unless they are `locked`. Each package then comes from its pure wheel, or else its WebAssembly
//! wheel, or else as a `fallback` from another platform's.

mod fallback;
mod listed;
mod locked;
mod requirement;
mod resolve;
mod uv;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::pip::{self, INSTALL_PYTHON, PROGRAMS, PYTHON_PROGRAM};
use crate::job::Job;
use crate::toolchain::Dependencies;
use crate::{files, sources};
pub use listed::of_server;
pub use requirement::{MANIFEST, Requirement, manifest_text, of_plugin};
use resolve::{OTHER_PLATFORM, PYTHONS, Package, Source, WASM_PLATFORM};
use uv::{Uv, forbid_builds};

/// Changes when the same requirements would give other files.
const LAYOUT: u32 = 3;
/// No native wheel is for both this platform and the plugin's Python, so it selects pure wheels.
const PURE_PLATFORM: &str = "wasm32-pyodide2024";

/// The plugin's dependencies, installed.
pub struct Installed {
    pub folder: PathBuf,
    /// Tells this installation from every other, even of the same requirements. It ends with a line
    /// `NAME==VERSION` for each package.
    pub identity: String,
}

/// Installs the plugin's dependencies, unless the list is the same as last time. `advice` says what to do
/// about a package that has no wheel.
pub fn install(job: &Job, requirements: &[Requirement], advice: &str) -> Result<Installed> {
    let (folder, stamp) = places(job);
    match fs::read_to_string(stamp) {
        Ok(identity) if identity.starts_with(&wanted(requirements)) && folder.is_dir() => {
            Ok(Installed { folder, identity })
        }
        _ => install_anew(job, requirements, |uv| resolve::resolve(uv, requirements, advice))
            .map(|(installed, _)| installed),
    }
}

/// Installs what is `locked`, or else resolves `requirements`. It also returns what it installed.
pub fn install_locked(
    job: &Job,
    requirements: &[Requirement],
    locked: Option<&Dependencies>,
    advice: &str,
) -> Result<(Installed, Dependencies)> {
    let (installed, packages) = install_anew(job, requirements, |uv| match locked {
        Some(locked) => locked::read(locked),
        None => Ok(resolve::resolve(uv, requirements, advice)?
            .into_iter()
            .map(|it| resolve::with_wheels(uv, it))
            .collect()),
    })?;
    Ok((installed, locked::write(&packages)))
}

fn install_anew(
    job: &Job,
    requirements: &[Requirement],
    choose: impl FnOnce(&Uv) -> Result<Vec<Package>>,
) -> Result<(Installed, Vec<Package>)> {
    let (work, (folder, stamp)) = (job.work_dir.join("python"), places(job));
    files::write(&stamp, "")?;
    files::make_empty(&folder)?;
    let mut packages = Vec::new();
    if !requirements.is_empty() {
        let uv = Uv::new(job, &work)?;
        packages = choose(&uv)?;
        install_packages(&uv, &folder, &packages, requirements)?;
    }
    if !folder.join("tzdata").exists() {
        copy_time_zones(job, &folder)?;
    }
    let identity = wanted(requirements) + &Vec::from_iter(packages.iter().map(Package::pin)).join("\n");
    files::write(&stamp, &identity)?;
    Ok((Installed { folder, identity }, packages))
}

/// The folder of packages, and the file that says what is in it.
fn places(job: &Job) -> (PathBuf, PathBuf) {
    let work = job.work_dir.join("python");
    (work.join("site-packages"), work.join("installed.txt"))
}

fn wanted(requirements: &[Requirement]) -> String {
    format!("layout {LAYOUT}, Python {}\n{requirements:?}\n", PYTHONS[0])
}

fn install_packages(
    uv: &Uv,
    folder: &Path,
    packages: &[Package],
    requirements: &[Requirement],
) -> Result<()> {
    let install = |lines: Vec<String>, python: &str, platform: &str| {
        if lines.is_empty() {
            return Ok(());
        }
        let mut command = uv.pip("install", None);
        command.arg("--requirements").arg(uv.input("requirements.in", lines)?).arg("--target").arg(folder);
        // Some of the files are changed afterwards, so they must not be links into uv's cache.
        command.args([
            "--no-deps",
            "--link-mode=copy",
            "--python-version",
            python,
            "--python-platform",
            platform,
        ]);
        forbid_builds(&mut command, requirements);
        uv.run("installing dependencies", &mut command).map(drop)
    };
    let from = |source| packages.iter().filter(move |package| package.source == source);
    let is_locked =
        |wanted: &&Requirement| wanted.is_direct() && from(Source::Direct).any(|it| it.name == wanted.name);
    let direct = requirements.iter().filter(is_locked).map(|it| it.wanted.clone());
    install(from(Source::PureWheel).map(Package::line).collect(), PYTHONS[0], PURE_PLATFORM)?;
    install(from(Source::WasmWheel).map(Package::line).chain(direct).collect(), PYTHONS[0], WASM_PLATFORM)?;

    let others = packages.iter().filter_map(|package| match &package.source {
        Source::OtherPlatform { with_wasm } => Some((package, with_wasm.as_deref())),
        _ => None,
    });
    for (package, _) in others.clone() {
        let attempt = |python| install(vec![package.line()], python, OTHER_PLATFORM);
        attempt(PYTHONS[0])
            .or_else(|error| PYTHONS[1..].iter().find_map(|older| attempt(older).ok()).ok_or(error))?;
    }
    for (package, with_wasm) in others {
        let reason = fallback::describe(folder, package, with_wasm);
        fallback::remove_native_code(folder, package, &reason)?;
        uv.job.host.note(&format!("{reason}, so only its Python code is included"));
    }
    super::native::adapt(folder)
}

fn copy_time_zones(job: &Job, folder: &Path) -> Result<()> {
    let shared = pip::install_time_zones(job)?;
    sources::files(&shared)
        .try_for_each(|file| files::write(&folder.join(file.strip_prefix(&shared)?), files::read(&file)?))
}

/// Returns the Python of a virtual environment below `work` that has pytest and all the project's dependencies.
pub fn install_for_tests(job: &Job, work: &Path) -> Result<PathBuf> {
    let (environment, pytest) = (work.join("tests"), Requirement::parse("pytest"));
    let python = environment.join(PROGRAMS).join(format!("python{}", std::env::consts::EXE_SUFFIX));
    if !python.exists() {
        let mut venv = job.command(PYTHON_PROGRAM);
        venv.args(["-I", "-m", "venv", "--clear", "--without-pip"]).arg(&environment);
        job.run("making a Python environment", &mut venv, INSTALL_PYTHON)?;
    }
    let requirements =
        [requirement::of_plugin(job.project)?, requirement::of_tests(job.project)?, vec![pytest]].concat();
    let uv = Uv::new(job, work)?;
    let mut command = uv.pip("install", Some(&python));
    command
        .arg("--requirements")
        .arg(uv.input("requirements.in", requirements.iter().map(|it| it.line(None)))?);
    uv.exclude_sdk(&mut command)?;
    forbid_builds(&mut command, &requirements);
    uv.run("installing what the tests need", &mut command).context("the tests run on your own Python")?;
    Ok(python)
}
