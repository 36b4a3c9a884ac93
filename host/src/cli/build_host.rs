//! What the builder needs from the command: a spinner for its steps, and a sandbox.

use std::time::Duration;

use anyhow::{Context as _, Result};
use tokio::runtime::Handle;
use toolcrib::{Context, Dir, Grants, Limits, PluginSettings, Registry, Sandbox, json};
use toolcrib_builder::{Host, Mount};

use crate::terminal;

/// The limits on a project's top-level code. They only stop code that would never end.
const TOP_LEVEL_TIMEOUT: Duration = Duration::from_secs(600);
const TOP_LEVEL_MEMORY: usize = 2 << 30;

/// Serves one build. It shows the current step until it is dropped.
pub struct BuildHost {
    project: String,
    sandbox: Sandbox,
    runtime: Handle,
    task: terminal::Task,
}

impl BuildHost {
    pub fn new(project: &str, sandbox: &Sandbox) -> BuildHost {
        let (project, sandbox) = (project.to_owned(), sandbox.clone());
        BuildHost { project, sandbox, runtime: Handle::current(), task: terminal::Task::default() }
    }

    fn settings(&self, mounts: &[Mount]) -> Result<PluginSettings> {
        let cache = self.sandbox.cache_dir().and_then(|dir| dir.canonicalize().ok());
        let mut grants = Grants::new();
        for mount in mounts {
            let dir = Dir::new(&mount.host, mount.guest)?;
            // The sandbox lets no plugin write to the compile cache.
            let overlaps =
                |cache: &std::path::PathBuf| cache.starts_with(dir.host()) || dir.host().starts_with(cache);
            let is_writable = mount.is_writable && !cache.as_ref().is_some_and(overlaps);
            grants = grants.dir(if is_writable { dir.writable() } else { dir });
        }
        let mut limits = Limits::default();
        (limits.fuel, limits.timeout) = (i64::MAX.cast_unsigned(), TOP_LEVEL_TIMEOUT);
        (limits.memory, limits.output) = (TOP_LEVEL_MEMORY, TOP_LEVEL_MEMORY);
        Ok(PluginSettings::new().grants(grants).limits(limits))
    }
}

impl Host for BuildHost {
    fn begin_step(&self, name: &str) {
        self.task.show(format!("{}: {name}", self.project));
    }

    fn note(&self, text: &str) {
        terminal::note(&format!("{}: {text}", self.project));
    }

    fn run_plugin(&self, plugin: Vec<u8>, mounts: &[Mount]) -> Result<Vec<u8>> {
        self.runtime.block_on(async {
            let plugin = self.sandbox.load(&self.project, plugin, &self.settings(mounts)?).await?;
            let tool = plugin.tools().first().context("the plugin has no tool")?.name().to_owned();
            let registry = Registry::new();
            registry.add_provider(plugin)?;
            let mut output = registry.call(&tool, json!({}), &Context::default()).await?;
            Ok(output.attachments.pop().context("the result has no attachment")?.bytes)
        })
    }
}
