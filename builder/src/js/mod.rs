//! JavaScript and TypeScript: esbuild bundles the project, StarlingMonkey runs the bundle's top level, and
//! the plugin is a snapshot of the result. A script in the SDK's `toolchain` folder does that in Node.

mod bundle;
mod locked;
mod node;
mod npm;
pub mod server;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::files;
use crate::job::Job;
use crate::toolchain::{Built, Toolchain};
use bundle::{SDK, bundle};
use node::{INSTALL_NODE, check_node, offline_node};
use npm::{NPM, npm};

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
    let node_version = check_node(job)?;
    let dependencies = dependencies(job.project)?;
    install_dependencies(job, &dependencies)?;

    let built = Built::from(bundle(job, &node_version, None)?);
    Ok(Built { type_check: type_check(job, &dependencies), ..built })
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
