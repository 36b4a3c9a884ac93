//! The MCP transport over a child process's standard input and output. Its standard error is logged.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::incoming;
use super::log::MAX_LINE;
use super::payload::Borrowed;
use super::process::Pipes;
use super::shared::Shared;
use crate::mcp::lines::{Line, Lines};
use crate::tool::{lock, text};

/// The maximum number of messages queued for a server that is not reading. None has a call's arguments.
const MAX_UNSENT: usize = 4096;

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
        let messages = match line {
            Line::Whole([]) => continue,
            Line::Whole(_) => {
                let find_call =
                    |id: Option<&_>| id.and_then(|id| lock(&calls).get(id).cloned()).unwrap_or_default();
                incoming::parse(lines.take(), &shared, find_call).await
            }
            Line::TooLong(id) => incoming::in_place_of(id, incoming::TOO_LARGE, "its answer is too large"),
        };
        for message in messages {
            if arrivals.send(message).await.is_err() {
                return;
            }
        }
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
