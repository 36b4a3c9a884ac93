//! Folders of many distinct plugins, and the time and memory that a new process needs to load one.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use toolcrib::{Folder, Overrides, PluginSettings, Registry, Sandbox};

use crate::common::process;
use crate::common::work::Work;
use crate::setup::Setup;

/// The flag that makes this program run [`probe_in_this_process`] and print the result.
pub const PROBE_FLAG: &str = "--probe";

#[derive(Serialize, Deserialize)]
pub struct Probe {
    /// The time from before the sandbox is created until the first call returns.
    pub seconds: f64,
    /// Resident bytes after the first call.
    pub memory: f64,
    /// Resident bytes after every plugin has been called.
    pub memory_after_calling_all: f64,
}

pub fn cache_dir(setup: &Setup) -> PathBuf {
    setup.dir.join("fleet/cache")
}

fn plugins_dir(setup: &Setup, count: usize) -> PathBuf {
    setup.dir.join(format!("fleet/{count}"))
}

pub fn tool_name(number: usize) -> String {
    format!("p{number}_word_count")
}

/// Writes `count` copies of the bare Rust guest. A custom section gives each its own hash, so each
/// is compiled, cached and loaded separately.
pub fn write(setup: &Setup, count: usize) -> Result<()> {
    let (dir, bare) = (plugins_dir(setup, count), setup.guest("rust-bare")?);
    fs::create_dir_all(&dir)?;
    for number in 0..count {
        let section = format!("\0\x0d\x04copy{number:08}");
        fs::write(dir.join(format!("p{number}.wasm")), [&bare, section.as_bytes()].concat())?;
    }
    Ok(())
}

pub async fn load(setup: &Setup, count: usize) -> Result<Registry> {
    let sandbox = Sandbox::builder().cache_dir(cache_dir(setup)).build()?;
    let folder =
        Folder::new(plugins_dir(setup, count)).sandbox(sandbox).data_dir(setup.dir.join("fleet/data"));
    let folder = (0..count).fold(folder, |folder, number| {
        let settings = PluginSettings::new().overrides(Overrides::new().prefix(format!("p{number}_")));
        folder.plugin(&format!("p{number}"), settings)
    });
    let registry = Registry::new();
    let watch = folder.load(&registry).await?;
    ensure!(registry.len() == count, "{} of {count} plugins loaded: {:?}", registry.len(), watch.problems());
    Ok(registry)
}

/// Measures a start with `count` plugins, in a new process.
pub fn probe(count: usize) -> Result<Probe> {
    crate::probe::run(PROBE_FLAG, &[count])
}

/// Measures a start with `count` plugins, in this process.
pub fn probe_in_this_process(setup: &Setup, count: usize) -> Result<Probe> {
    setup.runtime.block_on(async {
        let (work, started) = (Work::small(), Instant::now());
        let registry = load(setup, count).await?;
        work.call(&registry, &tool_name(0), &setup.context).await?;
        let (seconds, memory) =
            (started.elapsed().as_secs_f64(), process::memory(std::process::id())? as f64);
        for number in 0..count {
            work.call(&registry, &tool_name(number), &setup.context).await?;
        }
        let memory_after_calling_all = process::memory(std::process::id())? as f64;
        Ok(Probe { seconds, memory, memory_after_calling_all })
    })
}
