//! Reads the lists of servers that MCP clients keep, for `toolcrib import`.
//!
//! `list` finds the servers in a file. `values` expands the clients' variables, and puts a variable in place of
//! whatever `secrets` takes for a secret, so a [`Server`] never has one. `runners` recognises `npx` and `uvx`.

mod list;
mod runners;
mod secrets;
mod server;
mod values;

#[cfg(feature = "_fuzzing")]
pub(crate) use list::parse_list;
pub use list::{Entry, List, read_list};
pub use runners::Buildable;
pub use server::Server;
