//! Sampling the process's resource usage, and checking that it levels off.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Result, ensure};

use crate::common::process;

pub const RESOURCE_COUNT: usize = 5;

/// Each resource, and how much it may grow before that counts as a leak. Memory grows in steps,
/// because the pool keeps up to 2 MiB for each slot in which a guest has used a lot of memory.
const RESOURCES: [(&str, u64); RESOURCE_COUNT] =
    [("memory, KiB", 16 << 10), ("descriptors", 2), ("mappings", 24), ("threads", 3), ("cache, KiB", 512)];

pub struct Sample([u64; RESOURCE_COUNT]);

impl Sample {
    pub fn take(cache: &Path) -> Result<Sample> {
        let pid = std::process::id();
        Ok(Sample([
            process::memory(pid)? >> 10,
            fs::read_dir("/proc/self/fd")?.count() as u64,
            fs::read_to_string("/proc/self/maps")?.lines().count() as u64,
            process::status(pid, "Threads")?,
            cache_bytes(cache)? >> 10,
        ]))
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|amount| amount.to_string()).join(" | "))
    }
}

pub fn heading() -> String {
    RESOURCES.map(|(name, _)| name).join(" | ")
}

pub fn cache_bytes(cache: &Path) -> Result<u64> {
    fs::read_dir(cache.join("compiled"))?.map(|entry| Ok(entry?.metadata()?.len())).sum()
}

/// Fails if a resource's median grew too much between the second and the last quarter of the samples.
/// The first quarter is ignored as warm-up.
pub fn check(samples: &[Sample]) -> Result<()> {
    let quarter = samples.len() / 4;
    let mut rising = Vec::new();
    for (resource, (name, allowed_growth)) in RESOURCES.into_iter().enumerate() {
        let [early, late] = [quarter, samples.len() - quarter].map(|start| {
            let mut amounts: Vec<_> =
                samples[start..][..quarter].iter().map(|sample| sample.0[resource]).collect();
            amounts.sort_unstable();
            amounts[quarter / 2]
        });
        if late > early + allowed_growth {
            rising.push(format!("{name}: from {early} to {late}"));
        }
    }
    ensure!(rising.is_empty(), "did not level off: {}", rising.join("; "));
    Ok(())
}
