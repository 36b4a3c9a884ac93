//! Reading compiled guests, and patching one to make distinguishable versions of it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// The JSON key in the result of [`version`] `number`. It has the same length as `words`, which it replaces.
fn version_key(number: usize) -> String {
    format!("{number:05}")
}

/// Patches `bench_rust_bare` to use `number` as its result's key, so that a result shows which version ran.
pub fn version(bare: &[u8], number: usize) -> Result<Vec<u8>> {
    ensure!(number < 100_000, "there are only 100,000 versions");
    let offset =
        memchr::memmem::find(bare, br#"{"words":"#).context("the guest does not hold its answer's key")?;
    let mut wasm = bare.to_vec();
    wasm[offset + 2..offset + 7].copy_from_slice(version_key(number).as_bytes());
    Ok(wasm)
}
