//! JavaScript and TypeScript: esbuild bundles the project, StarlingMonkey runs the bundle's top level, and
//! the plugin is a snapshot of the result. A script in the SDK's `toolchain` folder does that in Node.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::files;
use crate::job::Job;
use crate::snapshot::with_memory;
use crate::toolchain::{Built, Toolchain};

const INSTALL_NODE: &str = "get Node.js 20.19 or later, with npm, from https://nodejs.org";
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const SDK: &str = "guest-sdk/js";
const SDK_DEPENDENCY: &str = "file:.toolcrib/guest-sdk/js";

/// A project with one of these lock files uses another package manager, so npm must leave it alone.
const OTHER_LOCK_FILES: [(&str, &str); 3] =
    [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];

pub const TOOLCHAIN: Toolchain =
    Toolchain { markers: &["package.json"], sdk: &[SDK, "wit"], compile, test_runner };

fn test_runner(job: &Job) -> Result<Command> {
    let mut npm = job.command(NPM);
    npm.args(["test", "--"]);
    Ok(npm)
}

fn compile(job: &Job) -> Result<Built> {
    check_node(job)?;
    let dependencies = dependencies(job.project)?;
    install_dependencies(job, &dependencies)?;

    let toolchain = job.work_dir.join(SDK).join("toolchain");
    let tools = install_tools(job, &toolchain)?;
    let memory = job.work_dir.join("memory.bin");
    let mut node = offline_node(job);
    // ComponentizeJS grows a WebAssembly memory in small steps, and each step starts a garbage
    // collection. Running those on other threads makes the first build three times slower.
    node.args(["--single-threaded-gc", "--no-warnings"]);
    node.arg(toolchain.join("build.js")).arg(tools).arg(&memory);
    let engine = job.run("bundling and starting the plugin", &mut node, INSTALL_NODE)?;
    let component = with_memory(&files::read(Path::new(engine.trim_end()))?, &files::read(&memory)?)?;
    Ok(Built { component, type_check: type_check(job, &dependencies) })
}

/// Node, for a script that seldom uses the network. Reading extra certificates would triple its start-up
/// time, so their path goes in another variable, for a script that must run npm.
fn offline_node(job: &Job) -> Command {
    let mut node = job.command("node");
    node.env_remove("NODE_EXTRA_CA_CERTS");
    node.envs(std::env::var_os("NODE_EXTRA_CA_CERTS").map(|path| ("TOOLCRIB_EXTRA_CA_CERTS", path)));
    node
}

/// With an old Node, npm only warns, and skips the native packages that need a newer one.
fn check_node(job: &Job) -> Result<()> {
    let version = job.run("looking for Node.js", job.command("node").arg("--version"), INSTALL_NODE)?;
    let version = version.trim().trim_start_matches('v');
    let mut numbers = version.split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) if (major, minor) < (20, 19) => {
            bail!("Node.js {version} is too old: {INSTALL_NODE}")
        }
        _ => Ok(()),
    }
}

/// The names of the packages that the project asks for.
fn dependencies(project: &Path) -> Result<Vec<String>> {
    let path = project.join("package.json");
    let manifest: Value = serde_json::from_str(&files::read_text(&path)?)
        .with_context(|| format!("cannot read {}", path.display()))?;

    let is_local = |source: &str| source.starts_with("file:") || source.starts_with("link:");
    for section in ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"] {
        if manifest[section]["toolcrib"].as_str().is_some_and(|source| !is_local(source)) {
            bail!(
                "package.json asks a registry for `toolcrib`, but the SDK comes with this command\n  \
                 help: write \"toolcrib\": \"{SDK_DEPENDENCY}\""
            );
        }
    }
    let sections =
        ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest[key].as_object());
    Ok(sections.flat_map(|section| section.keys().cloned()).collect())
}

/// Finds an installed package as Node does. In a workspace, it may be in a parent folder.
fn find_package(project: &Path, name: &str) -> Option<PathBuf> {
    project.ancestors().map(|folder| folder.join("node_modules").join(name)).find(|path| path.is_dir())
}

fn install_dependencies(job: &Job, dependencies: &[String]) -> Result<()> {
    let Some(missing) = dependencies.iter().find(|name| find_package(job.project, name).is_none()) else {
        return Ok(());
    };
    if let Some((_, manager)) = OTHER_LOCK_FILES.iter().find(|(file, _)| job.project.join(file).exists()) {
        bail!("`{missing}` is not installed\n  help: run `{manager} install` in {}", job.project.display());
    }
    // `--no-save` follows a lock file but never writes one, so a build changes no source.
    let mut install = npm(job, &["install", "--no-save", "--include=dev", "--install-links=false"]);
    job.run("installing the project's packages", &mut install, INSTALL_NODE).map(drop)
}

/// esbuild removes types without checking them, so the check is the project's own TypeScript, if it has one.
fn type_check(job: &Job, dependencies: &[String]) -> Option<Command> {
    // `tsconfig.build.json` excludes the tests, so that an outdated test does not stop a build.
    let config =
        ["tsconfig.build.json", "tsconfig.json"].into_iter().find(|file| job.project.join(file).exists());
    let typescript = dependencies
        .iter()
        .find(|name| *name == "typescript")
        .and_then(|name| find_package(job.project, name));
    let mut tsc = offline_node(job);
    tsc.arg(typescript?.join("bin/tsc")).args(["--noEmit", "--project", config?]);
    Some(tsc)
}

fn install_tools(job: &Job, toolchain: &Path) -> Result<PathBuf> {
    // The lock file pins every package, so its hash is the version.
    let mut version = DefaultHasher::new();
    files::read(&toolchain.join("package-lock.json"))?.hash(&mut version);
    job.installed(&format!("componentize-js-{:016x}", version.finish()), |folder| {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(toolchain.join(file), folder.join(file))
                .with_context(|| format!("cannot write in {}", folder.display()))?;
        }
        let mut install = npm(job, &["ci", "--include=optional"]);
        job.run("installing esbuild and ComponentizeJS (once)", install.current_dir(folder), INSTALL_NODE)
            .map(drop)
    })
}

/// Install scripts are turned off. They build native code, which no plugin can use.
fn npm(job: &Job, arguments: &[&str]) -> Command {
    let mut npm = job.command(NPM);
    npm.args(arguments).args(["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    npm
}
