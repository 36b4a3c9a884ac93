//! Taking a measurement in a new process, by running this program again.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

/// Runs this program with `flag` and `numbers` as its arguments, and parses its output as JSON.
pub fn run<T: DeserializeOwned>(flag: &str, numbers: &[usize]) -> Result<T> {
    let mut command = Command::new(std::env::current_exe()?);
    let output =
        command.arg(flag).args(numbers.iter().map(usize::to_string)).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{flag} {numbers:?} failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}
