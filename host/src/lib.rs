//! A WebAssembly plugin host for AI agents' tools.

#![warn(missing_docs)]

// The code that `#[tool]` generates names this crate, in its own tests too.
extern crate self as toolcrib;

mod registry;
mod schema;
mod tool;

pub use registry::{
    AnyTool, Batch, Call, Canceller, Change, Changes, IntoProvider, IntoTool, Note, Observer, Overrides, Provider,
    Registry, ToolCall, ToolResult, View, from_async_fn, from_fn,
};
pub use serde_json::{Value, json};
pub use tool::{
    Attachment, Context, Definition, Error, ErrorKind, Event, Level, Output, Problem, ProblemKind, Tool, Traits, Usage,
};
pub use toolcrib_macros::host_tool as tool;

#[doc(hidden)]
pub mod __private {
    pub use crate::registry::marked::*;
    pub use crate::tool::text::{clip, one_line, printable, printable_json};
}
