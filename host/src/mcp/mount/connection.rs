//! One connection to a server, from its start to its end.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientCapabilities, ClientConfig, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::Transport;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::watch;
use tokio::time::timeout;

use super::child::Piped;
use super::link::Link;
use super::process::Process;
use super::tap::Tap;
use super::{Target, remote};
use crate::tool::{Problem, ProblemKind, text};

/// Longest wait for a goodbye, and for a dead program's last output.
const LINGER: Duration = Duration::from_secs(1);

pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    program: Option<Program>,
}

struct Program {
    process: Process,
    last_words: watch::Receiver<String>,
}

impl Connection {
    pub async fn open(link: &Arc<Link>) -> Result<Connection, Problem> {
        let newest_first = || ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        // Some older servers exit, or fail in a way of their own, at a first request that is not `initialize`.
        match Connection::attempt(link, newest_first()).await {
            Ok(connection) => Ok(connection),
            Err(first) => Connection::attempt(link, ClientLifecycleMode::Initialize).await.map_err(|_| first),
        }
    }

    async fn attempt(link: &Arc<Link>, mode: ClientLifecycleMode) -> Result<Connection, Problem> {
        match &link.mount.target {
            Target::Url(url) => {
                let failed =
                    |cause: String| problem(format!("cannot connect to {}: {cause}", remote::shown(url)));
                let transport =
                    remote::transport(url, &link.mount).await.map_err(|error| failed(error.to_string()))?;
                Ok(Connection { service: greet(transport, link, mode).await.map_err(failed)?, program: None })
            }
            Target::Command(argv) => {
                let (process, pipes) = Process::start(argv, &link.mount).await.map_err(|error| {
                    problem(format!("cannot run `{}`: {error}", argv.first().map_or("", String::as_str)))
                        .with_help("install the program, or give its full path")
                })?;
                let (transport, last_words) = Piped::new(link, pipes);
                let program = Program { process, last_words };
                match greet(transport, link, mode).await {
                    Ok(service) => Ok(Connection { service, program: Some(program) }),
                    Err(cause) => {
                        Err(problem(format!("did not start: {}", program.stop().await.unwrap_or(cause))))
                    }
                }
            }
        }
    }

    pub fn peer(&self) -> Peer<RoleClient> {
        self.service.peer().clone()
    }

    /// Resolves when the program has exited.
    pub async fn lost(&mut self) {
        let Some(program) = &mut self.program else { return std::future::pending().await };
        program.process.exited().await;
        // Its last answers may still be in the pipe. rmcp ends the connection once it has read them,
        // unless another process holds the pipe open.
        let read_out = async {
            while !self.service.is_transport_closed() {
                tokio::time::sleep(LINGER / 100).await;
            }
        };
        let _ = timeout(LINGER, read_out).await;
    }

    /// Ends it, and says how the program failed if it did.
    pub async fn close(mut self) -> Option<String> {
        let _ = self.service.close_with_timeout(LINGER).await;
        self.program?.stop().await
    }
}

impl Program {
    async fn stop(mut self) -> Option<String> {
        let status = self.process.stop().await?;
        let _ = timeout(LINGER, self.last_words.wait_for(|_| false)).await;
        match self.last_words.borrow().as_str() {
            _ if status.success() => None,
            "" => Some(format!("it ended with {status}")),
            words => Some(format!("it ended with {status}, after writing: {words}")),
        }
    }
}

async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    link: &Arc<Link>,
    mode: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, ClientConfig>, String> {
    let mut config = ClientConfig::new(ClientCapabilities::default(), crate::mcp::identity());
    config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    serve_client_with_lifecycle(config, Tap::new(transport, link), mode)
        .await
        .map_err(|error| explain_start(&error))
}

fn explain_start(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain_start(fallback),
        ClientInitializeError::TransportError { error, .. } => remote::explain(&*error.error),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".to_owned(),
        error => text::one_line(&error.to_string(), 300),
    }
}

pub fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => remote::explain(&*error.error),
        ServiceError::TransportClosed => "it closed the connection".to_owned(),
        ServiceError::UnexpectedResponse => "its answer is malformed".to_owned(),
        ServiceError::McpError(error) => text::one_line(&error.message, 300),
        error => text::one_line(&error.to_string(), 300),
    }
}

pub fn problem(message: String) -> Problem {
    Problem::new(ProblemKind::Mcp, message)
}
