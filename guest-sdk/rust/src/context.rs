//! Information about the current call, and the functions that report to its caller.

use serde_json::{Map, Value};

use crate::host;

/// Information about the current call. A tool receives it by taking a `&Context` parameter.
///
/// The methods match those of the host's `toolcrib::Context`, so the same function compiles as a
/// plugin's tool or as a native tool. The fields are public so that tests can set them.
///
/// # Examples
///
/// ```
/// use toolcrib_sdk::{Context, tool};
///
/// /// Returns the id of the conversation.
/// #[tool]
/// fn session_id(context: &Context) -> String {
///     context.progress(1.0, Some(1.0), Some("found it"));
///     context.session().unwrap_or("none").to_owned()
/// }
///
/// assert_eq!(session_id(&Context::current()), "test");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Context {
    /// The call's id.
    pub call_id: String,
    /// The conversation that the call belongs to.
    pub session: Option<String>,
    /// The number of the conversation's current turn.
    pub turn: u32,
    /// Values from the program that embeds the host.
    pub metadata: Map<String, Value>,
}

impl Context {
    /// Returns the context of the current call.
    pub fn current() -> Context {
        host::current()
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The conversation that the call belongs to.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// The number of the conversation's current turn.
    pub fn turn(&self) -> u32 {
        self.turn
    }

    /// Values from the program that embeds the host.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.metadata
    }

    /// Sends a JSON object to the client's user interface. The model does not see it.
    pub fn emit(&self, event: Value) {
        host::emit(event);
    }

    /// Reports progress to the client: `done` units of work, out of `total` if that is known.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        host::progress(done, total, message);
    }
}
