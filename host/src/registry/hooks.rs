//! The callbacks, roles and result cache that an embedder has set, and how a call invokes them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::approval::{self, ApprovalRule};
use super::arguments::Checks;
use super::cache::ResultCache;
use super::roles::Roles;
use super::{AnyTool, Approval, Call, Note, Observer};
use crate::admission::{Account, Charge, FleetMeters, Held, Party};
use crate::tool::{BoxFuture, Context, Error, ErrorKind, Output, shielded};

pub(super) type NoteCallback = Arc<dyn Fn(&Note) + Send + Sync>;
pub(super) type ApprovalHook = Arc<dyn Fn(Call) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// What the embedder has set on a registry. A call keeps the hooks that it began with.
#[derive(Clone, Default)]
pub(super) struct Hooks {
    pub observers: Vec<Arc<dyn Observer>>,
    /// How many of the observers never read a call's arguments, and so need no copy of them.
    pub counters: usize,
    pub approvals: Vec<ApprovalHook>,
    pub approval_rule: Arc<ApprovalRule>,
    /// With these, every call needs a user.
    pub roles: Option<Arc<Roles>>,
    pub fleet: Option<Arc<dyn FleetMeters>>,
    pub cache: Option<Arc<ResultCache>>,
    pub cap: Option<Arc<dyn Cap>>,
    pub on_note: Vec<NoteCallback>,
}

/// Limits what a model reads of one result.
pub(crate) trait Cap: Send + Sync {
    /// A quick test, which only a small outcome fails.
    fn may_exceed(&self, outcome: &Result<Output, Error>) -> bool;

    /// Returns the outcome if it fits. Otherwise it stores it, and returns its start.
    fn apply<'a>(
        &'a self,
        outcome: Result<Output, Error>,
        context: &'a Context,
        party: Party,
    ) -> BoxFuture<'a, Result<Output, Error>>;
}

impl Hooks {
    /// Puts the tool's name before the error, and tells the observers.
    pub fn refuse(&self, name: &str, context: &Context, error: Error) -> Error {
        let error = error.with_tool_name(name);
        if let (Some(user), ErrorKind::NotAllowed | ErrorKind::Busy) = (context.user(), error.kind()) {
            tracing::info!("refused a call by user {user}: {error}");
        }
        self.notify(|observer| observer.refused(name, context, &error));
        error
    }

    /// Waits for the observers that have fallen behind.
    pub async fn catch_up(&self) {
        for observer in &self.observers {
            if let Some(wait) = shielded("an observer", || observer.catch_up()).flatten() {
                wait.await;
            }
        }
    }

    pub fn need_arguments(&self) -> bool {
        self.observers.len() > self.counters || !self.approvals.is_empty()
    }

    /// Returns `arguments`, and the copy that observers and approval hooks see.
    pub async fn copy_arguments(
        &self,
        tool: &AnyTool,
        checks: &Arc<Checks>,
        arguments: Held<Value>,
        context: &Context,
        account: &Account,
    ) -> Result<(Held<Value>, Held<Value>), Error> {
        let user = context.user().cloned();
        let (tool, checks, size, mut charge) =
            (tool.clone(), checks.clone(), arguments.size(), account.memory());
        charge.resize(size).await?;
        let copy = move || {
            let mut copy = Held::new(checks.visible(&arguments), Some(charge));
            tool.executor().redact(&mut copy, user.as_ref());
            (arguments, copy)
        };
        account.work(size, copy).await
    }

    /// Gives the call its id, and notifies the observers that it has started.
    pub fn start(
        self: &Arc<Self>,
        tool: &AnyTool,
        arguments: Held<Value>,
        context: &Context,
        needs_approval: bool,
    ) -> (Context, Option<Observed>) {
        let mut context = with_call_id(context.clone());
        if self.observers.is_empty() && self.approvals.is_empty() && !needs_approval {
            return (context, None);
        }
        let (arguments, charge) = arguments.into_parts();
        let mut call = Call::new(tool.clone(), arguments, context.clone());
        call.approval = needs_approval.then_some(Approval::Pending);
        let mut has_observer_id = false;
        for observer in &self.observers {
            let id = shielded("an observer", || observer.start(&call)).flatten();
            if let Some(id) = id
                && !has_observer_id
            {
                has_observer_id = true;
                context = context.with_call_id(id);
                call.context = context.clone();
            }
        }
        (context, Some(Observed { hooks: self.clone(), call, charge, is_finished: false }))
    }

    fn notify(&self, event: impl Fn(&dyn Observer)) {
        for observer in &self.observers {
            shielded("an observer", || event(&**observer));
        }
    }
}

/// A call whose start the observers have seen. If it is dropped before [`finish`](Observed::finish), it
/// reports a cancellation to them.
pub(super) struct Observed {
    hooks: Arc<Hooks>,
    call: Call,
    /// The memory of the call's arguments.
    charge: Option<Charge>,
    is_finished: bool,
}

impl Observed {
    pub async fn ask_hooks(&mut self) -> Result<(), Error> {
        for hook in &self.hooks.approvals {
            if let Err(reason) = hook(self.call.clone()).await {
                self.call.approval = None;
                return approval::verdict(&Approval::Refused(reason));
            }
        }
        Ok(())
    }

    /// Whether a person has yet to answer.
    pub fn is_pending(&self) -> bool {
        self.call.approval == Some(Approval::Pending)
    }

    pub async fn ask_person(&mut self) -> Result<(), Error> {
        let approval = self.hooks.approval_rule.ask(&self.call).await;
        self.call.approval_time = self.call.elapsed();
        approval::verdict(self.call.approval.insert(approval))?;
        self.hooks.notify(|observer| observer.approved(&self.call));
        Ok(())
    }

    pub fn finish(mut self, outcome: &Result<Output, Error>) {
        self.is_finished = true;
        self.hooks.notify(|observer| match outcome {
            Ok(output) => observer.complete(&self.call, output),
            Err(error) => observer.error(&self.call, error),
        });
    }
}

impl Drop for Observed {
    fn drop(&mut self) {
        if !self.is_finished {
            if self.is_pending() {
                self.call.approval = Some(Approval::Unanswered("the call was cancelled".into()));
            }
            let error = Error::cancelled().with_tool_name(self.call.tool.name());
            self.hooks.notify(|observer| observer.error(&self.call, &error));
        }
        drop(Held::new(self.call.arguments.take(), self.charge.take()));
    }
}

/// Gives the context a new id, unless it has one.
pub(crate) fn with_call_id(context: Context) -> Context {
    match context.call_id() {
        "" => context.with_call_id(str::from_utf8(&new_call_id()).unwrap_or_default()),
        _ => context,
    }
}

/// `call_` and 16 hexadecimal digits, written without `format!` since every call needs one.
fn new_call_id() -> [u8; 21] {
    // The random start keeps two processes' ids apart in a shared journal.
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(rand::random()));
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    let mut id = *b"call_0000000000000000";
    for (index, digit) in id.iter_mut().rev().take(16).enumerate() {
        *digit = b"0123456789abcdef"[(number >> (4 * index)) as usize & 15];
    }
    id
}
