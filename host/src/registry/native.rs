//! Rust functions, closures and types as tools.

pub mod marked;

use std::any::{TypeId, type_name};
use std::future::Future;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::AnyTool;
use crate::tool::{Context, Definition, Error, Output, Problem, Tool};

/// What a registry takes as a tool: a function under [`#[tool]`](macro@crate::tool), a [`Tool`], or
/// an [`AnyTool`].
///
/// `Marker` only keeps the implementations apart, and is always inferred.
#[diagnostic::on_unimplemented(
    note = "mark a function with #[tool], wrap a closure in `from_fn`, or implement `Tool`"
)]
pub trait IntoTool<Marker> {
    /// Checks the definition and compiles its schemas.
    fn into_tool(self) -> Result<AnyTool, Problem>;
}

impl<T: Tool> IntoTool<()> for T {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        AnyTool::new(self.definition(), Arc::new(self))
    }
}

impl IntoTool<AnyTool> for AnyTool {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        Ok(self)
    }
}

impl IntoTool<Problem> for Result<AnyTool, Problem> {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        self
    }
}

macro_rules! marked_functions {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F: Fn($($first, $($rest),*)?) -> R + 'static, R, $($first, $($rest),*)?> IntoTool<fn($($first, $($rest),*)?) -> R> for F {
            fn into_tool(self) -> Result<AnyTool, Problem> {
                marked::find(TypeId::of::<F>(), type_name::<F>())
            }
        }
        $(marked_functions!($($rest)*);)?
    };
}

marked_functions!(A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23 A24);

/// A list of tools of mixed kinds, for [`Registry::from_tools`](crate::Registry::from_tools),
/// [`Registry::register_all`](crate::Registry::register_all) and [`Provider::new`](crate::Provider::new).
///
/// ```
/// use toolcrib::{Registry, tool, tools};
///
/// /// Shouts.
/// #[tool]
/// fn shout(text: &str) -> String { text.to_uppercase() }
///
/// /// Answers.
/// #[tool]
/// async fn ping() -> &'static str { "pong" }
///
/// assert_eq!(Registry::from_tools(tools![shout, ping])?.names(), ["shout", "ping"]);
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[macro_export]
macro_rules! tools {
    ($($tool:expr),+ $(,)?) => { [$($crate::IntoTool::into_tool($tool)),+] };
}

/// A tool from a closure that may block. Each call runs on a thread of Tokio's blocking pool, and a
/// cancelled one runs on to its end unheard.
///
/// ```
/// use toolcrib::{Definition, Registry, Value, from_fn, json};
///
/// let definition = Definition::new("motd", "Reads the message of the day.", json!({"type": "object"}));
/// Registry::new().register(from_fn(definition, |_: Value, _| Ok(std::fs::read_to_string("motd.txt")?)))?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
pub fn from_fn<A, O, F>(definition: Definition, function: F) -> impl Tool
where
    A: DeserializeOwned + Send + 'static,
    O: Into<Output>,
    F: Fn(A, Context) -> Result<O, Error> + Send + Sync + 'static,
{
    let function = Arc::new(function);
    from_async_fn(definition, move |arguments, context| {
        let function = function.clone();
        let thread =
            tokio::task::spawn_blocking(move || function(arguments, context).map(Into::<Output>::into));
        async {
            let ended = |error: tokio::task::JoinError| {
                error.try_into_panic().map_or(Error::cancelled(), |panic| Error::panicked(&*panic))
            };
            thread.await.map_err(ended)?
        }
    })
}

/// A tool from a closure that returns a future.
///
/// ```
/// use toolcrib::{Definition, Registry, from_async_fn};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Greeting {
///     name: String,
/// }
///
/// let definition = Definition::of::<Greeting>("greet", "Greets someone.");
/// Registry::new().register(from_async_fn(definition, |to: Greeting, _| async move { Ok(format!("Hello, {}!", to.name)) }))?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
pub fn from_async_fn<A, O, F, R>(definition: Definition, function: F) -> impl Tool
where
    A: DeserializeOwned + Send + 'static,
    O: Into<Output>,
    F: Fn(A, Context) -> R + Send + Sync + 'static,
    R: Future<Output = Result<O, Error>> + Send,
{
    Closure { definition, function, arguments: PhantomData }
}

struct Closure<A, F> {
    definition: Definition,
    function: F,
    arguments: PhantomData<fn(A)>,
}

impl<A, O, F, R> Tool for Closure<A, F>
where
    A: DeserializeOwned + Send + 'static,
    O: Into<Output>,
    F: Fn(A, Context) -> R + Send + Sync + 'static,
    R: Future<Output = Result<O, Error>> + Send,
{
    fn definition(&self) -> Definition {
        self.definition.clone()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Result<Output, Error> {
        let arguments = serde_json::from_value(arguments).map_err(crate::schema::invalid)?;
        (self.function)(arguments, context.clone()).await.map(Into::into)
    }
}
