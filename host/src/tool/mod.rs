//! The vocabulary that every other module shares. Start at [`Tool`].

mod context;
mod definition;
mod error;
mod output;
mod problem;
mod sync;
pub(crate) mod text;
pub(crate) mod text_file;
mod traits;

use std::future::Future;
use std::pin::Pin;

use serde_json::Value;

pub use context::{Context, Event, Level};
pub use definition::Definition;
pub(crate) use definition::schema_of;
pub use error::{Error, ErrorKind};
pub use output::{Attachment, Output, Usage};
pub use problem::{Problem, ProblemKind};
pub(crate) use sync::{KeyedLocks, keyed_lock, lock, runtime, shielded};
pub use traits::Traits;

/// What the methods of [`StateStore`](crate::StateStore) return. `Box::pin(async move { .. })` makes one.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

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
