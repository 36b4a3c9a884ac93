//! The path that every call takes: look up the tool, check that it is allowed, repair and validate the
//! arguments, notify observers, ask for approval, try the result cache, execute, check the output,
//! commit state, emit the client event.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures_util::FutureExt;
use serde_json::Value;

use super::arguments::Checks;
use super::hooks::{Hooks, Observed};
use super::{AnyTool, Registry};
use crate::tool::{Context, Error, ErrorKind, Executed, Output, text};

/// A call as a model asked for it.
///
/// ```
/// use toolcrib::{Context, ErrorKind, Registry, ToolCall};
///
/// # #[tokio::main] async fn main() {
/// let call = ToolCall::new("call_1", "weather", r#"{"city": "Oslo"}"#);
/// let result = Registry::new().dispatch(call, &Context::new("chat-7")).await;
/// assert_eq!(result.id, "call_1");
/// assert_eq!(result.outcome.unwrap_err().kind(), ErrorKind::UnknownTool);
/// # }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The model's id for the call. It is empty where the provider gives none.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// An object, or a string that contains the model's JSON text.
    pub arguments: Value,
}

impl ToolCall {
    /// Creates a call from its id, its tool's name and its arguments.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<Value>) -> ToolCall {
        ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}

/// The answer to a [`ToolCall`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's id.
    pub id: String,
    /// The name in the call.
    pub name: String,
    /// The output or the error. Both are safe to show to a model.
    pub outcome: Result<Output, Error>,
}

impl ToolResult {
    /// Creates a result for the call with this id and name.
    pub fn new(id: impl Into<String>, name: impl Into<String>, outcome: Result<Output, Error>) -> ToolResult {
        ToolResult { id: id.into(), name: name.into(), outcome }
    }
}

impl Registry {
    /// Runs one tool. `arguments` is an object, or a string of JSON text as a model wrote it.
    ///
    /// Dropping the future cancels the call, and interrupts a running plugin.
    ///
    /// # Errors
    /// | [`ErrorKind`] | cause |
    /// | --- | --- |
    /// | `UnknownTool` | no tool has this name |
    /// | `NotAllowed` | the tool is disabled or outside the view, or an approval hook refused the call |
    /// | `InvalidArguments` | the arguments do not match the schema, even after repair |
    /// | `LimitExceeded` | the arguments are too large or too costly to validate |
    /// | `ToolError` | the tool reported a failure |
    /// | `Timeout`, `Trap` | the tool ran out of time, or panicked |
    /// | `InvalidOutput` | the output is malformed or does not match the output schema |
    ///
    /// A plugin or a server can also fail with the other kinds, such as `OutOfFuel` or `Unavailable`.
    pub async fn call(
        &self,
        name: &str,
        arguments: impl Into<Value>,
        context: &Context,
    ) -> Result<Output, Error> {
        let arguments = arguments.into();
        let (name, arguments) = match self.inner_call(name, &arguments) {
            Some(inner) => (Cow::Owned(inner.name), inner.arguments),
            None => (Cow::Borrowed(name), arguments),
        };
        let hooks = self.shared().hooks();
        let refuse = |error: Error| {
            let error = error.with_tool_name(&name);
            hooks.refused(&name, context, &error);
            error
        };
        let tool = self.get(&name).ok_or_else(|| refuse(self.lookup_error(&name)))?;
        let checks =
            tool.checks().map_err(|problem| refuse(Error::new(ErrorKind::Unavailable, problem.message())))?;
        let arguments = checks.accept(arguments, context, tool.executor().max_arguments()).map_err(refuse)?;

        let traits = &tool.definition().traits;
        if traits.deprecated {
            tracing::warn!("the deprecated tool `{name}` was called");
        }
        let (context, observed) = hooks.start(&tool, checks, &arguments, context);
        let mut outcome = {
            // Pinned here and in `run`, so that a wrapper takes a reference and does not copy the
            // future.
            let run = pin!(self.run(&tool, checks, arguments, &context, &hooks, observed.as_ref()));
            AssertUnwindSafe(run).catch_unwind().await
        }
        .unwrap_or_else(|panic| Err(Error::panicked(&*panic)))
        .map_err(|error| error.with_tool_name(&name));

        let output = outcome.as_mut().unwrap_or_else(Error::output_mut);
        output.skip_context_chunk = traits.skip_context_chunk;
        output.persist_context = traits.persist_context;
        if let Ok(Output { client_event: Some(event), .. }) = &outcome {
            context.emit(event.clone());
        }
        if let Some(observed) = observed {
            observed.finish(&outcome);
        }
        outcome
    }

    /// Runs a model's call. An unknown tool, invalid arguments and a crash are all reported in the
    /// result.
    pub async fn dispatch(&self, call: ToolCall, context: &Context) -> ToolResult {
        let context =
            if call.id.is_empty() { context.clone() } else { context.clone().with_call_id(&call.id) };
        let outcome = self.call(&call.name, call.arguments, &context).await;
        ToolResult { id: call.id, name: call.name, outcome }
    }

    /// The steps between the start and the end that observers see.
    async fn run(
        &self,
        tool: &AnyTool,
        checks: &Checks,
        arguments: Value,
        context: &Context,
        hooks: &Hooks,
        observed: Option<&Observed>,
    ) -> Result<Output, Error> {
        if let Some(observed) = observed {
            observed.approve().await?;
        }
        let cached = hooks
            .cache
            .as_ref()
            .and_then(|cache| Some((cache, cache.key(tool, checks, &arguments, context)?)));
        if let Some(output) = cached.as_ref().and_then(|(cache, key)| cache.get(key)) {
            return Ok(output);
        }
        let execute = pin!(async {
            let sequential_guard = if tool.definition().traits.sequential_only {
                Some(self.shared().lock_sequential(tool.name()).await)
            } else {
                None
            };
            tool.executor().execute(arguments, context).await.map(|executed| (executed, sequential_guard))
        });
        let (Executed { output, commit }, _sequential_guard) = match context.timeout() {
            Some(limit) => {
                tokio::time::timeout(limit, execute).await.map_err(|_| Error::timed_out(limit))??
            }
            None => execute.await?,
        };
        checks.check_output(&output)?;
        if let Some(commit) = commit {
            commit.await.map_err(|error| error.with_usage(output.usage))?;
        }
        if let Some((cache, key)) = cached {
            cache.put(key, &output);
        }
        Ok(output)
    }

    /// The error for a name that [`Registry::get`] did not find.
    fn lookup_error(&self, name: &str) -> Error {
        const STILL_LOADING: &str =
            "there is no such tool yet, but plugins or servers are still loading, so try again shortly";
        match self.shared().snapshot().tools.get(name) {
            Some(tool) if tool.definition().traits.disabled => {
                Error::new(ErrorKind::NotAllowed, "this tool is disabled")
            }
            Some(tool) if !self.allows(tool) => {
                Error::new(ErrorKind::NotAllowed, "this tool is not allowed in this run")
            }
            _ => {
                let callable = self.callable();
                let nearest = text::quoted(text::nearest(name, callable.iter().map(AnyTool::name), 3));
                let cause = match (self.shared().is_loading(), nearest.is_empty()) {
                    (false, true) => "there is no such tool; no tools are available".to_owned(),
                    (false, false) => format!("there is no such tool; the nearest names are {nearest}"),
                    (true, true) => STILL_LOADING.to_owned(),
                    (true, false) => format!("{STILL_LOADING}; the nearest names so far are {nearest}"),
                };
                Error::new(ErrorKind::UnknownTool, cause)
            }
        }
    }
}
