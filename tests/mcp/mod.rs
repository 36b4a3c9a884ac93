//! MCP in both directions. `command` and `stdio` run the command, and the others use the library.

pub mod client;
mod command;
mod departures;
pub mod harness;
mod http;
mod listing;
pub mod mount;
mod mounted_results;
mod results;
pub mod scripted;
mod server_plugins;
mod statuses;
mod stdio;
