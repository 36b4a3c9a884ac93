//! The report of a name conflict between two tools.

use std::fmt;

/// A report that two tools had the same name, and which of them is used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The name that both tools have.
    pub name: String,
    /// The source of the tool that is used, such as "code" or "plugin `text`".
    pub winner: String,
    /// The source of the other tool.
    pub loser: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tool `{}` from {} replaces the one from {}", self.name, self.winner, self.loser)
    }
}
