//! Creates plugin projects, and compiles them to components. This is the work behind `toolcrib new`
//! and `toolcrib build`. It prints nothing, and reaches the sandbox only through [`Host`].
//!
//! Start at [`Project`]. Each language has a folder here that defines its `Toolchain`, and runs its
//! programs through a `Job`. The SDKs and the templates are compiled in, as `assets`. An existing MCP
//! `server` can be a project too.
//!
//! The crate is released together with the command, and is not a stable interface.

#![warn(missing_docs, clippy::missing_errors_doc)]

mod assets;
mod files;
mod go;
mod job;
mod js;
mod project;
mod python;
mod rust;
mod server;
mod snapshot;
mod sources;
mod toolchain;

pub use job::{Host, Mount};
pub use project::Project;
#[doc(hidden)]
pub use python::{adapt_native, remove_exceptions};
pub use server::{PLACEHOLDER_PREFIX, Package, ServerOptions, Unchanged};
pub use sources::Sources;
pub use toolchain::{Built, Dependencies};
