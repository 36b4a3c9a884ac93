//! The trait through which an embedder watches calls.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::AnyTool;
use crate::tool::{BoxFuture, Context, Error, Output};

/// Is notified of every call. After [`start`](Observer::start) comes exactly one of
/// [`complete`](Observer::complete) and [`error`](Observer::error), even if the call is cancelled. The
/// methods run on the call's own task, so they must not block.
///
/// ```
/// use toolcrib::{Call, Observer, Output, Registry};
///
/// struct Timer;
///
/// impl Observer for Timer {
///     fn complete(&self, call: &Call, _output: &Output) {
///         println!("{} took {:?}", call.tool.name(), call.elapsed());
///     }
/// }
///
/// Registry::new().observe(Timer);
/// ```
#[allow(unused_variables)]
pub trait Observer: Send + Sync + 'static {
    /// A call's arguments have been validated, and it is about to run. Return an id to replace the
    /// call's id; if several observers return one, the first is used.
    fn start(&self, call: &Call) -> Option<String> {
        None
    }

    /// A person has approved the call, which is about to run.
    fn approved(&self, call: &Call) {}

    /// The call succeeded.
    fn complete(&self, call: &Call, output: &Output) {}

    /// The call failed, was refused approval or was cancelled.
    fn error(&self, call: &Call, error: &Error) {}

    /// A call never started: its tool is unknown or not allowed, its arguments are invalid, or its user has
    /// reached a limit.
    fn refused(&self, name: &str, context: &Context, error: &Error) {}

    /// Is asked before each call. An observer that has fallen behind can return a future, which the call
    /// waits for. It should be brief, because every call in the registry waits.
    fn catch_up(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }
}

impl<O: Observer> Observer for Arc<O> {
    fn start(&self, call: &Call) -> Option<String> {
        O::start(self, call)
    }

    fn approved(&self, call: &Call) {
        O::approved(self, call);
    }

    fn complete(&self, call: &Call, output: &Output) {
        O::complete(self, call, output);
    }

    fn error(&self, call: &Call, error: &Error) {
        O::error(self, call, error);
    }

    fn refused(&self, name: &str, context: &Context, error: &Error) {
        O::refused(self, name, context, error);
    }

    fn catch_up(&self) -> Option<BoxFuture<'_, ()>> {
        O::catch_up(self)
    }
}

/// A call in progress, as observers and the approval hook see it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The tool that runs.
    pub tool: AnyTool,
    /// The model's arguments after repair, with secrets masked. Hidden arguments are left out.
    pub arguments: Value,
    /// The caller's context, with the call's id.
    pub context: Context,
    /// When it started.
    pub started: SystemTime,
    /// What came of asking a person, if its tool needs approval. It is `Pending` until they have answered.
    pub approval: Option<Approval>,
    /// How long that took.
    pub(crate) approval_time: Duration,
    /// Tells it from other calls, even those with the same id.
    #[cfg(feature = "storage")]
    pub(crate) serial: i64,
    clock: Instant,
}

/// What came of asking a person about one call. Only `Granted` lets it run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// The person agreed.
    Granted,
    /// The person did not, for this reason, which the model reads.
    Refused(String),
    /// There is no answer yet. An approver returns this to end the call, and make it again with the answer.
    /// For a call that a plugin makes, it counts as `Unanswered`.
    Pending,
    /// Nobody could be asked, or nobody answered. The text says which.
    Unanswered(String),
}

impl Approval {
    /// A refusal with no reason given.
    pub fn declined() -> Approval {
        Approval::Refused("the user declined it".into())
    }

    /// The name in the journal: `granted`, `refused`, `pending` or `unanswered`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Approval::Granted => "granted",
            Approval::Refused(_) => "refused",
            Approval::Pending => "pending",
            Approval::Unanswered(_) => "unanswered",
        }
    }
}

impl Call {
    /// Creates a call that starts now, for testing an observer or an approval hook.
    pub fn new(tool: AnyTool, arguments: Value, context: Context) -> Call {
        let (started, clock) = (SystemTime::now(), Instant::now());
        Call {
            tool,
            arguments,
            context,
            started,
            approval: None,
            approval_time: Duration::ZERO,
            #[cfg(feature = "storage")]
            serial: rand::random(),
            clock,
        }
    }

    /// The time since it started.
    pub fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }
}
