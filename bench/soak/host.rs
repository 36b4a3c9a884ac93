//! The system under test: a watched plugin folder, its registry, and the checks on their results.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use tempfile::TempDir;
use toolcrib::{Context, Folder, Limits, Overrides, PluginSettings, Registry, Sandbox, Watch, json};

use crate::common::guests;
use crate::common::work::Work;
use crate::{fixtures, levels};

/// The cache space beyond what the initial plugins need. A few reloads fill it, so eviction is tested too.
const CACHE_HEADROOM: u64 = 2 << 20;
/// The number of calls in a burst, which is the default maximum that may run at once.
const BURST_CALLS: usize = 64;
const RELOAD_DEADLINE: Duration = Duration::from_secs(60);

pub struct Host {
    pub registry: Registry,
    pub context: Context,
    pub small: Work,
    pub large: Work,
    /// The newest version of the changing plugin that has answered.
    pub version: AtomicUsize,
    /// The number of successful calls that have added one to a stored counter.
    pub increments: AtomicU64,
    bare: Vec<u8>,
    _watch: Watch,
    scratch: TempDir,
}

impl Host {
    pub async fn open() -> Result<Host> {
        let (scratch, bare) = (tempfile::tempdir()?, fixtures::read("bench_rust_bare")?);
        let (plugins, cache) = (scratch.path().join("plugins"), scratch.path().join("cache"));
        fs::create_dir(&plugins)?;
        fs::write(plugins.join("changing.wasm"), guests::version(&bare, 0)?)?;
        fs::write(plugins.join("steady.wasm"), fixtures::read("bench_rust_sdk_1")?)?;
        for id in ["tight", "hasty"] {
            fs::write(plugins.join(format!("{id}.wasm")), fixtures::read("misbehaving")?)?;
        }

        // Only the `hasty` copy of the plugin has a short deadline. On a busy machine, that deadline
        // would expire before a call reached the limits that the `tight` copy tests.
        let (mut tight, mut hasty) = (Limits::default(), Limits::default());
        tight.fuel = 5_000_000;
        tight.memory = 4 << 20;
        tight.output = 64 << 10;
        hasty.timeout = Duration::from_millis(2);
        let prefixed = |prefix| PluginSettings::new().overrides(Overrides::new().prefix(prefix));
        let folder = Folder::new(plugins)
            .data_dir(scratch.path().join("data"))
            .plugin("changing", prefixed("changing_"))
            .plugin("tight", PluginSettings::new().limits(tight))
            .plugin("hasty", prefixed("hasty_").limits(hasty));

        let sandbox = Sandbox::builder().cache_dir(&cache);
        drop(folder.clone().sandbox(sandbox.clone().build()?).load(&Registry::new()).await?);
        let sandbox = sandbox.cache_size(levels::cache_bytes(&cache)? + CACHE_HEADROOM).build()?;
        let registry = Registry::new();
        let watch = folder.sandbox(sandbox).watch(&registry).await?;
        ensure!(watch.problems().is_empty(), "{:?}", watch.problems());
        Ok(Host {
            registry,
            context: Context::new("soak"),
            small: Work::small(),
            large: Work::sized(64 << 10),
            version: AtomicUsize::new(0),
            increments: AtomicU64::new(0),
            bare,
            _watch: watch,
            scratch,
        })
    }

    /// Uses every slot of the instance pool. The pool keeps a bounded number of slots warm. Without a
    /// burst, that number would still be rising at the end of a short run, and would look like a leak.
    pub async fn burst(&self) -> Result<()> {
        let Host { registry, context, large, .. } = self;
        try_join_all((0..BURST_CALLS).map(|_| registry.call("sleep", json!({"millis": 50}), context)))
            .await?;
        try_join_all((0..BURST_CALLS).map(|_| large.call(registry, "word_count", context))).await?;
        try_join_all((0..BURST_CALLS).map(|_| large.call_version(registry, "changing_word_count", context)))
            .await?;
        Ok(())
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.scratch.path().join("cache")
    }

    /// Renames a new version into the folder, and calls the plugin until that version answers.
    pub async fn replace(&self, number: usize) -> Result<()> {
        let staged = self.scratch.path().join("draft");
        fs::write(&staged, guests::version(&self.bare, number)?)?;
        fs::rename(staged, self.scratch.path().join("plugins/changing.wasm"))?;
        let started = Instant::now();
        while self.call_changing().await? != number {
            ensure!(started.elapsed() < RELOAD_DEADLINE, "version {number} never answered");
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    }

    /// Calls the plugin that is being replaced, which must never go back to an older version.
    pub async fn call_changing(&self) -> Result<usize> {
        let seen = self.version.load(Ordering::SeqCst);
        let version = self.small.call_version(&self.registry, "changing_word_count", &self.context).await?;
        ensure!(version >= seen, "version {version} answered after version {seen}");
        self.version.fetch_max(version, Ordering::SeqCst);
        Ok(version)
    }

    pub async fn increment(&self) -> Result<Option<u64>> {
        let output = self.registry.call("increment", json!({"scope": "plugin"}), &self.context).await?;
        self.increments.fetch_add(1, Ordering::SeqCst);
        Ok(output.data.and_then(|data| data["count"].as_u64()))
    }

    /// Checks that no write to the stored counter was lost.
    pub async fn check_state(&self) -> Result<()> {
        let (stored, increments) = (self.increment().await?, self.increments.load(Ordering::SeqCst));
        ensure!(stored == Some(increments), "the counter is {stored:?} after {increments} increments");
        Ok(())
    }
}
