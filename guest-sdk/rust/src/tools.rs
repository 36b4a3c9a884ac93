//! Calls to the host's other tools, as the user and in the session of the current call. A plugin sees only
//! the tools that its `calls` grant and its own caller allow. With no grant it sees none.
//!
//! ```
//! use toolcrib_sdk::{Output, Result, json, testing, tools};
//!
//! fn translate_all(texts: &[&str]) -> Result<Vec<String>> {
//!     // Start every call before waiting for any, so that they run at the same time.
//!     let calls: Vec<_> = texts.iter().map(|text| tools::start("translate", json!({ "text": text }))).collect();
//!     calls.into_iter().map(|call| Ok(call.wait()?.message.unwrap_or_default())).collect()
//! }
//!
//! testing::on_tool(tools::Definition::new("translate", "Translates text."), |_| Ok(Output::text("Hallo")));
//! assert_eq!(translate_all(&["Hello", "Hi"]).unwrap(), ["Hallo", "Hallo"]);
//! ```

use serde_json::Value;

use crate::Output;
use crate::host::tools as host;
pub use crate::tool_types::{CallError, Definition};

/// Returns the names of all the tools that this plugin may call.
pub fn names() -> Vec<String> {
    host::names()
}

/// Returns the names of up to `limit` tools for the task that `query` describes, the best first.
pub fn search(query: &str, limit: usize) -> Vec<String> {
    host::search(query, limit.try_into().unwrap_or(u32::MAX))
}

/// Returns a tool's definition, or `None` if there is no such tool or this plugin may not call it.
pub fn describe(name: &str) -> Option<Definition> {
    host::describe(name)
}

/// Calls a tool with a JSON object of arguments, and waits for its result.
///
/// # Errors
///
/// Fails if the tool does, or if the host refuses the call. [`CallError::kind`] tells the causes apart.
pub fn call(name: &str, arguments: Value) -> Result<Output, CallError> {
    host::call(name, arguments)
}

/// Starts a call and returns at once. Calls that have been started run at the same time.
pub fn start(name: &str, arguments: Value) -> Call {
    Call(host::start(name, arguments))
}

/// A call that [`start`] has started. Dropping it cancels the call, but does not undo what the tool has done.
#[derive(Debug)]
#[must_use = "dropping a call cancels it"]
pub struct Call(host::Started);

impl Call {
    /// Waits for this call's result. Other calls keep running meanwhile.
    ///
    /// # Errors
    ///
    /// The same as for [`call`].
    pub fn wait(self) -> Result<Output, CallError> {
        self.0.wait()
    }
}
