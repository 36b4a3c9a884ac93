//! The path that every call takes: identify the user and apply their limits, look up the tool, check that
//! it is allowed, repair and validate the arguments, notify observers, ask for approval, try the result
//! cache, execute, check the output, commit state, emit the client event, cap the result.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tokio::sync::{OwnedMutexGuard, SemaphorePermit};

use super::arguments::Checks;
use super::cache::{self, ResultCache};
use super::execute::Executed;
use super::hooks::{Hooks, Observed, with_call_id};
use super::nest::Nest;
use super::selection::Selection;
use super::{AnyTool, Registry, finder, reading};
use crate::admission::{Account, Allowance, Backlog, Held, LIGHT, Party, Permit, json, rarely};
use crate::telemetry::{Span, is_tracing};
use crate::tool::{Context, Error, ErrorKind, Output, text};

/// What a server needs in order to count a call's answer until its client has read it.
#[derive(Default)]
pub(crate) struct Delivery {
    pub backlog: Option<Backlog>,
    /// The registry sets this to the call's account, in which its output is counted.
    pub account: Option<Account>,
    pub inner: Option<Inner>,
}

/// Marks a call that a plugin makes.
pub(crate) struct Inner {
    pub(super) nest: Arc<Nest>,
    pub(super) grant: Arc<Selection>,
}

impl Inner {
    /// The outer call counts as one of its user's calls at once. So this runs in its place, or in a free one.
    async fn wait_for_place(&self, permit: &mut Permit<'_>) -> Option<SemaphorePermit<'_>> {
        tokio::select! {
            biased;
            loan = self.nest.loan.acquire() => loan.ok(),
            () = permit.resume() => None,
        }
    }
}

/// A call whose arguments have been accepted.
struct Accepted<'a> {
    tool: &'a AnyTool,
    checks: &'a Arc<Checks>,
    context: &'a Context,
    account: &'a Account,
}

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

impl Accepted<'_> {
    async fn cache_key(&self, arguments: Held<Value>) -> Result<(cache::Key, Held<Value>), Error> {
        let (tool, checks, context) = (self.tool.clone(), self.checks.clone(), self.context.clone());
        let (size, mut copy) = (arguments.size(), self.account.memory());
        copy.resize(2 * size).await?;
        let key = move || {
            let _copy = copy;
            (ResultCache::key(&tool, &checks, &arguments, &context), arguments)
        };
        self.account.work(size, key).await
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
    /// | `NotAllowed` | the tool is disabled, or outside the view or the user's roles; the call lacks a user that it needs; or it was not approved |
    /// | `InvalidArguments` | the arguments do not match the schema, even after repair |
    /// | `LimitExceeded` | the arguments are too large or too costly to validate |
    /// | `Busy` | the call waited too long for its turn or for memory, or its user has reached a limit |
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
        let (arguments, delivery) = (Held::new(arguments.into(), None), &mut Delivery::default());
        if is_tracing() {
            return rarely(|| self.deliver_traced(name, arguments, context, delivery)).await;
        }
        self.deliver(name, arguments, context, delivery).await
    }

    /// Like [`Registry::deliver`], in a span of its own if traces are on.
    pub(super) async fn deliver_traced(
        &self,
        name: &str,
        arguments: Held<Value>,
        context: &Context,
        delivery: &mut Delivery,
    ) -> Result<Output, Error> {
        let context = with_call_id(context.clone());
        let mut span = Span::call(&context);
        if let Some((span, tool)) = span.as_mut().zip(self.get(&self.real_name(name, &arguments))) {
            span.set_tool(tool.name(), tool.provider());
        }
        let context = Span::enter(span.as_ref(), context);
        let outcome = self.deliver(name, arguments, &context, delivery).await;
        if let Some(span) = span {
            span.end_call(outcome.as_ref().err());
        }
        outcome
    }

    /// Like [`Registry::call`], for arguments that may be counted already.
    pub(crate) async fn deliver(
        &self,
        name: &str,
        mut arguments: Held<Value>,
        context: &Context,
        delivery: &mut Delivery,
    ) -> Result<Output, Error> {
        let hooks = self.shared().hooks();
        hooks.catch_up().await;
        let identified =
            self.identify(&hooks, context).map_err(|error| hooks.refuse(name, context, error))?;
        let (registry, context, allowance) = match &identified {
            Some(caller) => (&caller.registry, &caller.context, caller.allowance),
            None => (self, context, Allowance::default()),
        };
        let mut name = Cow::Borrowed(name);
        if self.is_call_tool(&name) {
            let account = Account::of(Party::new(context.owner(), &name));
            let outer = rarely(|| reading::read(arguments, &account, usize::MAX)).await;
            arguments = outer.map_err(|error| hooks.refuse(&name, context, error))?.value;
            if let Some(inner) = finder::inner_name(&arguments) {
                name = Cow::Owned(inner.to_owned());
                *arguments = arguments["arguments"].take();
            }
        }
        let refuse = |error| hooks.refuse(&name, context, error);
        let (inner, meters, mut _loan) = (delivery.inner.as_ref(), &self.shared().meters, None);
        let mut permit = match (context.user().filter(|_| allowance != Allowance::default()), inner) {
            (Some(user), None) => Some(meters.admit(user.id(), allowance).map_err(refuse)?),
            (Some(user), Some(inner)) => {
                let mut permit = meters.admit_paused(user.id(), allowance).map_err(refuse)?;
                _loan = rarely(|| inner.wait_for_place(&mut permit)).await;
                Some(permit)
            }
            (None, _) => None,
        };
        if let (Some(permit), Some(fleet)) = (&mut permit, &hooks.fleet) {
            rarely(|| permit.join(fleet)).await.map_err(refuse)?;
        }
        let is_granted = |tool: &AnyTool| inner.is_none_or(|inner| inner.grant.contains(tool));
        let tool = registry.get(&name).filter(is_granted);
        let tool = tool.ok_or_else(|| refuse(registry.lookup_error(&name, is_granted)))?;

        let mut patience = tool.executor().patience();
        patience.timeout = patience.timeout.into_iter().chain(context.timeout()).min();
        let party = tool.party(context.owner());
        let account = &*delivery.account.insert(Account::new(party, patience, delivery.backlog.take()));
        if let Some(permit) = &mut permit {
            permit.account = Some(account.clone());
        }
        let checks = tool.checks(account).await.map_err(refuse)?;
        let max_bytes = tool.executor().max_arguments();
        if arguments.charge.is_some() || !checks.accept_small(&mut arguments, max_bytes) {
            let accept = || async {
                checks.accept(reading::read(arguments, account, max_bytes).await?, context, account).await
            };
            arguments = rarely(accept).await.map_err(refuse)?;
        }
        let mut copy = Held::default();
        let needs_approval = hooks.approval_rule.applies_to(&tool);
        if needs_approval || hooks.need_arguments() {
            let copied = rarely(|| hooks.copy_arguments(&tool, &checks, arguments, context, account)).await;
            (arguments, copy) = copied.map_err(refuse)?;
        }

        let traits = &tool.definition().traits;
        if traits.deprecated {
            tracing::warn!("the deprecated tool `{name}` was called");
        }
        let (mut context, mut observed) = hooks.start(&tool, copy, context, needs_approval);
        let calls_tools = !tool.executor().calls().is_empty();
        if calls_tools {
            let nest = rarely(|| Nest::new(registry, &context, account)).await;
            context = context.with_value(nest);
        }
        let nest = calls_tools.then(|| context.value::<Nest>()).flatten();
        let call = Accepted { tool: &tool, checks: &checks, context: &context, account };
        let mut outcome = {
            // An inner call keeps its place while a person is asked, since the outer call does.
            let permit = permit.as_mut().filter(|_| inner.is_none());
            // Pinned here and in `run`, so that a wrapper takes a reference and does not copy the
            // future.
            let run = pin!(registry.run(&call, arguments, &hooks, observed.as_mut(), permit));
            match nest {
                Some(nest) => AssertUnwindSafe(rarely(|| nest.errand.drive(run))).catch_unwind().await,
                None => AssertUnwindSafe(run).catch_unwind().await,
            }
        }
        .unwrap_or_else(|panic| Err(Error::panicked(&*panic)))
        .map_err(|error| match nest {
            Some(nest) => nest.explain(error).with_tool_name(&name),
            None => error.with_tool_name(&name),
        });

        let output = outcome.as_mut().unwrap_or_else(Error::output_mut);
        output.skip_context_chunk = traits.skip_context_chunk;
        output.persist_context = traits.persist_context;
        if let Ok(Output { client_event: Some(event), .. }) = &outcome {
            context.emit(event.clone());
        }
        if let Some(observed) = observed {
            observed.finish(&outcome);
        }
        match hooks.cap.as_ref().filter(|_| !tool.configured().is_reader && !context.wants_whole_results()) {
            Some(cap) if cap.may_exceed(&outcome) => cap.apply(outcome, &context, account.party()).await,
            _ => outcome,
        }
    }

    /// Tells the observers of a call that a server has refused.
    #[cfg(feature = "mcp")]
    pub(crate) fn refuse(&self, name: &str, context: &Context, error: Error) -> Error {
        self.shared().hooks().refuse(name, context, error)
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
        call: &Accepted<'_>,
        mut arguments: Held<Value>,
        hooks: &Hooks,
        observed: Option<&mut Observed>,
        permit: Option<&mut Permit<'_>>,
    ) -> Result<Output, Error> {
        let Accepted { tool, checks, context, account } = *call;
        if let Some(observed) = observed {
            observed.ask_hooks().await?;
            if observed.is_pending() {
                rarely(|| self.wait_for_person(call, observed, permit)).await?;
            }
        }
        let mut cached = None;
        if let Some(cache) = hooks.cache.as_ref().filter(|_| ResultCache::applies_to(tool, context)) {
            let key;
            (key, arguments) = rarely(|| call.cache_key(arguments)).await?;
            if let Some(output) = cache.get(&key) {
                return Ok(output);
            }
            cached = Some((cache.clone(), key));
        }
        let execute = pin!(async {
            let sequential_guard = match tool.definition().traits.sequential_only {
                true => Some(rarely(|| self.wait_for_sequential(call)).await?),
                false => None,
            };
            let executed = tool.executor().execute(arguments, context, account).await;
            executed.map(|executed| (executed, sequential_guard))
        });
        let (Executed { output, commit }, _sequential_guard) = match context.timeout() {
            Some(limit) => tokio::select! {
                biased;
                executed = execute => executed?,
                () = account.sleep(limit.saturating_sub(account.worked())) => return Err(Error::timed_out(limit)),
            },
            None => execute.await?,
        };
        let output = checks.check_output(output, account).await?;
        if let Some(commit) = commit {
            commit.await.map_err(|error| error.with_usage(output.usage))?;
        }
        let Some((cache, key)) = cached else { return Ok(output) };
        // The call has succeeded, so nothing may fail it now.
        let output = Arc::new(output);
        let (size, copy) = (json::output_size(&output, LIGHT), output.clone());
        let _ = Account::of(account.party()).work(size, move || cache.put(key, &copy)).await;
        Ok(Arc::unwrap_or_clone(output))
    }

    /// The call holds no running place meanwhile, of the sandbox's or of its user's.
    async fn wait_for_person(
        &self,
        call: &Accepted<'_>,
        observed: &mut Observed,
        mut permit: Option<&mut Permit<'_>>,
    ) -> Result<(), Error> {
        if let Some(permit) = &mut permit {
            permit.pause();
        }
        let verdict = observed.ask_person().await;
        if let Some(permit) = permit.as_ref().filter(|_| observed.is_pending()) {
            permit.refund();
        }
        verdict?;
        if let Some(permit) = permit {
            call.account.wait_in_line("the user's other calls to finish", permit.resume()).await?;
        }
        // A role may have been taken away in the meantime.
        self.check_roles(call.tool)
    }

    async fn wait_for_sequential(&self, call: &Accepted<'_>) -> Result<OwnedMutexGuard<()>, Error> {
        let lock = self.shared().lock_sequential(call.tool.name(), call.account.party().session);
        let lock = Nest::wait_for_lock(call.context, "the tool", lock);
        // A native tool may run for any time, so its other calls may wait for any time.
        match call.tool.executor().patience().timeout {
            Some(_) => call.account.wait_in_line("the tool's other calls to finish", lock).await?,
            None => lock.await,
        }
    }

    /// The error for a name that [`Registry::get`] did not find, or whose tool the calling plugin may not use.
    fn lookup_error(&self, name: &str, is_granted: impl Fn(&AnyTool) -> bool) -> Error {
        const STILL_LOADING: &str =
            "there is no such tool yet, but plugins or servers are still loading, so try again shortly";
        match self.shared().snapshot().tools.get(name) {
            Some(tool) if tool.definition().traits.disabled => {
                Error::new(ErrorKind::NotAllowed, "this tool is disabled")
            }
            Some(tool) if !self.allows(tool) => {
                let outside_view =
                    || Error::new(ErrorKind::NotAllowed, "this tool is not allowed in this run");
                self.check_roles(tool).err().unwrap_or_else(outside_view)
            }
            Some(tool) if !is_granted(tool) => {
                Error::new(ErrorKind::NotAllowed, "the calling plugin is not granted this tool")
            }
            _ => {
                let mut callable = self.callable();
                callable.retain(is_granted);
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
