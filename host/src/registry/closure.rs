//! Closures as tools.

use std::future::Future;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tool::{Context, Definition, Error, Output, Tool};

/// Makes a tool from a closure that may block. Each call runs on a thread of Tokio's blocking pool. If
/// the call is cancelled, the closure still runs to its end, and its result is discarded.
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
            let to_error = |error: tokio::task::JoinError| {
                error.try_into_panic().map_or(Error::cancelled(), |panic| Error::panicked(&*panic))
            };
            thread.await.map_err(to_error)?
        }
    })
}

/// Makes a tool from a closure that returns a future.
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
