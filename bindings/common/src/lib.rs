//! What the Python and Node bindings share: a registry that is driven with JSON values.
//!
//! No Rust thread ever runs the embedder's code. Whatever may wait is a [`Job`], which sends [`Message`]s
//! to whoever started it. That caller runs its own callbacks, on its own thread or event loop, and sends
//! the answers back. So a callback sees the caller's context variables, and an interpreter that is
//! exiting has no foreign thread to wait for.
//!
//! | a message of the kind | means |
//! | --- | --- |
//! | `done`, `problem`, `invalid`, `cancelled` | the job has ended: with a value, with a `Problem`, because the request was malformed, or early |
//! | `event`, `result`, `start`, `complete`, `error`, `refused` | a notice for a callback |
//! | `run`, `approve` | a question: run a function that was registered as a tool, or ask the approval hooks |
//! | `settle` | a question that follows all of one call's notices: did a callback fail? |
//! | `change`, `log` | the tools have changed, or there are lines to log. The answer asks for the next such message |
//! | `withdraw` | a question no longer needs its answer |

mod calls;
mod handle;
mod hooks;
mod host;
mod job;
mod log;
mod process;
mod relay;
mod wire;

pub use handle::Handle;
pub use job::{Job, Message};
pub use log::take_log;
pub use serde_json::{self, Value};
pub use toolcrib::run_compile_worker;
pub use toolcrib::text::parse_json;
