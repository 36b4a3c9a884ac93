//! Serving a registry. `handler` is what rmcp asks, `call` runs one call for either transport, and
//! `listing` and `reply` put tools and results in MCP's terms.

mod call;
mod handler;
mod http;
mod listing;
mod message;
mod reply;
mod served;
mod sessions;
mod stdio;
mod streams;

use std::time::Duration;

use tokio::net::TcpListener;

pub use self::http::HttpOptions;
use crate::registry::Registry;
use crate::tool::{DEFAULT_MAX_ARGUMENTS, Problem};

/// Longest wait for the calls in progress at shutdown. It is twice a plugin's default deadline, and
/// stops a native tool that never returns from keeping the process.
const DRAIN: Duration = Duration::from_secs(60);

/// Offers a registry's tools to MCP clients, in revision 2026-07-28 and the four before it, and
/// tells them when the tools change.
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
}

impl Server {
    /// A server of what `registry` lists. Pass a [view](Registry::view) to offer less, or
    /// [`Registry::with_search`] to offer many tools through two.
    pub fn new(registry: Registry) -> Server {
        Server { registry, max_message: 2 * DEFAULT_MAX_ARGUMENTS }
    }

    /// Sets the most bytes in one message from a client. A larger one gets an error. The default,
    /// 32 MiB, leaves room for 16 MiB of arguments and their escapes.
    #[must_use]
    pub fn max_message(self, bytes: usize) -> Server {
        Server { max_message: bytes, ..self }
    }

    /// Serves one client on standard input and output, until the input ends or `shutdown` resolves.
    /// Calls in progress then have a minute to finish. Dropping the future cancels them.
    ///
    /// On Unix, where standard output is a pipe or a socket, whatever else the process prints
    /// meanwhile goes to standard error, so a tool's `println!` cannot corrupt the protocol.
    pub async fn stdio(&self, shutdown: impl Future<Output = ()> + Send) -> Result<(), Problem> {
        stdio::serve(self, shutdown).await
    }

    /// Serves Streamable HTTP at `/mcp`, a health check at `/health` and Prometheus metrics at
    /// `/metrics`, until `shutdown` resolves. Calls in progress then have a minute to finish.
    /// Dropping the future cancels them.
    ///
    /// It fails at once where [`HttpOptions::check`] does.
    pub async fn http(
        &self,
        listener: TcpListener,
        options: HttpOptions,
        shutdown: impl Future<Output = ()> + Send,
    ) -> Result<(), Problem> {
        self::http::serve(self, listener, options, shutdown).await
    }
}
