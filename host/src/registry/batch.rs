//! Runs the calls from one model reply in parallel, in an order that respects their tools' traits.

use std::cell::{Cell, LazyCell};
use std::collections::HashSet;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use futures_util::Stream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Registry, ToolCall, ToolResult};
use crate::tool::{Context, Error, ErrorKind};

/// The maximum number of calls in one batch. Any further calls fail with `limit-exceeded`.
const MAX_CALLS: usize = 1024;
/// The maximum number of a batch's calls that run at once, so that one reply cannot fill the sandbox's
/// queue.
const MAX_RUNNING: usize = 64;

/// Calls that are running, from [`Registry::batch`]. Dropping it cancels those that remain. As a
/// [`Stream`], or through [`next`](Batch::next), it yields results as they finish.
///
/// ```
/// use toolcrib::{Context, Registry, ToolCall};
///
/// # #[tokio::main] async fn main() {
/// # let registry = Registry::new();
/// let calls = [ToolCall::new("1", "now", ""), ToolCall::new("2", "slow_report", "")];
/// let mut batch = registry.batch(calls, &Context::new("chat-7"));
/// batch.canceller().cancel("2");
/// while let Some(result) = batch.next().await {
///     println!("{}: {:?}", result.id, result.outcome);
/// }
/// # }
/// ```
#[derive(Debug)]
#[must_use = "dropping a batch cancels its calls"]
pub struct Batch {
    finished: mpsc::UnboundedReceiver<(usize, ToolResult)>,
    canceller: Canceller,
    _driver: AbortOnDropHandle<()>,
}

/// Cancels single calls of a [`Batch`], from any task.
#[derive(Clone, Debug)]
pub struct Canceller(Arc<[(String, CancellationToken)]>);

impl Canceller {
    /// Ends the call with this id as `cancelled`, unless it has finished. Returns whether the batch has
    /// a call with this id.
    pub fn cancel(&self, id: &str) -> bool {
        let mut is_found = false;
        for (_, token) in self.0.iter().filter(|(call_id, _)| call_id == id) {
            token.cancel();
            is_found = true;
        }
        is_found
    }
}

impl Batch {
    /// The next result to finish, or `None` after the last.
    pub async fn next(&mut self) -> Option<ToolResult> {
        Some(self.finished.recv().await?.1)
    }

    /// Waits for all remaining results, and returns them in the order of the calls.
    pub async fn in_order(mut self) -> Vec<ToolResult> {
        let mut results = Vec::new();
        while let Some(result) = self.finished.recv().await {
            results.push(result);
        }
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// A handle that cancels calls by id.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }
}

impl Stream for Batch {
    type Item = ToolResult;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Option<ToolResult>> {
        Poll::Ready(ready!(self.finished.poll_recv(task)).map(|(_, result)| result))
    }
}

/// The scheduling state of one call.
struct Step {
    tool: String,
    is_sequential: bool,
    depends_on: Vec<String>,
    /// A one-time signal: cancelling this token lets the call run.
    start_signal: CancellationToken,
    /// Whether the signal was given. Reading the token takes a lock, and this is read for every call
    /// each time one finishes.
    is_started: Cell<bool>,
    is_finished: bool,
}

impl Step {
    fn start(&self) {
        self.is_started.set(true);
        self.start_signal.cancel();
    }
}

impl Registry {
    /// Starts `calls` in parallel on the current Tokio runtime, as far as `sequential_only` and
    /// `depends_on` allow. Calls whose dependencies form a cycle run in the order given.
    ///
    /// ```
    /// use toolcrib::{Context, Registry, ToolCall};
    ///
    /// # #[tokio::main] async fn main() {
    /// # let registry = Registry::new();
    /// let calls = [ToolCall::new("1", "weather", r#"{"city": "Oslo"}"#), ToolCall::new("2", "now", "")];
    /// let results = registry.batch(calls, &Context::new("chat-7")).in_order().await;
    /// assert_eq!(results[1].id, "2");
    /// # }
    /// ```
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn batch(&self, calls: impl IntoIterator<Item = ToolCall>, context: &Context) -> Batch {
        let (sender, finished) = mpsc::unbounded_channel();
        let (mut steps, mut tokens, mut tasks) = (Vec::new(), Vec::new(), JoinSet::new());
        for (index, call) in calls.into_iter().enumerate() {
            if index >= MAX_CALLS {
                let error = Error::new(
                    ErrorKind::LimitExceeded,
                    format_args!("a batch may contain at most {MAX_CALLS} calls"),
                );
                let _ = sender.send((
                    index,
                    ToolResult::new(call.id, &call.name, Err(error.with_tool_name(&call.name))),
                ));
                continue;
            }
            let step = self.step(&call);
            let cancel = CancellationToken::new();
            tokens.push((call.id.clone(), cancel.clone()));
            let (registry, context, start_signal, sender) =
                (self.clone(), context.clone(), step.start_signal.clone(), sender.clone());
            steps.push(step);
            tasks.spawn(async move {
                let (id, name) = (call.id.clone(), call.name.clone());
                let run = async {
                    start_signal.cancelled().await;
                    registry.dispatch(call, &context).await
                };
                let result = cancel.run_until_cancelled(run).await;
                let _ = sender.send((
                    index,
                    result.unwrap_or_else(|| {
                        ToolResult::new(id, &name, Err(Error::cancelled().with_tool_name(&name)))
                    }),
                ));
                index
            });
        }
        // Calls beyond the user's limit would be refused, so they wait here.
        let max_running = self.concurrency_for(context).map_or(MAX_RUNNING, |limit| limit.min(MAX_RUNNING));
        let driver = tokio::spawn(async move {
            start_ready_calls(&steps, max_running);
            while let Some(Ok(index)) = tasks.join_next().await {
                steps[index].is_finished = true;
                start_ready_calls(&steps, max_running);
            }
        });
        Batch { finished, canceller: Canceller(tokens.into()), _driver: AbortOnDropHandle::new(driver) }
    }

    fn step(&self, call: &ToolCall) -> Step {
        let tool = self.real_name(&call.name, &call.arguments);
        let found = self.get(&tool);
        let traits = found.as_ref().map(|tool| &tool.definition().traits);
        Step {
            tool,
            is_sequential: traits.is_some_and(|traits| traits.sequential_only),
            depends_on: traits.map(|traits| traits.depends_on.clone()).unwrap_or_default(),
            start_signal: CancellationToken::new(),
            is_started: Cell::new(false),
            is_finished: false,
        }
    }
}

/// Starts every call that does not have to wait.
fn start_ready_calls(steps: &[Step], max_running: usize) {
    let pending = || steps.iter().filter(|step| !step.is_finished);
    let is_running = |step: &&Step| step.is_started.get();
    if pending().filter(is_running).any(|step| step.is_sequential) {
        return;
    }
    let unfinished = LazyCell::new(|| pending().map(|step| &step.tool).collect::<HashSet<_>>());
    let is_ready =
        |step: &&Step| !step.depends_on.iter().any(|tool| *tool != step.tool && unfinished.contains(tool));
    let mut running = pending().filter(is_running).count();
    for step in pending().filter(|step| !is_running(step)).filter(is_ready) {
        // Later calls wait behind a sequential one. Otherwise the batch might never be idle for it.
        if running == max_running || (step.is_sequential && running > 0) {
            return;
        }
        step.start();
        running += 1;
        if step.is_sequential {
            return;
        }
    }
    // Every remaining call waits for another. Break the cycle by starting the first call that is part of
    // it, and not one that only depends on it.
    if running == 0
        && let Some(step) = pending().find(|step| is_in_cycle(steps, step))
    {
        step.start();
    }
}

/// Whether `start` depends on its own tool through other unfinished calls.
fn is_in_cycle(steps: &[Step], start: &Step) -> bool {
    let mut reached: Vec<&String> = start.depends_on.iter().filter(|tool| **tool != start.tool).collect();
    let mut next = 0;
    while let Some(&tool) = reached.get(next) {
        next += 1;
        let Some(step) = steps.iter().find(|step| !step.is_finished && step.tool == *tool) else { continue };
        for further in &step.depends_on {
            if !reached.contains(&further) {
                reached.push(further);
            }
        }
    }
    reached.contains(&&start.tool)
}
