//! The MCP transport over a child process's standard input and output. Its standard error is logged.

use std::io;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ErrorData, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::log::MAX_LINE;
use super::process::Pipes;
use super::shared::Shared;
use crate::mcp::lines::{Line, Lines, Outline};
use crate::tool::text;

// Error codes of our own. An error with one of them replaces an answer that could not be read, so that
// the call fails at once and not at its deadline.
pub const TOO_LARGE: ErrorCode = ErrorCode(-41_301);
pub const MALFORMED: ErrorCode = ErrorCode(-41_302);
/// The maximum number of messages queued for a server that is not reading.
const MAX_UNSENT: usize = 4096;

pub struct ChildTransport {
    shared: Arc<Shared>,
    lines: Lines<ChildStdout>,
    unsent: mpsc::Sender<Vec<u8>>,
    /// Owns the child's standard input, so aborting it closes that pipe.
    writer: AbortOnDropHandle<()>,
}

impl ChildTransport {
    /// Also returns a receiver for the line of standard error that best explains a failure. Its channel
    /// closes when standard error does.
    pub fn new(shared: &Arc<Shared>, pipes: Pipes) -> (ChildTransport, watch::Receiver<String>) {
        let Pipes { mut stdin, stdout, stderr } = pipes;
        let (unsent, mut queued) = mpsc::channel::<Vec<u8>>(MAX_UNSENT);
        // A separate task writes, so that a cancelled call cannot leave half a line in the pipe.
        let writer = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(line) = queued.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        }));
        let (error_sender, error_line) = watch::channel(String::new());
        tokio::spawn(log_stderr(shared.clone(), stderr, error_sender));
        let lines = Lines::new(stdout, shared.settings.max_message());
        (ChildTransport { shared: shared.clone(), lines, unsent, writer }, error_line)
    }
}

async fn log_stderr(shared: Arc<Shared>, stderr: ChildStderr, error_line: watch::Sender<String>) {
    let mut lines = Lines::new(stderr, 32 * MAX_LINE);
    while let Ok(Some(line)) = lines.next().await {
        match line {
            Line::Whole([]) => {}
            Line::Whole(line) => {
                let line = String::from_utf8_lossy(line);
                shared.log.write(&line);
                let line = text::one_line(&line, 200);
                // Keep the last line, but prefer an error: Node prints a stack and its version after one.
                if looks_like_error(&line) || !looks_like_error(&error_line.borrow()) {
                    error_line.send_replace(line);
                }
            }
            Line::TooLong(_) => shared.log.write("(a line too long to show)"),
        }
    }
}

/// A guess from the text, which is all that another program's standard error offers.
fn looks_like_error(line: &str) -> bool {
    line.contains("Error")
}

impl Transport<RoleClient> for ChildTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let queued = serde_json::to_vec(&message).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            self.unsent.try_send(line).map_err(|_| io::Error::other("it is not reading its input"))
        });
        std::future::ready(queued)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let (id, code) = match self.lines.next().await.ok()?? {
                Line::Whole([]) => continue,
                Line::Whole(line) => match serde_json::from_slice(line) {
                    Ok(message) => return Some(message),
                    // Servers often print a banner on standard output.
                    Err(_) => {
                        self.shared.log.write(&String::from_utf8_lossy(line));
                        (Outline::of(line).id(), MALFORMED)
                    }
                },
                Line::TooLong(id) => (id, TOO_LARGE),
            };
            if id.is_some() {
                let cause =
                    if code == TOO_LARGE { "its answer is too large" } else { "its answer is malformed" };
                return Some(ServerJsonRpcMessage::error(ErrorData::new(code, cause, None), id));
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.abort();
        Ok(())
    }
}
