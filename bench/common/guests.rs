//! Guests, and variations on their bytes.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// The key under which [`version`] `number` answers, as long as `words`.
fn version_key(number: usize) -> String {
    format!("{number:05}")
}

/// `bench_rust_bare` with another key in its answer, so that an answer shows which version gave it.
pub fn version(bare: &[u8], number: usize) -> Result<Vec<u8>> {
    ensure!(number < 100_000, "there are only 100,000 versions");
    let at =
        memchr::memmem::find(bare, br#"{"words":"#).context("the guest does not hold its answer's key")?;
    let mut wasm = bare.to_vec();
    wasm[at + 2..at + 7].copy_from_slice(version_key(number).as_bytes());
    Ok(wasm)
}
