//! The types that every other module shares, and small helpers for text and locks. Start at [`Tool`].

mod as_sent;
mod context;
mod definition;
mod error;
pub(crate) mod json_text;
#[cfg(any(feature = "mcp", feature = "storage"))]
pub(crate) mod names;
mod output;
mod problem;
mod sync;
pub mod text;
pub(crate) mod text_file;
mod traits;
pub mod units;
pub(crate) mod user;

use std::future::Future;
use std::pin::Pin;

use serde_json::Value;

#[cfg(feature = "mcp")]
pub(crate) use context::Owner;
pub(crate) use context::TraceParent;
pub use context::{Context, Event, Level};
pub use definition::Definition;
pub(crate) use definition::schema_of;
pub use error::{Error, ErrorKind};
pub use output::{Attachment, Output, Usage};
pub use problem::{Problem, ProblemKind};
pub(crate) use sync::{KeyedLocks, keyed_lock, lock, runtime, shielded};
pub use traits::Traits;
pub use user::User;

/// The future that [`StateStore`](crate::StateStore)'s methods return. Create one with `Box::pin(async move { .. })`.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The maximum size of a tool's arguments, unless its limits set another.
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
    /// Describes the tool. It is called once, when the tool is registered.
    fn definition(&self) -> Definition;

    /// Runs one call. `arguments` is an object that has been validated against the schema.
    ///
    /// The future is dropped if the call is cancelled. It must not block: use
    /// [`from_fn`](crate::from_fn) for code that does.
    ///
    /// # Errors
    ///
    /// Whatever the model should know about the failure, usually made with [`Error::tool`].
    fn call(&self, arguments: Value, context: &Context)
    -> impl Future<Output = Result<Output, Error>> + Send;
}
