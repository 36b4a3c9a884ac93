//! Runs slow work on a plugin, such as compiling it, away from the threads that run calls.

use tokio::sync::oneshot;

use crate::tool::{Problem, ProblemKind};

/// The stack of a thread that compiles. Deeply nested input needs more than the default.
pub(super) const STACK_SIZE: usize = 8 << 20;

/// Like `spawn_blocking`, except that a runtime that shuts down does not wait for the work, and a
/// panic becomes a problem with the plugin.
pub(super) async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let (sender, receiver) = oneshot::channel();
    let thread = std::thread::Builder::new().name("toolcrib-compile".into()).stack_size(STACK_SIZE);
    thread
        .spawn(move || drop(sender.send(work())))
        .map_err(|error| Problem::caused_by(ProblemKind::System, "could not be compiled", error))?;
    receiver.await.unwrap_or_else(|_| Err(Problem::new(ProblemKind::Plugin, "crashed the compiler")))
}
