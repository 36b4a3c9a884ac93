//! One connection to a server: opening it, the handshake, and closing it.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientCapabilities, ClientConfig, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::Transport;
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;
use tokio::time::timeout;

use super::child::ChildTransport;
use super::failure::{explain_handshake, mcp_problem};
use super::process::Process;
use super::remote;
use super::settings::Target;
use super::shared::Shared;
use super::tap::Tap;
use crate::tool::{Problem, ProblemKind, text};

/// The maximum wait for the connection to close, and for the last output of a program that has exited.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    /// `None` for a server at a URL.
    program: Option<Program>,
}

struct Program {
    process: Process,
    /// The line of standard error that best explains a failure.
    error_line: watch::Receiver<String>,
}

impl Connection {
    pub async fn open(shared: &Arc<Shared>) -> Result<Connection, Problem> {
        let newest_first = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        // Some older servers exit, or fail in a non-standard way, if the first request is not `initialize`.
        match Connection::attempt(shared, newest_first).await {
            Ok(connection) => Ok(connection),
            Err(first) if shared.must_be_quiet() => Err(first),
            Err(first) => {
                Connection::attempt(shared, ClientLifecycleMode::Initialize).await.map_err(|_| first)
            }
        }
    }

    async fn attempt(shared: &Arc<Shared>, mode: ClientLifecycleMode) -> Result<Connection, Problem> {
        match &shared.settings.target {
            Target::Url(url) => {
                let context = format!("cannot connect to {}", remote::redacted(url));
                let transport = remote::transport(url, shared)
                    .await
                    .map_err(|error| Problem::caused_by(ProblemKind::Mcp, &context, error))?;
                let service = handshake(transport, shared, mode)
                    .await
                    .map_err(|cause| mcp_problem(format!("{context}: {cause}")))?;
                Ok(Connection { service, program: None })
            }
            Target::Command(argv) => {
                let (process, pipes) = Process::start(argv, &shared.settings).await.map_err(|error| {
                    let program = text::without_secrets(argv.first().map_or("", String::as_str));
                    Problem::caused_by(ProblemKind::Mcp, format_args!("cannot run `{program}`"), error)
                        .with_help("install the program, or give its full path")
                })?;
                let (transport, error_line) = ChildTransport::new(shared, pipes);
                let program = Program { process, error_line };
                match handshake(transport, shared, mode).await {
                    Ok(service) => Ok(Connection { service, program: Some(program) }),
                    Err(cause) => {
                        Err(mcp_problem(format!("did not start: {}", program.stop().await.unwrap_or(cause))))
                    }
                }
            }
        }
    }

    pub fn peer(&self) -> Peer<RoleClient> {
        self.service.peer().clone()
    }

    /// Resolves when the program has exited, or never for a server at a URL.
    pub async fn exited(&mut self) {
        let Some(program) = &mut self.program else { return std::future::pending().await };
        program.process.exited().await;
        // Its last answers may still be in the pipe. rmcp ends the connection once it has read them,
        // unless another process holds the pipe open.
        let drained = async {
            while !self.service.is_transport_closed() {
                tokio::time::sleep(CLOSE_TIMEOUT / 100).await;
            }
        };
        let _ = timeout(CLOSE_TIMEOUT, drained).await;
    }

    /// Closes the connection and stops the program. Returns how the program failed, if it did.
    pub async fn close(mut self) -> Option<String> {
        let _ = self.service.close_with_timeout(CLOSE_TIMEOUT).await;
        self.program?.stop().await
    }
}

impl Program {
    async fn stop(mut self) -> Option<String> {
        let status = self.process.stop().await?;
        // The condition is never true, so this waits until standard error has closed.
        let _ = timeout(CLOSE_TIMEOUT, self.error_line.wait_for(|_| false)).await;
        match self.error_line.borrow().as_str() {
            _ if status.success() => None,
            "" => Some(format!("it ended with {status}")),
            line => Some(format!("it ended with {status}, after writing: {line}")),
        }
    }
}

async fn handshake(
    transport: impl Transport<RoleClient> + 'static,
    shared: &Arc<Shared>,
    mode: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, ClientConfig>, String> {
    let mut config = ClientConfig::new(ClientCapabilities::default(), crate::mcp::ids::identity());
    config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    serve_client_with_lifecycle(config, Tap::new(transport, shared), mode)
        .await
        .map_err(|error| explain_handshake(&error))
}
