//! The time from replacing a plugin's file until calls reach the new version.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use toolcrib::{Folder, Registry, Watch};

use crate::common::guests;
use crate::common::work::Work;
use crate::report::{Goal, Report, Unit};
use crate::setup::{ColdSandbox, Setup};
use crate::timing::{Contender, interleave};

const DEADLINE: Duration = Duration::from_secs(120);

pub fn rename(setup: &Setup, report: &mut Report) -> Result<()> {
    let (watched, direct, bare, work) =
        (setup.cold_sandbox()?, setup.cold_sandbox()?, setup.guest("rust-bare")?, Work::small());
    let (registry, _watch) = watch(setup, &watched, &guests::version(&bare, 0)?)?;
    let (mut renamed_version, mut compiled_version) = (0, 0);
    let rename: Contender = Box::new(|| {
        renamed_version += 1;
        replace(setup, watched.scratch.path(), &guests::version(&bare, renamed_version)?, async || {
            Ok(work.call_version(&registry, "word_count", &setup.context).await? == renamed_version)
        })
    });
    let compile: Contender = Box::new(|| {
        compiled_version += 1;
        Ok(setup.load(&direct, guests::version(&bare, compiled_version)?)?.1)
    });
    let [rename, compile] = interleave(21, [rename, compile])?;
    let own = ("from a file's rename to its new answer", &rename);
    report.compare(own, ("compiling it", &compile), Unit::Seconds, Goal::Within(0.1));
    Ok(())
}

/// Watches a new folder that contains one plugin.
fn watch(
    setup: &Setup,
    ColdSandbox { sandbox, scratch }: &ColdSandbox,
    wasm: &[u8],
) -> Result<(Registry, Watch)> {
    let (registry, plugins) = (Registry::new(), scratch.path().join("plugins"));
    fs::create_dir(&plugins)?;
    fs::write(plugins.join("words.wasm"), wasm)?;
    let folder = Folder::new(plugins).sandbox(sandbox.clone()).data_dir(scratch.path().join("data"));
    let watch = setup.runtime.block_on(folder.watch(&registry))?;
    Ok((registry, watch))
}

/// Renames `wasm` over the plugin, and returns the seconds until `has_answered` is true.
fn replace(
    setup: &Setup,
    scratch: &Path,
    wasm: &[u8],
    has_answered: impl AsyncFn() -> Result<bool>,
) -> Result<f64> {
    fs::write(scratch.join("draft"), wasm)?;
    let started = Instant::now();
    fs::rename(scratch.join("draft"), scratch.join("plugins/words.wasm"))?;
    while !setup.runtime.block_on(has_answered())? {
        ensure!(started.elapsed() < DEADLINE, "the new version never answered");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(started.elapsed().as_secs_f64())
}
