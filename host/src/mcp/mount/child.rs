//! The MCP transport over a child process's standard input and output. Its standard error is logged.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, ErrorData, GetExtensions, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::log::MAX_LINE;
use super::payload::Borrowed;
use super::process::Pipes;
use super::shared::Shared;
use crate::admission::{Account, Party, json};
use crate::mcp::lines::{Line, Lines, Outline};
use crate::tool::{ErrorKind, lock, text};

// Error codes of our own. An error with one of them replaces an answer that could not be read, so that
// the call fails at once and not at its deadline.
pub const TOO_LARGE: ErrorCode = ErrorCode(-41_301);
pub const MALFORMED: ErrorCode = ErrorCode(-41_302);
pub const NO_MEMORY_NOW: ErrorCode = ErrorCode(-41_303);
pub const NO_MEMORY: ErrorCode = ErrorCode(-41_304);
/// The maximum number of messages queued for a server that is not reading. None has a call's arguments.
const MAX_UNSENT: usize = 4096;
/// rmcp tries a message as one type after another, and keeps copies while it does.
const PARSED_COPIES: usize = 3;

/// The calls that await an answer.
type Calls = Arc<Mutex<HashMap<RequestId, Borrowed>>>;

pub struct ChildTransport {
    unsent: mpsc::Sender<ClientJsonRpcMessage>,
    received: mpsc::Receiver<ServerJsonRpcMessage>,
    /// Owns the child's standard input, so aborting it closes that pipe.
    writer: AbortOnDropHandle<()>,
    _reader: AbortOnDropHandle<()>,
}

impl ChildTransport {
    /// Also returns a receiver for the line of standard error that best explains a failure. Its channel
    /// closes when standard error does.
    pub fn new(shared: &Arc<Shared>, pipes: Pipes) -> (ChildTransport, watch::Receiver<String>) {
        let (Pipes { stdin, stdout, stderr }, calls) = (pipes, Calls::default());
        let ((unsent, queued), (arrivals, received)) = (mpsc::channel(MAX_UNSENT), mpsc::channel(1));
        // Separate tasks write and read, so that a cancelled call cannot leave half a line in a pipe.
        let writer = AbortOnDropHandle::new(tokio::spawn(write_messages(queued, stdin, calls.clone())));
        let _reader =
            AbortOnDropHandle::new(tokio::spawn(read_messages(shared.clone(), stdout, arrivals, calls)));
        let (error_sender, error_line) = watch::channel(String::new());
        tokio::spawn(log_stderr(shared.clone(), stderr, error_sender));
        (ChildTransport { unsent, received, writer, _reader }, error_line)
    }
}

async fn write_messages(
    mut queued: mpsc::Receiver<ClientJsonRpcMessage>,
    mut stdin: ChildStdin,
    calls: Calls,
) {
    while let Some(message) = queued.recv().await {
        if let Some(line) = line_for(message, &calls).await
            && stdin.write_all(&line).await.is_err()
        {
            return;
        }
    }
}

/// It is `None` for a call that has ended, which then is never sent.
async fn line_for(mut message: ClientJsonRpcMessage, calls: &Calls) -> Option<Bytes> {
    let serialize = |message: ClientJsonRpcMessage| {
        serde_json::to_vec(&message).ok().map(|mut line| {
            line.push(b'\n');
            line
        })
    };
    let JsonRpcMessage::Request(request) = &message else { return serialize(message).map(Bytes::from) };
    let Some(borrowed) = request.request.extensions().get::<Borrowed>() else {
        return serialize(message).map(Bytes::from);
    };
    let (account, arguments) = {
        let (payload, mut calls) = (borrowed.upgrade()?, lock(calls));
        calls.retain(|_, call| call.strong_count() > 0);
        calls.insert(request.id.clone(), borrowed.clone());
        (payload.account.clone(), lock(&payload.arguments).take()?)
    };
    let (size, empty_charge) = (arguments.size(), account.memory());
    let with_arguments = move || {
        let (arguments, charge) = arguments.into_parts();
        if let (JsonRpcMessage::Request(request), Value::Object(arguments)) = (&mut message, arguments)
            && let ClientRequest::CallToolRequest(call) = &mut request.request
        {
            call.params.arguments = Some(arguments);
        }
        Some(charge.unwrap_or(empty_charge).hold(serialize(message)?))
    };
    account.untimed_work(size, with_arguments).await.ok()?
}

async fn read_messages(
    shared: Arc<Shared>,
    stdout: ChildStdout,
    arrivals: mpsc::Sender<ServerJsonRpcMessage>,
    calls: Calls,
) {
    let mut lines = Lines::new(stdout, shared.settings.max_message());
    while let Ok(Some(line)) = lines.next().await {
        let message = match line {
            Line::Whole([]) => None,
            Line::Whole(_) => parse(lines.take(), &shared, &calls).await,
            Line::TooLong(id) => in_place_of(id, TOO_LARGE, "its answer is too large"),
        };
        if let Some(message) = message
            && arrivals.send(message).await.is_err()
        {
            return;
        }
    }
}

/// Waits for the memory that the message will take, which then counts for the call that it answers.
async fn parse(line: Vec<u8>, shared: &Arc<Shared>, calls: &Calls) -> Option<ServerJsonRpcMessage> {
    let (own, length) = (Account::of(Party::new((), &shared.id)), line.len());
    let estimate = move || (Outline::of(&line).id(), json::parsed_size(&line), line);
    let (id, size, line) = own.work(length, estimate).await.ok()?;
    let call = id.as_ref().and_then(|id| lock(calls).get(id).cloned()).unwrap_or_default();
    let account = call.upgrade().map_or(own, |payload| payload.account.clone());
    let (shared, mut charge) = (shared.clone(), account.memory());
    let parsed = async {
        charge.resize(length + PARSED_COPIES * size).await?;
        let parse = move || {
            let message = serde_json::from_slice(&line).ok();
            if message.is_none() {
                // Servers often print a banner on standard output.
                shared.log.write(&String::from_utf8_lossy(line.trim_ascii_end()));
            } else if let Some(payload) = call.upgrade() {
                *lock(&payload.answer) = Some(charge);
            }
            message
        };
        account.untimed_work(size.max(length), parse).await
    };
    match parsed.await {
        Ok(message) => message.or_else(|| in_place_of(id, MALFORMED, "its answer is malformed")),
        Err(error) => {
            let code = if error.kind() == ErrorKind::Busy { NO_MEMORY_NOW } else { NO_MEMORY };
            in_place_of(id, code, &format!("it ran, but its answer was not read: {error}"))
        }
    }
}

fn in_place_of(id: Option<RequestId>, code: ErrorCode, cause: &str) -> Option<ServerJsonRpcMessage> {
    id.map(|id| ServerJsonRpcMessage::error(ErrorData::new(code, cause.to_owned(), None), Some(id)))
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
        std::future::ready(
            self.unsent.try_send(message).map_err(|_| io::Error::other("it is not reading its input")),
        )
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.abort();
        Ok(())
    }
}
