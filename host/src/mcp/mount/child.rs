//! MCP over a child's pipes.

use std::io;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ErrorData, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::link::Link;
use super::log::MAX_LINE;
use super::process::Pipes;
use crate::mcp::lines::{Line, Lines, Outline};
use crate::tool::text;

/// Stand in for an answer that could not be read, so that its call fails now and not at its deadline.
pub const TOO_LARGE: ErrorCode = ErrorCode(-41_301);
pub const MALFORMED: ErrorCode = ErrorCode(-41_302);
/// Most messages that wait for a server that does not read.
const MAX_UNSENT: usize = 4096;

pub struct Piped {
    link: Arc<Link>,
    lines: Lines<ChildStdout>,
    unsent: mpsc::Sender<Vec<u8>>,
    /// Owns the child's input, which closes with it.
    writer: AbortOnDropHandle<()>,
}

impl Piped {
    /// Also gives the line of standard error that best explains a failure. It closes with that stream.
    pub fn new(link: &Arc<Link>, (mut stdin, stdout, stderr): Pipes) -> (Piped, watch::Receiver<String>) {
        let (unsent, mut waiting) = mpsc::channel::<Vec<u8>>(MAX_UNSENT);
        // A task of its own, so that a call that is cancelled cannot leave half a line.
        let writer = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(line) = waiting.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        }));
        let (last, last_words) = watch::channel(String::new());
        tokio::spawn(log_errors(link.clone(), stderr, last));
        (
            Piped { link: link.clone(), lines: Lines::new(stdout, link.mount.max_message()), unsent, writer },
            last_words,
        )
    }
}

async fn log_errors(link: Arc<Link>, stderr: ChildStderr, last: watch::Sender<String>) {
    let mut lines = Lines::new(stderr, 32 * MAX_LINE);
    while let Ok(Some(line)) = lines.next().await {
        match line {
            Line::Whole([]) => {}
            Line::Whole(line) => {
                let line = String::from_utf8_lossy(line);
                link.log.write(&line);
                let (line, is_error) = (text::one_line(&line, 200), |line: &str| line.contains("Error"));
                // Node follows its error with a stack and its version.
                if is_error(&line) || !is_error(&last.borrow()) {
                    last.send_replace(line);
                }
            }
            Line::TooLong(_) => link.log.write("(a line too long to show)"),
        }
    }
}

impl Transport<RoleClient> for Piped {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let queued = serde_json::to_vec(&message).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            self.unsent.try_send(line).map_err(|_| io::Error::other("it does not read its input"))
        });
        std::future::ready(queued)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let (id, code) = match self.lines.next().await.ok()?? {
                Line::Whole([]) => continue,
                Line::Whole(line) => match serde_json::from_slice(line) {
                    Ok(message) => return Some(message),
                    // Servers often print a banner where only the protocol belongs.
                    Err(_) => {
                        self.link.log.write(&String::from_utf8_lossy(line));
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
