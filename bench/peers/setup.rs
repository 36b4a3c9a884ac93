//! What the rows share: the folder that `scripts/bench` filled, a runtime, and a sandbox.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use toolcrib::{Context, Grants, PluginSettings, Registry, Sandbox, SandboxBuilder};

use crate::common::work::Work;
use crate::common::{self, guests};
use crate::timing::{self, Contender};

pub struct Setup {
    pub dir: PathBuf,
    pub runtime: Runtime,
    pub context: Context,
}

/// A sandbox with the default settings and an empty cache.
pub struct ColdSandbox {
    pub sandbox: Sandbox,
    pub scratch: TempDir,
}

impl Setup {
    pub fn new(dir: PathBuf) -> Result<Setup> {
        Ok(Setup { dir, runtime: common::runtime()?, context: Context::new("bench") })
    }

    /// Reads a compiled guest, such as `rust-bare` or `go-sdk-50`.
    pub fn guest(&self, name: &str) -> Result<Vec<u8>> {
        guests::read(&self.dir.join(format!("guests/{name}.wasm")))
    }

    pub fn cold_sandbox(&self) -> Result<ColdSandbox> {
        self.cold_sandbox_from(Sandbox::builder())
    }

    /// One that compiles as the command does.
    pub fn cold_sandbox_with_worker(&self) -> Result<ColdSandbox> {
        self.cold_sandbox_from(Sandbox::builder().compile_worker(env!("CARGO_BIN_EXE_toolcrib")))
    }

    fn cold_sandbox_from(&self, builder: SandboxBuilder) -> Result<ColdSandbox> {
        let scratch = tempfile::tempdir_in(&self.dir)?;
        Ok(ColdSandbox { sandbox: builder.cache_dir(scratch.path().join("cache")).build()?, scratch })
    }

    /// Loads one plugin into a new registry. Returns the registry, and the load time in seconds.
    pub fn load(&self, cold: &ColdSandbox, wasm: Vec<u8>) -> Result<(Registry, f64)> {
        let (registry, started) = (Registry::new(), Instant::now());
        let plugin = self.runtime.block_on(cold.sandbox.load("guest", wasm, &PluginSettings::new()))?;
        let seconds = started.elapsed().as_secs_f64();
        registry.add_provider(plugin)?;
        Ok((registry, seconds))
    }

    /// Loads the guest `name` into `registry`, under that name.
    pub fn add_guest(
        &self,
        registry: &Registry,
        cold: &ColdSandbox,
        name: &str,
        grants: Grants,
    ) -> Result<()> {
        let settings = PluginSettings::new().grants(grants);
        let plugin = self.runtime.block_on(cold.sandbox.load(name, self.guest(name)?, &settings))?;
        registry.add_provider(plugin)?;
        Ok(())
    }

    /// A contender that calls `word_count` through `registry`.
    pub fn caller<'a>(&'a self, registry: &'a Registry, work: &'a Work) -> Contender<'a> {
        timing::repeated(&self.runtime, async || work.call(registry, "word_count", &self.context).await)
    }
}
