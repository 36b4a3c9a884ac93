//! Installs an MCP server with npm, and builds it.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::bundle::bundle;
use super::locked;
use super::node::{INSTALL_NODE, check_node};
use super::npm::npm;
use crate::files;
use crate::job::Job;
use crate::server::{MOUNT_INSTEAD, Package, Server, Source, copy_source};
use crate::toolchain::{Built, Dependencies};

/// Some versions of npm prepare a dependency from git or a folder in spite of `--ignore-scripts`, and
/// read its own settings to do so. Variables override those settings, and reach any npm that npm starts.
const NO_CODE: [(&str, &str); 5] = [
    ("npm_config_ignore_scripts", "true"),
    ("npm_config_script_shell", NO_PROGRAM),
    ("npm_config_git", NO_PROGRAM),
    ("npm_config_allow_git", "none"),
    ("npm_config_allow_file", "none"),
];
const NO_PROGRAM: &str = "toolcrib-runs-no-code-from-a-server";

pub fn compile(job: &Job, Server { source, options, .. }: &Server, description: &str) -> Result<Built> {
    let node_version = check_node(job)?;
    let dependencies = match source {
        Source::Folder(folder) => {
            copy_source(folder, job.project)?;
            // npm reads only UTF-8.
            let manifest = files::read_text(&folder.join("package.json"))?;
            files::write(&job.project.join("package.json"), manifest)?;
            install(job, &["install", "--no-save"]).map(|()| Dependencies::new())?
        }
        Source::Package(package) => {
            let installed = install_package(job, package, options.locked.as_ref())?;
            options.check_changed(&installed)?;
            package.note_version(&installed, job.host);
            installed
        }
    };
    let file = job.work_dir.join("server.json");
    files::write(&file, description)?;
    Ok(Built { dependencies, ..bundle(job, &node_version, Some(&file))?.into() })
}

fn install_package(job: &Job, package: &Package, locked: Option<&Dependencies>) -> Result<Dependencies> {
    // A tag such as `latest` may have moved, so a locked package is asked for by its version.
    let version = locked.and_then(|locked| package.version_in(locked)).unwrap_or(&package.wanted);
    let manifest = json!({"private": true, "dependencies": {&package.name: version}});
    files::write(&job.project.join("package.json"), manifest.to_string())?;
    let lock_file = job.project.join("package-lock.json");
    if let Some(locked) = locked {
        files::write(&lock_file, locked::to_npm(&manifest, locked)?.to_string())?;
    }
    // npx would take the registry from here too.
    let settings = Path::new(".npmrc");
    if settings.is_file() {
        files::write(&job.project.join(settings), files::read(settings)?)?;
    }
    let installed = match locked {
        Some(_) => install(job, &["ci"]),
        None => install(
            job,
            &[
                "install",
                "--package-lock",
                "--save",
                "--lockfile-version=3",
                "--omit-lockfile-registry-resolved",
            ],
        ),
    };
    // They may have a registry's token in them, and the server can bundle any of the project's files.
    files::write(&job.project.join(settings), "")?;
    installed?;

    locked::from_npm(&files::read_text(&lock_file)?)
}

fn install(job: &Job, subcommand: &[&str]) -> Result<()> {
    // A server that is bundled for release lists what it imports under `devDependencies`.
    let mut install = npm(job, &[subcommand, &["--include=dev", "--bin-links=false"]].concat());
    install
        .args(["--install-links=false", "--engine-strict=false", "--prefix"])
        .arg(job.project)
        .envs(NO_CODE);
    job.run("installing the server", &mut install, INSTALL_NODE).map(drop).map_err(|error| {
        let text = format!("{error:#}");
        if ["ENOGIT", "EALLOW", NO_PROGRAM].iter().any(|sign| text.contains(sign)) {
            anyhow!(
                "{text}\n  help: it has a dependency from outside the registry, whose scripts npm would run; \
                 {MOUNT_INSTEAD}"
            )
        } else {
            error
        }
    })
}
