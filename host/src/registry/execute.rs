//! The form in which the registry stores a [`Tool`].

use serde_json::Value;

use super::selector::Selector;
use crate::admission::{Account, Held, Patience};
use crate::tool::{BoxFuture, Context, DEFAULT_MAX_ARGUMENTS, Error, Output, Problem, Tool, User};

/// Unlike [`Tool`], it can be a trait object, and it has extra methods for plugins and mounted servers.
pub(crate) trait Execute: Send + Sync + 'static {
    /// A large output stays counted in `account`.
    fn execute<'a>(
        &'a self,
        arguments: Held<Value>,
        context: &'a Context,
        account: &'a Account,
    ) -> BoxFuture<'a, Result<Executed, Error>>;

    fn max_arguments(&self) -> usize {
        DEFAULT_MAX_ARGUMENTS
    }

    fn patience(&self) -> Patience {
        Patience::default()
    }

    fn is_sandboxed(&self) -> bool {
        false
    }

    /// The entries that pick the tools which it may call. With some, its context gets a `Nest`.
    fn calls(&self) -> &[Selector] {
        &[]
    }

    /// How to use all the tools of its provider, if that is an MCP server or was built from one.
    fn instructions(&self) -> Option<&str> {
        None
    }

    /// The digest of its plugin's bytes.
    #[cfg_attr(not(any(feature = "mcp", feature = "storage")), expect(dead_code))]
    fn sha256(&self) -> Option<String> {
        None
    }

    /// Masks this tool's secrets, and those that it gets from `user`, in a value that observers will see.
    fn redact(&self, _value: &mut Value, _user: Option<&User>) {}

    /// Returns the address of the tool's store, which other tools may share, and a future that deletes a
    /// session's state from it.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    fn end_session<'a>(&'a self, _session: &'a str) -> Option<(usize, BoxFuture<'a, Result<(), Problem>>)> {
        None
    }
}

/// An output that has not yet been checked against the output schema.
pub(crate) struct Executed {
    pub output: Output,
    /// Saves the call's writes to state. Dropping it discards them.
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
        arguments: Held<Value>,
        context: &'a Context,
        _: &'a Account,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let (arguments, _charge) = arguments.into_parts();
            self.call(arguments, context).await.map(Executed::from)
        })
    }
}
