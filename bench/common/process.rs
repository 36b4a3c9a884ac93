//! A process's resource usage, from Linux's `/proc`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};

/// Reads a numeric field of `/proc/PID/status`.
pub fn status(pid: u32, field: &str) -> Result<u64> {
    number(pid, "status", field)
}

fn number(pid: u32, file: &str, field: &str) -> Result<u64> {
    let fields = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
    let value = fields.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(value.and_then(|value| value.split_whitespace().next()).context("no such field")?.parse()?)
}

/// The process's resident memory in bytes. It includes guests' memory images, which are in-memory
/// files (memfd) and use memory even when they are not mapped.
pub fn memory(pid: u32) -> Result<u64> {
    Ok((status(pid, "RssAnon")? + status(pid, "RssFile")?) * 1024 + images(pid)?)
}

/// The same, with each page of a file divided among the processes that map it. These figures can be added up.
#[allow(dead_code, reason = "the soak test shares this file")]
pub fn share_of_memory(pid: u32) -> Result<u64> {
    let share = |field| number(pid, "smaps_rollup", field);
    Ok((share("Pss_Anon")? + share("Pss_File")?) * 1024 + images(pid)?)
}

fn images(pid: u32) -> Result<u64> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))?.flatten().map(|entry| entry.path());
    let images = descriptors
        .filter(|link| {
            fs::read_link(link).is_ok_and(|target| target.to_string_lossy().starts_with("/memfd:"))
        })
        .filter_map(|link| Some(fs::metadata(link).ok()?.blocks() * 512));
    Ok(images.sum())
}
