//! The Model Context Protocol in both directions: a [`Server`] offers a registry's tools to any
//! client, and a [`Mount`] adds another server's tools to a registry.
//!
//! ```no_run
//! use toolcrib::Registry;
//! use toolcrib::mcp::{Mount, Server};
//!
//! # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
//! let registry = Registry::new();
//! let _tracker = Mount::command(["tracker-mcp", "--stdio"]).start("tracker", &registry)?;
//! Server::new(registry).stdio(std::future::pending()).await
//! # }
//! ```

mod keys;
mod lines;
mod mount;
mod server;

pub use mount::{Mount, Mounted};
pub use server::{HttpOptions, Server};

use rmcp::model::Implementation;
use sha2::{Digest, Sha256};

/// How toolcrib introduces itself, as a server and as a client.
fn identity() -> Implementation {
    Implementation::new("toolcrib", env!("CARGO_PKG_VERSION"))
}

/// 128 bits that nobody can guess, in hexadecimal.
fn random_hex() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// 128 bits, in hexadecimal, that stand for `secret` without giving it away.
fn digest_hex(secret: &str) -> String {
    Sha256::digest(secret)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
