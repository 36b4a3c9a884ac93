//! The subcommands `init` and `import`, which make a first configuration from the `template` and print the
//! settings for an MCP `client`.

mod client;
mod import;
mod init;
mod template;
mod wishes;

pub use import::import;
pub use init::init;
