//! Serves a registry's tools over MCP. [`Server`] is the public entry point.
//!
//! - `stdio` and `http` are the two transports. `streams` opens standard input and output.
//! - `message` checks that a client's message is well-formed JSON-RPC.
//! - `handler` implements the MCP methods for rmcp, the protocol library.
//! - `call` runs one tool call, for either transport. `in_progress` limits their number, and `exchange`
//!   carries their large parts.
//! - `approval` asks a client's user about a call, and `tickets` keeps those questions.
//! - `listing` and `reply` convert tools and results to MCP's types.
//! - `sessions` identifies the caller, and `served` waits for the registry's tools to load.

mod approval;
mod as_sent;
mod call;
mod exchange;
mod handler;
mod http;
mod in_progress;
mod listing;
mod message;
mod reply;
mod report;
mod served;
mod sessions;
mod stdio;
mod streams;
mod tickets;

use tokio::net::TcpListener;

pub use self::http::HttpOptions;
#[cfg(feature = "_fuzzing")]
pub(crate) use self::http::user_for_fuzzing;
pub(crate) use self::http::{Live, Logins, Obstacle, Oidc, Proxy, TokenDigest};
use crate::registry::Registry;
use crate::tool::{DEFAULT_MAX_ARGUMENTS, Problem};

/// Offers a registry's tools to MCP clients, in revision 2026-07-28 and the four before it, and
/// notifies them when the tools change.
///
/// ```no_run
/// use toolcrib::Registry;
/// use toolcrib::mcp::{HttpOptions, Server};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8000").await?;
/// Server::new(Registry::new()).http(listener, HttpOptions::default(), std::future::pending()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Server {
    registry: Registry,
    max_message: usize,
    named_sessions_only: bool,
}

impl Server {
    /// Creates a server for the tools that `registry` lists. Pass a [view](Registry::view) to offer
    /// fewer, or [`Registry::with_search`] to offer them through `find_tools` and `call_tool`. If its
    /// configuration has users, pass [one user's](Registry::for_user) handle for stdio, and
    /// [`HttpOptions::configuration`] for HTTP.
    pub fn new(registry: Registry) -> Server {
        Server { registry, max_message: 2 * DEFAULT_MAX_ARGUMENTS, named_sessions_only: false }
    }

    /// Sets the maximum size of one message from a client. A larger one gets an error. The default,
    /// 32 MiB, leaves room for 16 MiB of arguments and their JSON escapes.
    #[must_use]
    pub fn max_message(self, bytes: usize) -> Server {
        Server { max_message: bytes, ..self }
    }

    /// Sets whether a call on stdio in revision 2026-07-28 has only the session that it names. By default,
    /// one that names none has the connection's. That revision lets a client use one connection for many
    /// conversations, which would then share their session state.
    #[must_use]
    pub fn named_sessions_only(self, is_on: bool) -> Server {
        Server { named_sessions_only: is_on, ..self }
    }

    /// Serves one client on standard input and output, until the input ends or `shutdown` resolves.
    /// Calls in progress then have a minute to finish. Dropping the future cancels them.
    ///
    /// On Unix, where standard output is a pipe or a socket, whatever else the process prints
    /// meanwhile goes to standard error, so a tool's `println!` cannot corrupt the protocol.
    ///
    /// # Errors
    ///
    /// [`Mcp`](crate::ProblemKind::Mcp) if standard input cannot be read or standard output cannot be
    /// written. A client that disconnects is not an error. [`Config`](crate::ProblemKind::Config) if the
    /// configuration has users, and the registry is not one user's.
    pub async fn stdio(&self, shutdown: impl Future<Output = ()> + Send) -> Result<(), Problem> {
        stdio::serve(&self.registry, self.max_message, self.named_sessions_only, shutdown).await
    }

    /// Serves Streamable HTTP at `/mcp`, a health check at `/health` and Prometheus metrics at
    /// `/metrics`, until `shutdown` resolves. Calls in progress then have a minute to finish.
    /// Dropping the future cancels them.
    ///
    /// # Errors
    ///
    /// It fails only before it starts to serve: with [`Config`](crate::ProblemKind::Config) if
    /// [`HttpOptions::check`] rejects the options or they cannot authenticate the registry's users, and with [`System`](crate::ProblemKind::System) if
    /// the listener's address cannot be read.
    pub async fn http(
        &self,
        listener: TcpListener,
        options: HttpOptions,
        shutdown: impl Future<Output = ()> + Send,
    ) -> Result<(), Problem> {
        self::http::serve(&self.registry, self.max_message, listener, options, shutdown).await
    }
}
