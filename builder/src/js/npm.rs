//! Runs npm.

use std::process::Command;

use crate::job::Job;

pub const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// Install scripts are turned off. They build native code, which no plugin can use.
pub fn npm(job: &Job, arguments: &[&str]) -> Command {
    let mut npm = job.command(NPM);
    npm.args(arguments).args(["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    npm
}
