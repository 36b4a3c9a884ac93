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

use serde_json::{Map, Value, json};

use crate::Output;
use crate::host::tools as host;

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

/// What [`describe`] says about a tool.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    /// The name by which to call the tool.
    pub name: String,
    /// What the tool does and when to use it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    /// Its traits, such as `read_only` and `output_schema`. A trait that has its default value may be absent.
    pub traits: Map<String, Value>,
}

impl Definition {
    /// Creates a definition with no traits and a schema that accepts any object, for a test's fake tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Definition {
        Definition {
            name: name.into(),
            description: description.into(),
            schema: json!({ "type": "object" }),
            traits: Map::new(),
        }
    }
}

/// The failure of a call to another tool. In a tool, `?` converts it to an [`Error`](crate::Error) that has
/// its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError {
    kind: String,
    message: String,
    /// JSON text, which is parsed only if it is asked for.
    pub(crate) data: Option<String>,
}

impl CallError {
    /// Creates an error with no data, for a test's fake tool.
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> CallError {
        CallError { kind: kind.into(), message: message.into(), data: None }
    }

    /// Adds data, for a test's fake tool.
    pub fn with_data(mut self, data: Value) -> CallError {
        self.data = Some(data.to_string());
        self
    }

    /// A name such as `tool-error`, `invalid-arguments` or `not-allowed`. A later host may add more.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The tool's name and the cause.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The data that came with the failure, if any did.
    pub fn data(&self) -> Option<Value> {
        serde_json::from_str(self.data.as_deref()?).ok()
    }
}

impl std::fmt::Display for CallError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for CallError {}
