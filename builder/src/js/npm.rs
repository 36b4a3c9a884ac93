//! Runs npm.

use std::process::Command;

use crate::job::Job;

pub const INSTALL_NODE: &str = "get Node.js 20.19 or later, with npm, from https://nodejs.org";
pub const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// Install scripts are turned off. They build native code, which no plugin can use.
pub fn npm(job: &Job, arguments: &[&str]) -> Command {
    let mut npm = job.command(NPM);
    npm.args(arguments).args(["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    npm
}
