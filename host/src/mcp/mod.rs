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

// `server` and `mount` do not use each other. They share `ids` and `lines`.
mod ids;
mod lines;
mod mount;
mod server;

#[cfg(feature = "_fuzzing")]
pub(crate) use lines::Outline;
pub use mount::{Mount, Mounted};
#[cfg(feature = "_fuzzing")]
pub(crate) use server::user_for_fuzzing;
pub use server::{HttpOptions, Server};
pub(crate) use server::{Live, Logins, Obstacle, Oidc, Proxy, TokenDigest};
