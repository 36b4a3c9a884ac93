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

    /// The call succeeded.
    fn complete(&self, call: &Call, output: &Output) {}

    /// The call failed, was refused approval or was cancelled.
    fn error(&self, call: &Call, error: &Error) {}

    /// A call never started: its tool is unknown or not allowed, or its arguments are invalid.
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
    clock: Instant,
}

impl Call {
    /// Creates a call that starts now, for testing an observer or an approval hook.
    pub fn new(tool: AnyTool, arguments: Value, context: Context) -> Call {
        Call { tool, arguments, context, started: SystemTime::now(), clock: Instant::now() }
    }

    /// The time since it started.
    pub fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }
}
