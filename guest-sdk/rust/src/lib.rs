//! Write sandboxed tools for AI agents as plain Rust functions.
//!
//! Each function under [`#[tool]`](tool) in a `cdylib` crate becomes one of the plugin's tools.
//! Tools register themselves, so there is no list to maintain. `toolcrib build` compiles the crate,
//! and `cargo test` runs the same functions natively against the fake host in [`testing`].
//!
//! ```
//! use toolcrib_sdk::tool;
//!
//! /// Repeats a word.
//! ///
//! /// # Arguments
//! /// * `word` - The word to repeat.
//! /// * `times` - How often.
//! #[tool(read_only, idempotent)]
//! fn repeat(word: &str, #[default(2)] times: usize) -> String {
//!     vec![word; times].join(" ")
//! }
//!
//! assert_eq!(repeat("ho", 3), "ho ho ho");
//! ```

#![warn(missing_docs)]
#![warn(clippy::missing_errors_doc)]

#[doc(hidden)]
#[path = "marked.rs"]
pub mod __private;
mod context;
mod host;
pub mod http;
pub mod log;
mod output;
pub mod remaining;
mod state;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod tool_types;
pub mod tools;

pub use context::Context;
pub use host::HostError;
pub use output::{Attachment, Error, Output, Result};
pub use serde_json::{Value, json};
pub use state::State;

/// Returns a directory for temporary files, in place of [`std::env::temp_dir`], which panics on WASI.
///
/// In a plugin it is empty at first, private to the call, and deleted when the call ends. Only a plugin
/// whose code uses this function has one. In a native test it is the system's temporary directory.
pub fn temp_dir() -> std::path::PathBuf {
    host::temp_dir()
}

/// Makes a function one of this plugin's tools.
///
/// The parameters give the schema, and the doc comment gives the description. Describe each
/// argument in an `# Arguments` list or in a doc comment on the parameter. The function returns
/// text, any `Serialize` value, an [`Output`], or a `Result` of one of these.
///
/// | on a parameter | effect |
/// | --- | --- |
/// | type `Option<T>` | the argument is optional |
/// | type `&Context` | receives the call's [`Context`], and is not in the schema |
/// | `#[default]`, `#[default(10)]` | the value when the argument is absent |
/// | `#[hidden]` | the host supplies it, and the model neither sees nor sets it |
/// | `#[schemars(...)]`, `#[serde(...)]` | as on a struct's field |
///
/// `#[tool(...)]` accepts `name = "..."`, `description = "..."`, `output_schema = Type`, any of a
/// tool's traits (`read_only`, `capabilities = ["text"]`, `needs = {"hosts": ["example.com"]}`),
/// and `extra(x_key = value)` for traits of your own.
///
/// A tool without a description does not compile:
///
/// ```compile_fail
/// #[toolcrib_sdk::tool]
/// fn undocumented() {}
/// ```
pub use toolcrib_macros::guest_tool as tool;
