//! The embedder's ways to watch and to refuse calls.

use std::future::Future;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::arguments::Checks;
use super::cache::ResultCache;
use super::changes::NoteCallback;
use super::{AnyTool, Registry};
use crate::tool::{BoxFuture, Context, Error, ErrorKind, Output, shielded};

/// Hears of every call. After [`start`](Observer::start) comes exactly one of
/// [`complete`](Observer::complete) and [`error`](Observer::error), even if the call is cancelled.
/// The methods run on the call's own task, so they must not block.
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
    /// A call's arguments have passed. The first id that an observer returns becomes the call's.
    fn start(&self, call: &Call) -> Option<String> {
        None
    }

    /// The call succeeded.
    fn complete(&self, call: &Call, output: &Output) {}

    /// The call failed, was refused approval or was cancelled.
    fn error(&self, call: &Call, error: &Error) {}

    /// A call never started: its tool is unknown or not allowed, or its arguments are bad.
    fn refused(&self, name: &str, context: &Context, error: &Error) {}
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
    /// A call that starts now, to test an observer or a hook with.
    pub fn new(tool: AnyTool, arguments: Value, context: Context) -> Call {
        Call { tool, arguments, context, started: SystemTime::now(), clock: Instant::now() }
    }

    /// The time since it started.
    pub fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }
}

type Approval = Arc<dyn Fn(Call) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// What the embedder has set on a registry. A call keeps the hooks that it began with.
#[derive(Clone, Default)]
pub(super) struct Hooks {
    observers: Vec<Arc<dyn Observer>>,
    approvals: Vec<Approval>,
    pub cache: Option<Arc<ResultCache>>,
    pub on_note: Vec<NoteCallback>,
}

impl Registry {
    /// Adds an observer of every call, through any view.
    pub fn observe(&self, observer: impl Observer) {
        let observer: Arc<dyn Observer> = Arc::new(observer);
        self.edit_hooks(|hooks| hooks.observers.push(observer.clone()));
    }

    /// Asks `hook` before each call runs, through any view. Its error refuses the call as
    /// `not-allowed`, and the model reads the reason. Where there are several hooks, all must agree.
    ///
    /// ```
    /// toolcrib::Registry::new().require_approval(|call| async move {
    ///     if call.tool.definition().traits.read_only { Ok(()) } else { Err("this agent only reads".into()) }
    /// });
    /// ```
    pub fn require_approval<F>(&self, hook: impl Fn(Call) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        let hook: Approval = Arc::new(move |call| Box::pin(hook(call)));
        self.edit_hooks(|hooks| hooks.approvals.push(hook.clone()));
    }

    #[cfg(any(feature = "mcp", feature = "storage"))]
    pub(crate) fn stop_observing<O: Observer>(&self, observer: &Arc<O>) {
        self.edit_hooks(|hooks| {
            hooks.observers.retain(|other| !std::ptr::addr_eq(Arc::as_ptr(other), Arc::as_ptr(observer)))
        });
    }

    /// Like [`Registry::observe`], for an observer that [`Registry::stop_observing`] will remove.
    #[cfg(any(feature = "mcp", feature = "storage"))]
    pub(crate) fn observe_shared<O: Observer>(&self, observer: &Arc<O>) {
        self.edit_hooks(|hooks| hooks.observers.push(observer.clone()));
    }

    pub(super) fn edit_hooks(&self, edit: impl Fn(&mut Hooks)) {
        self.shared.hooks.rcu(|hooks| {
            let mut hooks = Hooks::clone(hooks);
            edit(&mut hooks);
            hooks
        });
    }
}

impl Hooks {
    pub fn refused(&self, name: &str, context: &Context, error: &Error) {
        self.tell(|observer| observer.refused(name, context, error));
    }

    /// Settles the call's id. Where nobody is watching, the arguments are not copied.
    pub fn start(
        self: &Arc<Self>,
        tool: &AnyTool,
        checks: &Checks,
        arguments: &Value,
        context: &Context,
    ) -> (Context, Option<Observed>) {
        let mut context = if context.call_id().is_empty() {
            context.clone().with_call_id(str::from_utf8(&new_call_id()).unwrap_or_default())
        } else {
            context.clone()
        };
        if self.observers.is_empty() && self.approvals.is_empty() {
            return (context, None);
        }
        let mut arguments = checks.visible(arguments);
        tool.executor().redact(&mut arguments);
        let mut call = Call::new(tool.clone(), arguments, context.clone());
        let mut is_named = false;
        for observer in &self.observers {
            if let Some(id) =
                shielded("an observer", || observer.start(&call)).flatten().filter(|_| !is_named)
            {
                (context, is_named) = (context.with_call_id(id), true);
                call.context = context.clone();
            }
        }
        (context, Some(Observed { hooks: self.clone(), call, is_finished: false }))
    }

    fn tell(&self, tell: impl Fn(&dyn Observer)) {
        for observer in &self.observers {
            shielded("an observer", || tell(&**observer));
        }
    }
}

/// Owes the observers an ending, and reports a cancellation if it is dropped without one.
pub(super) struct Observed {
    hooks: Arc<Hooks>,
    call: Call,
    is_finished: bool,
}

impl Observed {
    pub async fn approve(&self) -> Result<(), Error> {
        for hook in &self.hooks.approvals {
            let verdict = hook(self.call.clone()).await;
            verdict.map_err(|reason| {
                Error::new(ErrorKind::NotAllowed, format_args!("the call was refused: {reason}"))
            })?;
        }
        Ok(())
    }

    pub fn finish(mut self, outcome: &Result<Output, Error>) {
        self.is_finished = true;
        self.hooks.tell(|observer| match outcome {
            Ok(output) => observer.complete(&self.call, output),
            Err(error) => observer.error(&self.call, error),
        });
    }
}

impl Drop for Observed {
    fn drop(&mut self) {
        if !self.is_finished {
            let error = Error::cancelled().naming(self.call.tool.name());
            self.hooks.tell(|observer| observer.error(&self.call, &error));
        }
    }
}

/// `call_` and 16 hexadecimal digits, written without `format!` since every call needs one.
fn new_call_id() -> [u8; 21] {
    // The random start keeps two processes' ids apart in a shared journal.
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(rand::random()));
    let (number, mut id) = (NEXT.fetch_add(1, Ordering::Relaxed), *b"call_0000000000000000");
    for (place, digit) in id.iter_mut().rev().take(16).enumerate() {
        *digit = b"0123456789abcdef"[(number >> (4 * place)) as usize & 15];
    }
    id
}
