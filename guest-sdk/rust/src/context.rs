//! The call in progress.

use serde_json::{Map, Value};

use crate::host;

/// The call in progress. A tool receives it by taking a `&Context` parameter.
///
/// The methods are the host's, so that a tool compiles on either side. The fields are for tests to set.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Context {
    /// The call's id.
    pub call_id: String,
    /// The conversation that the call belongs to.
    pub session: Option<String>,
    /// The conversation's turn.
    pub turn: u32,
    /// Values from the program that embeds the host.
    pub metadata: Map<String, Value>,
}

impl Context {
    /// The context of the call in progress.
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

    /// The conversation's turn.
    pub fn turn(&self) -> u32 {
        self.turn
    }

    /// Values from the program that embeds the host.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.metadata
    }

    /// Sends a JSON object to the client's interface. The model does not see it.
    pub fn emit(&self, event: Value) {
        host::emit(event);
    }

    /// Says how far the work has come.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        host::progress(done, total, message);
    }
}
