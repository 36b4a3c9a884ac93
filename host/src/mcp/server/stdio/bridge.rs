//! Runs rmcp on a pair of channels, so that it sees only the messages that are forwarded to it.

use std::io;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::{RunningService, serve_directly};
use rmcp::transport::Transport;
use tokio::sync::mpsc;

use crate::mcp::server::handler::Handler;

/// A running rmcp service. Dropping it stops the service.
pub struct Bridge {
    to_rmcp: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    _service: RunningService<RoleServer, Handler>,
}

impl Bridge {
    /// Starts the service, which sends its answers and notifications to `outgoing`.
    pub fn start(handler: Handler, outgoing: mpsc::Sender<ServerJsonRpcMessage>) -> Bridge {
        let (to_rmcp, incoming) = mpsc::unbounded_channel();
        Bridge { to_rmcp, _service: serve_directly(handler, Channels { incoming, outgoing }, None) }
    }

    pub fn forward(&self, message: ClientJsonRpcMessage) {
        let _ = self.to_rmcp.send(message);
    }
}

/// rmcp's end of the bridge.
struct Channels {
    incoming: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
}

impl Transport<RoleServer> for Channels {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move { outgoing.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
