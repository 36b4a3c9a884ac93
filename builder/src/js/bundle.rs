//! Runs the script in the SDK's `toolchain` folder, which bundles a project and takes its snapshot.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::npm::{INSTALL_NODE, npm};
use crate::files;
use crate::job::Job;
use crate::snapshot::with_memory;

pub const SDK: &str = "guest-sdk/js";

/// Returns the plugin. `server` is the file that describes an MCP server, if the project is one.
pub fn bundle(job: &Job, server: Option<&Path>) -> Result<Vec<u8>> {
    let toolchain = job.work_dir.join(SDK).join("toolchain");
    let tools = install_tools(job, &toolchain)?;
    let memory = job.work_dir.join("memory.bin");
    let mut node = offline_node(job);
    // ComponentizeJS grows a WebAssembly memory in small steps, and each step starts a garbage
    // collection. Running those on other threads makes the first build three times slower.
    node.args(["--single-threaded-gc", "--no-warnings"]);
    node.arg(toolchain.join("build.js")).arg(tools).arg(&memory).args(server);
    let printed = job.run("bundling and starting the plugin", &mut node, INSTALL_NODE)?;
    let (engine, notes) = printed.split_once('\n').unwrap_or((&printed, ""));
    job.show_notes(notes);
    with_memory(&files::read(Path::new(engine.trim_end()))?, &files::read(&memory)?)
}

/// Node, for a script that seldom uses the network. Reading extra certificates would triple its start-up
/// time, so their path goes in another variable, for a script that must run npm.
pub fn offline_node(job: &Job) -> Command {
    let mut node = job.command("node");
    node.env_remove("NODE_EXTRA_CA_CERTS");
    node.envs(std::env::var_os("NODE_EXTRA_CA_CERTS").map(|path| ("TOOLCRIB_EXTRA_CA_CERTS", path)));
    node
}

/// With an old Node, npm only warns, and skips the native packages that need a newer one.
pub fn check_node(job: &Job) -> Result<()> {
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
