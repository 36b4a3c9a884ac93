//! How the command ends: its exit status, and the text of an error.

use std::fmt::Display;
use std::process::ExitCode;

use toolcrib::{Problem, ProblemKind};

/// The exit status for wrong usage or configuration. A failed call or check exits with 1.
const USAGE_ERROR: u8 = 2;

/// An error in how the command was used. It exits with the same status as an invalid configuration.
pub fn usage_error(message: impl Display) -> Problem {
    Problem::new(ProblemKind::Config, message)
}

pub fn status(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn status_for(error: &anyhow::Error) -> ExitCode {
    match error.downcast_ref::<Problem>().map(Problem::kind) {
        Some(ProblemKind::Config) => ExitCode::from(USAGE_ERROR),
        _ => ExitCode::FAILURE,
    }
}

/// Lists an error and its causes, as far as the first [`Problem`]. A problem's message already includes
/// its cause, and it comes with its help.
pub fn explain(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        if let Some(problem) = cause.downcast_ref::<Problem>() {
            parts.push(format!("{problem:#}"));
            break;
        }
        parts.push(cause.to_string());
    }
    parts.join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problems_cause_is_printed_once() {
        let problem = usage_error("cannot read a: denied").with_source("denied").with_help("allow it");
        let error = anyhow::Error::new(problem).context("no start");
        assert_eq!(explain(&error), "no start: cannot read a: denied\n  help: allow it");
    }
}
