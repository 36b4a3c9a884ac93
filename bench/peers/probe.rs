//! Measuring in a new process: this program again, with a flag and some numbers.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

/// What the process printed, which is JSON.
pub fn run<T: DeserializeOwned>(flag: &str, numbers: &[usize]) -> Result<T> {
    let mut command = Command::new(std::env::current_exe()?);
    let output =
        command.arg(flag).args(numbers.iter().map(usize::to_string)).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{flag} {numbers:?} failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}
