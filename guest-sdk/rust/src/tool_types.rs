//! The types that the module `tools` shares with the host's functions.

use serde_json::{Map, Value, json};

/// What [`describe`](crate::tools::describe) says about a tool.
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
