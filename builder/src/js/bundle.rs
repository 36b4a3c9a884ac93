//! Runs the script in the SDK's `toolchain` folder, which bundles a project and takes its snapshot.

use std::path::Path;

use anyhow::Result;

use super::node::{INSTALL_NODE, offline_node};
use super::tools::install_tools;
use crate::files;
use crate::job::Job;
use crate::snapshot::with_memory;

pub const SDK: &str = "guest-sdk/js";

/// Returns the plugin. `server` is the file that describes an MCP server, if the project is one.
pub fn bundle(job: &Job, node_version: &str, server: Option<&Path>) -> Result<Vec<u8>> {
    let toolchain = job.work_dir.join(SDK).join("toolchain");
    let tools = install_tools(job, &toolchain, node_version)?;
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
