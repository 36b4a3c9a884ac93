//! What goes wrong while setting up, as opposed to during a call.

use std::error::Error;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::text;

/// Something for the operator to fix: a plugin that does not load, an invalid definition, a bad
/// setting. It may name paths on the host, so do not show it to a model.
///
/// `{}` prints the message, and `{:#}` adds the help on a second line. The message is complete by
/// itself. Where another error caused the problem, [`source`](Error::source) returns that error too,
/// so that a program can inspect it. Two problems are equal if their kind, message and help are.
///
/// ```
/// use std::error::Error;
/// use std::io;
///
/// let problem = toolcrib::Dir::new("no/such/folder", "/notes").unwrap_err();
/// assert_eq!(problem.kind(), toolcrib::ProblemKind::Config);
/// assert_eq!(problem.help(), Some("create the directory, or correct the path"));
///
/// let cause = problem.source().and_then(|source| source.downcast_ref::<io::Error>());
/// assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::NotFound));
/// ```
#[derive(Clone)]
pub struct Problem {
    kind: ProblemKind,
    message: String,
    help: Option<String>,
    source: Option<Arc<dyn Error + Send + Sync>>,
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
    /// Creates a problem with no help and no source.
    pub fn new(kind: ProblemKind, message: impl fmt::Display) -> Problem {
        Problem { kind, message: message.to_string(), help: None, source: None }
    }

    /// Adds advice on how to fix the problem.
    pub fn with_help(mut self, help: impl Into<String>) -> Problem {
        self.help = Some(help.into());
        self
    }

    /// Records the error that caused the problem. The message does not change.
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Problem {
        self.source = Some(source.into().into());
        self
    }

    /// What the problem is about.
    pub fn kind(&self) -> ProblemKind {
        self.kind
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Advice on how to fix the problem, if there is any.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Creates a problem that reads "`context`: `source`", and keeps the source.
    pub(crate) fn caused_by(
        kind: ProblemKind,
        context: impl fmt::Display,
        source: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Problem {
        let source = source.into();
        Problem::new(kind, format_args!("{context}: {source}")).with_source(source)
    }

    /// Creates a problem with a setting or a grant.
    pub(crate) fn config(message: impl fmt::Display) -> Problem {
        Problem::new(ProblemKind::Config, message)
    }

    /// Creates a problem with a plugin's file.
    pub(crate) fn plugin(message: impl fmt::Display, help: impl Into<String>) -> Problem {
        Problem::new(ProblemKind::Plugin, message).with_help(help)
    }

    /// Like `plugin`, for a message that goes on to quote `source`. The quote is cut to one short line,
    /// because it may contain names that the plugin chose.
    pub(crate) fn plugin_caused_by(
        context: &str,
        source: impl fmt::Display + Into<Box<dyn Error + Send + Sync>>,
        help: &str,
    ) -> Problem {
        let quoted = text::one_line(&format!("{source:#}"), 400);
        Problem::plugin(format_args!("{context}: {quoted}"), help).with_source(source)
    }

    /// Puts `prefix`, such as a file's name, and a space before the message.
    pub(crate) fn with_prefix(mut self, prefix: impl fmt::Display) -> Problem {
        self.message = format!("{prefix} {}", self.message);
        self
    }

    /// Appends what happens as a result of the problem, in parentheses.
    pub(crate) fn with_consequence(mut self, consequence: &str) -> Problem {
        self.message = format!("{} ({consequence})", self.message);
        self
    }
}

impl PartialEq for Problem {
    fn eq(&self, other: &Problem) -> bool {
        (self.kind, &self.message, &self.help) == (other.kind, &other.message, &other.help)
    }
}

impl Eq for Problem {}

// The boxed source would opt out of these, though it is only ever read.
impl UnwindSafe for Problem {}
impl RefUnwindSafe for Problem {}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::printable(&self.message))?;
        match &self.help {
            Some(help) if f.alternate() => write!(f, "\n  help: {}", text::printable(help)),
            _ => Ok(()),
        }
    }
}

// `main` and `unwrap` print the debug form, and whoever reads that needs the help.
impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl Error for Problem {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as &dyn Error)
    }
}
