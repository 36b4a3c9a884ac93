//! The vocabulary that every other module shares. Start at [`Tool`].

mod context;
mod definition;
mod error;
mod output;
mod problem;
pub(crate) mod text;
mod traits;

use std::future::Future;

use futures_util::future::BoxFuture;
use serde_json::Value;

pub use context::{Context, Event, Level};
pub use definition::Definition;
pub(crate) use definition::schema_of;
pub use error::{Error, ErrorKind};
pub use output::{Attachment, Output, Usage};
pub use problem::{Problem, ProblemKind};
pub use traits::Traits;

/// Most bytes of arguments that a tool takes, unless its limits say otherwise.
pub(crate) const DEFAULT_MAX_ARGUMENTS: usize = 16 << 20;

/// Something that a model can call. For a plain function, [`#[tool]`](macro@crate::tool) is shorter.
///
/// ```
/// use toolcrib::{Context, Definition, Error, Output, Registry, Tool, Value, json};
///
/// struct Motto(String);
///
/// impl Tool for Motto {
///     fn definition(&self) -> Definition {
///         Definition::new("motto", "Gives the company's motto.", json!({"type": "object"}))
///     }
///
///     async fn call(&self, _arguments: Value, _context: &Context) -> Result<Output, Error> {
///         Ok(Output::text(&self.0))
///     }
/// }
///
/// Registry::new().register(Motto("Measure twice.".into()))?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
pub trait Tool: Send + Sync + 'static {
    /// Asked once, when the tool is registered.
    fn definition(&self) -> Definition;

    /// Runs one call. `arguments` is an object that has passed the schema. The future is dropped
    /// if the call is cancelled, and it must not block: [`from_fn`](crate::from_fn) takes code that does.
    fn call(&self, arguments: Value, context: &Context)
    -> impl Future<Output = Result<Output, Error>> + Send;
}

/// [`Tool`] as the registry holds it, with the extras that only this crate's own tools need.
pub(crate) trait Execute: Send + Sync + 'static {
    fn execute<'a>(
        &'a self,
        arguments: Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Executed, Error>>;

    fn max_arguments(&self) -> usize {
        DEFAULT_MAX_ARGUMENTS
    }

    fn is_sandboxed(&self) -> bool {
        false
    }

    /// Masks this tool's secrets in a value that observers will see.
    fn redact(&self, _value: &mut Value) {}
}

/// An output that has yet to be checked.
pub(crate) struct Executed {
    pub output: Output,
    /// Makes the call's writes last. Dropping it discards them.
    pub commit: Option<BoxFuture<'static, Result<(), Error>>>,
}

impl From<Output> for Executed {
    fn from(output: Output) -> Executed {
        Executed { output, commit: None }
    }
}

impl<T: Tool> Execute for T {
    fn execute<'a>(
        &'a self,
        arguments: Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move { self.call(arguments, context).await.map(Executed::from) })
    }
}

/// Runs an embedder's callback, so that its panic cannot fail a call or a reload.
pub(crate) fn shielded<T>(what: &str, callback: impl FnOnce() -> T) -> Option<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(callback));
    outcome.inspect_err(|_| tracing::error!("{what} panicked")).ok()
}

/// Locks a mutex whose data no panic leaves half-changed.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The lock for `key`. It lasts as long as anyone holds or awaits it.
pub(crate) fn keyed_lock(locks: &mut KeyedLocks, key: &str) -> std::sync::Arc<tokio::sync::Mutex<()>> {
    locks.retain(|_, lock| lock.strong_count() > 0);
    locks.get(key).and_then(|lock| lock.upgrade()).unwrap_or_else(|| {
        let lock = Default::default();
        locks.insert(key.to_owned(), std::sync::Arc::downgrade(&lock));
        lock
    })
}

pub(crate) type KeyedLocks = std::collections::HashMap<String, std::sync::Weak<tokio::sync::Mutex<()>>>;
