//! Serves one client on standard input and output. One task does all the reading and writing.
//!
//! - `event_loop` is that task: it decides whether to read, write or stop next.
//! - `connection` tracks the requests in progress, and routes each message.
//! - `fast_call` runs a well-formed `tools/call` without rmcp.
//! - `bridge` carries every other request to rmcp, and its answers back.
//! - `output` buffers the messages for the client.

mod bridge;
mod connection;
mod event_loop;
mod fast_call;
mod output;

pub use event_loop::serve;
