//! Installs an MCP server with npm, and builds it.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::bundle::bundle;
use super::node::{INSTALL_NODE, check_node};
use super::npm::npm;
use crate::files;
use crate::job::Job;
use crate::server::{MOUNT_INSTEAD, Package, Source, copy_source};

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

pub fn compile(job: &Job, source: &Source, description: &str) -> Result<Vec<u8>> {
    let node_version = check_node(job)?;
    match source {
        Source::Folder(folder) => {
            copy_source(folder, job.project)?;
            // npm reads only UTF-8.
            let manifest = files::read_text(&folder.join("package.json"))?;
            files::write(&job.project.join("package.json"), manifest)?;
            install(job)?;
        }
        Source::Package(package) => install_package(job, package)?,
    }
    let file = job.work_dir.join("server.json");
    files::write(&file, description)?;
    bundle(job, &node_version, Some(&file))
}

fn install_package(job: &Job, Package { name, wanted }: &Package) -> Result<()> {
    let manifest = json!({"private": true, "dependencies": {name: wanted}});
    files::write(&job.project.join("package.json"), manifest.to_string())?;
    // npx would take the registry from here too.
    let settings = Path::new(".npmrc");
    if settings.is_file() {
        files::write(&job.project.join(settings), files::read(settings)?)?;
    }
    let installed = install(job);
    // They may have a registry's token in them, and the server can bundle any of the project's files.
    files::write(&job.project.join(settings), "")?;
    installed?;

    let manifest = files::read_text(&job.project.join("node_modules").join(name).join("package.json"))?;
    if let Some(version) = serde_json::from_str::<Value>(&manifest).unwrap_or_default()["version"].as_str() {
        job.host.note(&format!("using {name} {version}"));
    }
    Ok(())
}

fn install(job: &Job) -> Result<()> {
    // A server that is bundled for release lists what it imports under `devDependencies`.
    let mut install = npm(job, &["install", "--no-save", "--include=dev", "--bin-links=false"]);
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
