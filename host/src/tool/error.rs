//! How a call fails.

use std::any::Any;
use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Output, Usage, text};

/// A failed call. Its message is safe to give to a model: it names the tool and the cause, and has no
/// backtrace, host path or advice on widening a grant.
///
/// ```
/// use toolcrib::{Error, ErrorKind};
///
/// let error = Error::from("no such city");
/// assert_eq!(error.kind(), ErrorKind::ToolError);
/// ```
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    /// Where the cause starts in `message`, after the tool's name.
    reason_start: usize,
    retry_after: Option<Duration>,
    output: Output,
}

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No tool has that name.
    UnknownTool,
    /// The tool is disabled, or outside the view or the user's roles, or the call was not approved.
    NotAllowed,
    /// The arguments do not match the schema.
    InvalidArguments,
    /// The tool ran and reported a failure.
    ToolError,
    /// The guest used all its fuel.
    OutOfFuel,
    /// The call exceeded its time limit.
    Timeout,
    /// The guest needed more memory than its limit.
    OutOfMemory,
    /// The arguments, the output or something else exceeded its limit.
    LimitExceeded,
    /// The output is malformed or does not match the output schema.
    InvalidOutput,
    /// The tool panicked, overflowed its stack or exited.
    Trap,
    /// The caller cancelled the call.
    Cancelled,
    /// The host has no room for the call now: too many are waiting, others hold the memory that it needs, or
    /// its user has reached a limit.
    Busy,
    /// The tool's server, code or store cannot be reached now.
    Unavailable,
}

impl ErrorKind {
    /// The name in JSON output, such as `out-of-fuel`.
    pub fn as_str(self) -> &'static str {
        match self {
            ErrorKind::UnknownTool => "unknown-tool",
            ErrorKind::NotAllowed => "not-allowed",
            ErrorKind::InvalidArguments => "invalid-arguments",
            ErrorKind::ToolError => "tool-error",
            ErrorKind::OutOfFuel => "out-of-fuel",
            ErrorKind::Timeout => "timeout",
            ErrorKind::OutOfMemory => "out-of-memory",
            ErrorKind::LimitExceeded => "limit-exceeded",
            ErrorKind::InvalidOutput => "invalid-output",
            ErrorKind::Trap => "trap",
            ErrorKind::Cancelled => "cancelled",
            ErrorKind::Busy => "busy",
            ErrorKind::Unavailable => "unavailable",
        }
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Error {
    /// Creates an error of any kind. The registry puts the tool's name before `cause`.
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Error {
        Error(Box::new(Inner {
            kind,
            message: format!("{cause:#}"),
            reason_start: 0,
            retry_after: None,
            output: Output::default(),
        }))
    }

    /// Creates the error for a tool's own failure, as in `.map_err(Error::tool)?`.
    pub fn tool(cause: impl fmt::Display) -> Error {
        Error::new(ErrorKind::ToolError, cause)
    }

    /// Creates the error for a tool's own failure, with the output's data, instruction and attachments.
    pub fn from_output(mut output: Output) -> Error {
        let message = output.message.take().filter(|message| !message.is_empty());
        let mut error = Error::tool(message.as_deref().unwrap_or("failed without a message"));
        error.0.output = output;
        error
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The tool's name and the cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The message without the tool's name.
    pub fn reason(&self) -> &str {
        &self.0.message[self.0.reason_start..]
    }

    /// What came with the failure: data, an instruction, attachments and usage.
    pub fn output(&self) -> &Output {
        &self.0.output
    }

    /// What a sandboxed call had used when it failed.
    pub fn usage(&self) -> Option<Usage> {
        self.0.output.usage
    }

    /// How long to wait before trying again, if the user has reached a limit.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The object that `toolcrib call --json` prints.
    pub fn to_json(&self) -> Value {
        let mut error = json!({ "kind": self.kind().as_str(), "message": self.message() });
        if let Some(wait) = self.retry_after() {
            error["retry_after"] = wait.as_secs().into();
        }
        let mut object =
            serde_json::Map::from_iter([("status".into(), "error".into()), ("error".into(), error)]);
        self.0.output.write_parts(&mut object);
        Value::Object(object)
    }

    pub(crate) fn output_mut(&mut self) -> &mut Output {
        &mut self.0.output
    }

    pub(crate) fn with_usage(mut self, usage: Option<Usage>) -> Error {
        self.0.output.usage = usage;
        self
    }

    pub(crate) fn set_reason(&mut self, reason: &str) {
        self.0.message = [&self.0.message[..self.0.reason_start], reason].concat();
    }

    pub(crate) fn with_ending(mut self, ending: &str) -> Error {
        self.0.message.push_str(ending);
        self
    }

    /// Puts the name of the tool before the message.
    pub(crate) fn with_tool_name(mut self, tool: &str) -> Error {
        // If the error already names a tool, it came from another call that this tool made. Its kind,
        // such as `unknown-tool`, would mislead this tool's caller.
        if self.0.reason_start > 0 {
            self.0.kind = ErrorKind::ToolError;
        }
        let name = format!("{}: ", text::one_line(tool, 256));
        self.0.message.insert_str(0, &name);
        self.0.reason_start = name.len();
        self
    }

    /// A user has reached a limit. The wait is rounded up to whole seconds.
    pub(crate) fn retry_later(cause: impl fmt::Display, wait: Duration) -> Error {
        let wait = Duration::from_secs((wait.as_secs_f64().ceil() as u64).max(1));
        let cause = format_args!("{cause}; try again in {}", humantime::format_duration(wait));
        let mut error = Error::new(ErrorKind::Busy, cause);
        error.0.retry_after = Some(wait);
        error
    }

    pub(crate) fn needs_user(reason: impl fmt::Display) -> Error {
        Error::new(ErrorKind::NotAllowed, format_args!("{reason}, and this call has no user"))
    }

    pub(crate) fn cancelled() -> Error {
        Error::new(ErrorKind::Cancelled, "the call was cancelled")
    }

    pub(crate) fn timed_out(limit: Duration) -> Error {
        Error::new(
            ErrorKind::Timeout,
            format_args!("did not finish within {}", humantime::format_duration(limit)),
        )
    }

    /// Something, such as "the output", is larger than `limit` bytes.
    pub(crate) fn too_large(what: &str, limit: usize) -> Error {
        Error::new(
            ErrorKind::LimitExceeded,
            format_args!("{what} exceeded the limit of {}", text::size(limit)),
        )
    }

    /// There are more than `limit` of something, such as "open files".
    pub(crate) fn too_many(what: &str, limit: usize) -> Error {
        Error::new(ErrorKind::LimitExceeded, format_args!("exceeded the limit of {limit} {what}"))
    }

    pub(crate) fn panicked(payload: &(dyn Any + Send)) -> Error {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Error::new(ErrorKind::Trap, format_args!("panicked: {}", message.unwrap_or("no message")))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

// Short, because `unwrap` and a failed `main` print it.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("kind", &self.kind())
            .field("message", &self.message())
            .finish_non_exhaustive()
    }
}

impl std::error::Error for Error {}

macro_rules! tool_error_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(cause: $source) -> Error {
                Error::tool(cause)
            }
        }
    )*};
}

tool_error_from!(String, &str, std::io::Error, serde_json::Error, Box<dyn std::error::Error + Send + Sync>);
