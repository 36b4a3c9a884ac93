//! Installs the programs that a JavaScript build runs: esbuild and ComponentizeJS.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::node::{INSTALL_NODE, offline_node};
use super::npm::npm;
use crate::files;
use crate::job::Job;

/// Returns the folder that has the packages which the SDK's `toolchain` folder lists.
pub fn install_tools(job: &Job, toolchain: &Path, node_version: &str) -> Result<PathBuf> {
    // The lock file pins every package, so its hash is the version.
    let mut version = DefaultHasher::new();
    files::read(&toolchain.join("package-lock.json"))?.hash(&mut version);
    job.installed_and_working(
        &format!("componentize-js-{:016x}", version.finish()),
        |folder| install(job, toolchain, folder),
        |folder| check(job, toolchain, folder, node_version),
    )
}

fn install(job: &Job, toolchain: &Path, folder: &Path) -> Result<()> {
    for file in ["package.json", "package-lock.json"] {
        fs::copy(toolchain.join(file), folder.join(file))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
    }
    let mut install = npm(job, &["ci", "--include=optional"]);
    job.run("installing esbuild and ComponentizeJS (once)", install.current_dir(folder), INSTALL_NODE)
        .map(drop)
}

/// Loading the tools would slow every build, so a pass is remembered for each version of Node.
fn check(job: &Job, toolchain: &Path, folder: &Path, node_version: &str) -> Result<()> {
    let passed = folder.join(".checked");
    let versions = fs::read_to_string(&passed).unwrap_or_default();
    if versions.lines().any(|version| version == node_version) {
        return Ok(());
    }
    let mut node = offline_node(job);
    node.arg("--no-warnings").arg(toolchain.join("check.js")).arg(folder);
    job.run("checking esbuild and ComponentizeJS", &mut node, INSTALL_NODE)?;
    files::write(&passed, format!("{versions}{node_version}\n"))
}
