//! What goes wrong while setting up, as opposed to during a call.

use std::fmt;

/// Something for the operator to mend: a plugin that does not load, an invalid definition, a bad
/// setting. It may name host paths, so it is not for a model.
///
/// `{}` prints the message, and `{:#}` adds the help on a second line.
#[derive(Clone, PartialEq, Eq)]
pub struct Problem {
    kind: ProblemKind,
    message: String,
    help: Option<String>,
}

/// What a [`Problem`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProblemKind {
    /// A tool's name, schema or traits.
    Definition,
    /// A plugin's file.
    Plugin,
    /// A setting or a grant.
    Config,
    /// A model's reply, or a provider's limits.
    Format,
    /// The state store or the journal.
    Storage,
    /// An MCP server or connection.
    Mcp,
    /// The operating system.
    System,
}

impl Problem {
    /// A problem with no help.
    pub fn new(kind: ProblemKind, message: impl fmt::Display) -> Problem {
        Problem { kind, message: message.to_string(), help: None }
    }

    /// Adds what to do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Problem {
        self.help = Some(help.into());
        self
    }

    /// What it is about.
    pub fn kind(&self) -> ProblemKind {
        self.kind
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Puts words, such as a file's name, before the message.
    pub(crate) fn after(mut self, words: impl fmt::Display) -> Problem {
        self.message = format!("{words} {}", self.message);
        self
    }

    /// Puts a consequence after the message.
    pub(crate) fn and(mut self, consequence: &str) -> Problem {
        self.message = format!("{} ({consequence})", self.message);
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::text::printable(&self.message))?;
        match &self.help {
            Some(help) if f.alternate() => write!(f, "\n  help: {}", super::text::printable(help)),
            _ => Ok(()),
        }
    }
}

// `main` and `unwrap` print this form, and the help is what their reader needs.
impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl std::error::Error for Problem {}
