//! MCP in both directions. `http`, `results` and `mount` use the library with native tools; the rest
//! run the command, or third-party clients and servers, which `scripts/setup-mcp` installs.

pub mod client;
mod command;
mod conformance;
mod harness;
mod http;
mod mount;
mod official;
mod results;
mod stdio;
