//! Building and reading the guests in `tests/fixtures`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::common::guests;

/// The repository's root.
fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn build() -> Result<()> {
    let status = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--release", "--target", "wasm32-wasip2", "--target-dir"])
        .arg(root().join("target/guests"))
        .current_dir(root().join("tests/fixtures"))
        .status()?;
    ensure!(status.success(), "the guests in tests/fixtures did not build");
    Ok(())
}

pub fn read(name: &str) -> Result<Vec<u8>> {
    guests::read(&root().join(format!("target/guests/wasm32-wasip2/release/{name}.wasm")))
}
