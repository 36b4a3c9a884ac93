//! A WebAssembly plugin host for AI agents' tools.
//!
//! Drop `.wasm` components into a folder, and their tools appear in one [`Registry`], alongside Rust
//! functions and MCP servers' tools. Each call runs in a new sandbox, under limits on fuel, time
//! and memory, with no access that was not granted.
//!
//! ```no_run
//! use toolcrib::formats::{Format, OpenAi};
//! use toolcrib::{Context, Folder, Registry, json, tool};
//!
//! /// Says who is signed in.
//! #[tool]
//! fn current_user() -> &'static str {
//!     "ada"
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let registry = Registry::new();
//! let _watch = Folder::new("plugins").watch(&registry).await?;
//! registry.register(current_user)?;
//! let declarations = OpenAi::default().tools(&registry);
//! let output = registry.call("word_count", json!({"text": "a b"}), &Context::new("chat-7")).await?;
//! # Ok(()) }
//! ```
//!
//! | to | start with |
//! | --- | --- |
//! | call, list, search and observe tools | [`Registry`] |
//! | write a native tool | [`#[tool]`](macro@tool), [`from_fn`], [`Tool`] |
//! | load plugins | [`Folder`], [`Sandbox`], [`Grants`] |
//! | use the command's configuration file | [`Config`] |
//! | serve many users | [`User`], [`Registry::for_user`], [`Context::with_approver`] |
//! | bound the process's memory and open files | [`Budget`] |
//! | talk to a model | [`formats`] |
//!
//! Calls need a Tokio runtime with timers and I/O. The log goes to `tracing`.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `cli` (default) | the `toolcrib` command, with `mcp`, `oidc`, `otel`, `postgres` and `storage` |
//! | `mcp` | serving a registry over MCP, and mounting servers |
//! | `oidc` | JWTs from an OpenID Connect provider, on the HTTP server |
//! | `storage` | plugin state and the call journal in SQLite |
//! | `postgres` | the same in PostgreSQL |
//! | `otel` | traces of calls, for an OpenTelemetry collector |
//! | `rig-0-44` | tools to and from the rig framework |
//!
//! # Compatibility
//!
//! Types that may grow are `#[non_exhaustive]`, and a method that a trait gains will have a default.
//! The API exposes types from serde 1, serde_json 1, schemars 1, tokio 1 and futures 0.3, and from no
//! other crate except rig. toolcrib turns on serde_json's `preserve_order` for the whole build.

#![warn(missing_docs, clippy::missing_errors_doc)]

// The code that `#[tool]` generates refers to `::toolcrib`, even inside this crate.
extern crate self as toolcrib;

mod admission;
mod config;
mod folder;
pub mod formats;
#[cfg(feature = "_fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod install;
#[cfg(feature = "mcp")]
pub mod mcp;
mod mcp_json;
mod registry;
mod results;
#[cfg(feature = "rig-0-44")]
pub mod rig_0_44;
mod sandbox;
mod schema;
#[cfg(feature = "storage")]
pub mod storage;
mod telemetry;
mod tool;
#[cfg(feature = "otel")]
mod traces;
#[cfg(feature = "mcp")]
mod web;

pub use admission::Budget;
pub use config::{Applied, Config, Places};
pub use folder::{Folder, FolderEvent, Watch};
pub use registry::{
    AnyTool, Approval, Batch, Call, Canceller, Change, Changes, IntoProvider, IntoTool, Note, Observer,
    Overrides, Provider, Registry, ToolCall, ToolResult, View, from_async_fn, from_fn,
};
pub use results::ResultCap;
pub use sandbox::{
    Dir, Grants, HostGrant, Limits, Need, Network, Plugin, PluginSettings, Sandbox, SandboxBuilder, Secret,
    StateAccess, StateStore, StateTransaction, StateWrite, run_compile_worker, run_if_compile_worker,
};
pub use serde_json::{Map, Value, json};
pub use tool::{
    Attachment, BoxFuture, Context, Definition, Error, ErrorKind, Event, Level, Output, Problem, ProblemKind,
    Tool, Traits, Usage, User, text, units,
};
/// Makes a tool of a function, sync or async, or a [`Provider`] of an `impl` block.
///
/// The parameters give the schema, and the doc comment describes the tool and each argument. The
/// function returns text, any `Serialize` value, an [`Output`], or a `Result` of these. It stays an
/// ordinary function. A sync one may block, since it runs on a thread of its own.
///
/// | on | write | to |
/// | --- | --- | --- |
/// | the function | `name = ".."`, `description = ".."` | replace the name or the doc comment |
/// | | `read_only`, `capabilities = [".."]` and the other [`Traits`] | set a trait; `extra(x_key = value)` sets your own |
/// | | `output_schema = Type` | check results against a type |
/// | | `auto` | have [`Registry::register_auto`] find it |
/// | a parameter | `#[default]`, `#[default(3)]` | make it optional |
/// | | `#[hidden]` | take it from [`Context::with_argument`], never from a model |
/// | | the type `&Context` | receive the call's context |
///
/// ```
/// use toolcrib::{Context, tool};
///
/// /// Lists the user's latest orders.
/// ///
/// /// # Arguments
/// /// * `limit` - How many to list.
/// #[tool(read_only, capabilities = ["shop"])]
/// async fn orders(#[hidden] user: u64, #[default(10)] limit: u32, context: &Context) -> Result<Vec<String>, String> {
///     context.progress(0.0, None, Some("searching"));
///     Ok(vec![format!("up to {limit} orders of user {user}")])
/// }
/// ```
///
/// A function with no description does not compile:
///
/// ```compile_fail
/// #[toolcrib::tool]
/// fn mystery() {}
/// ```
pub use toolcrib_macros::host_tool as tool;
#[cfg(feature = "otel")]
pub use traces::Traces;

/// What the code that `#[tool]` generates refers to. It is not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::registry::marked::*;
}

#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/compiling.md")]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/formats.md")]
#[doc = include_str!("../../docs/mcp.md")]
#[doc = include_str!("../../docs/monitoring.md")]
#[doc = include_str!("../../docs/scripts.md")]
#[doc = include_str!("../../docs/storage.md")]
#[doc = include_str!("../../docs/users.md")]
struct Manual;
