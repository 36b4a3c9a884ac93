//! A model's calls of one turn, run together.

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

/// Most calls in one batch. Those beyond it get `limit-exceeded`.
const MAX_CALLS: usize = 1024;
/// Most of a batch's calls that run at once, so that one reply cannot fill the sandbox's queue.
const MAX_RUNNING: usize = 64;

/// Calls that are running, from [`Registry::batch`]. Dropping it cancels those that remain. As a
/// [`Stream`], or through [`next`](Batch::next), it yields results as they finish.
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
    /// Ends the call with this id as `cancelled`, unless it has finished. Says whether the batch has such a call.
    pub fn cancel(&self, id: &str) -> bool {
        self.0.iter().filter(|(own, _)| own == id).inspect(|(_, token)| token.cancel()).count() > 0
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
        results.sort_by_key(|(place, _)| *place);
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

/// A call, and what it must wait for.
struct Step {
    tool: String,
    is_sequential: bool,
    depends_on: Vec<String>,
    /// Set when the call may run.
    go: CancellationToken,
    /// The same, without the token's lock: each call's end reads it of every other.
    is_started: Cell<bool>,
    is_finished: bool,
}

impl Step {
    fn start(&self) {
        self.is_started.set(true);
        self.go.cancel();
    }
}

impl Registry {
    /// Starts `calls` in parallel on the current Tokio runtime, as far as `sequential_only` and
    /// `depends_on` allow. Calls that depend on each other in a circle run in the order given.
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
        for (place, call) in calls.into_iter().enumerate() {
            if place >= MAX_CALLS {
                let error = Error::new(
                    ErrorKind::LimitExceeded,
                    format_args!("a batch holds at most {MAX_CALLS} calls"),
                );
                let _ =
                    sender.send((place, ToolResult::new(call.id, &call.name, Err(error.naming(&call.name)))));
                continue;
            }
            let (step, cancel) = (self.step(&call), CancellationToken::new());
            tokens.push((call.id.clone(), cancel.clone()));
            let (registry, context, go, sender) =
                (self.clone(), context.clone(), step.go.clone(), sender.clone());
            steps.push(step);
            tasks.spawn(async move {
                let (id, name) = (call.id.clone(), call.name.clone());
                let run = async {
                    go.cancelled().await;
                    registry.dispatch(call, &context).await
                };
                let result = cancel.run_until_cancelled(run).await;
                let _ = sender.send((
                    place,
                    result
                        .unwrap_or_else(|| ToolResult::new(id, &name, Err(Error::cancelled().naming(&name)))),
                ));
                place
            });
        }
        let driver = tokio::spawn(async move {
            release(&steps);
            while let Some(Ok(place)) = tasks.join_next().await {
                steps[place].is_finished = true;
                release(&steps);
            }
        });
        Batch { finished, canceller: Canceller(tokens.into()), _driver: AbortOnDropHandle::new(driver) }
    }

    fn step(&self, call: &ToolCall) -> Step {
        let tool =
            self.inner_call(&call.name, &call.arguments).map_or_else(|| call.name.clone(), |inner| inner.0);
        let found = self.get(&tool);
        let traits = found.as_ref().map(|tool| &tool.definition().traits);
        Step {
            tool,
            is_sequential: traits.is_some_and(|traits| traits.sequential_only),
            depends_on: traits.map(|traits| traits.depends_on.clone()).unwrap_or_default(),
            go: CancellationToken::new(),
            is_started: Cell::new(false),
            is_finished: false,
        }
    }
}

/// Lets every call run that may.
fn release(steps: &[Step]) {
    let open = || steps.iter().filter(|step| !step.is_finished);
    let is_running = |step: &&Step| step.is_started.get();
    if open().filter(is_running).any(|step| step.is_sequential) {
        return;
    }
    let unfinished = LazyCell::new(|| open().map(|step| &step.tool).collect::<HashSet<_>>());
    let is_free =
        |step: &&Step| !step.depends_on.iter().any(|tool| *tool != step.tool && unfinished.contains(tool));
    let mut running = open().filter(is_running).count();
    for step in open().filter(|step| !is_running(step)).filter(is_free) {
        // Later calls wait behind a sequential one, or it might never find the batch idle.
        if running == MAX_RUNNING || (step.is_sequential && running > 0) {
            return;
        }
        step.start();
        running += 1;
        if step.is_sequential {
            return;
        }
    }
    // Every call waits for another. Start the first that is part of the circle, not only behind it.
    if running == 0
        && let Some(step) = open().find(|step| leads_back(steps, step))
    {
        step.start();
    }
}

fn leads_back(steps: &[Step], start: &Step) -> bool {
    let mut reached: Vec<&String> = start.depends_on.iter().filter(|tool| **tool != start.tool).collect();
    let mut next = 0;
    while let Some(&tool) = reached.get(next) {
        next += 1;
        let step = steps.iter().find(|step| !step.is_finished && step.tool == *tool);
        for further in step.iter().flat_map(|step| &step.depends_on) {
            if !reached.contains(&further) {
                reached.push(further);
            }
        }
    }
    reached.contains(&&start.tool)
}
