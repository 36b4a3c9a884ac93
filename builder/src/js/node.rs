//! Runs Node, and checks its version.

use std::process::Command;

use anyhow::{Result, bail};

use crate::job::Job;

pub const INSTALL_NODE: &str =
    "get Node.js 20.19 or a later 20, or 22.12 or later, with npm, from https://nodejs.org";

/// Node, for a script that seldom uses the network. Reading extra certificates would triple its start-up
/// time, so their path goes in another variable, for a script that must run npm.
pub fn offline_node(job: &Job) -> Command {
    let mut node = job.command("node");
    node.env_remove("NODE_EXTRA_CA_CERTS");
    node.envs(std::env::var_os("NODE_EXTRA_CA_CERTS").map(|path| ("TOOLCRIB_EXTRA_CA_CERTS", path)));
    node
}

/// Returns Node's version, if the toolchain runs on it.
pub fn check_node(job: &Job) -> Result<String> {
    let printed = job.run("looking for Node.js", job.command("node").arg("--version"), INSTALL_NODE)?;
    let version = printed.trim().trim_start_matches('v');
    check_version(version).map(|()| version.to_owned())
}

/// The range is that of oxc-minify, which ComponentizeJS loads. Outside it, npm skips that package's
/// native code, and still succeeds.
fn check_version(version: &str) -> Result<()> {
    let mut numbers = version.split('.').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor)))
            if !matches!((major, minor), (20, 19..) | (22, 12..) | (23.., _)) =>
        {
            bail!("Node.js {version} is not supported: {INSTALL_NODE}")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::check_version;
    use crate::assets;
    use crate::js::bundle::SDK;

    #[test]
    fn versions_in_the_range_are_accepted() {
        for version in ["20.19.0", "20.20.2", "22.12.0", "23.0.0", "24.3.0", "26.0.0-nightly1"] {
            check_version(version).unwrap();
        }
    }

    #[test]
    fn a_refusal_names_the_version_and_the_range() {
        for version in ["18.20.5", "20.18.3", "21.0.0", "21.7.3", "22.0.0", "22.11.0"] {
            let error = check_version(version).unwrap_err().to_string();
            assert!(error.contains(version) && error.contains("20.19 or a later 20, or 22.12 or later"));
        }
    }

    #[test]
    fn the_range_is_the_one_that_the_toolchain_and_the_sdk_declare() {
        let read = |file| -> Value {
            serde_json::from_slice(assets::under(SDK).find(|(path, _)| *path == file).unwrap().1).unwrap()
        };
        let lock = read("toolchain/package-lock.json");
        for package in [&lock["packages"]["node_modules/oxc-minify"], &read("package.json")] {
            assert_eq!(package["engines"]["node"], "^20.19.0 || >=22.12.0");
        }
    }
}
