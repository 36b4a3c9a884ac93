//! MCP in both directions. `http`, `results` and `mount` use the library with native tools, and
//! `command` and `stdio` run the command.

pub mod client;
mod command;
pub mod harness;
mod http;
pub mod mount;
mod results;
mod server_plugins;
mod stdio;
