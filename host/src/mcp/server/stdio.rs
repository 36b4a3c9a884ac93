//! One client on standard input and output.
//!
//! One task reads and writes. It starts each well-formed call itself, and a quick call is answered
//! before the task yields: rmcp's loop would add two spawns and a second parse. Every other message
//! goes to rmcp.

use std::collections::{HashMap, HashSet};
use std::io;
use std::task::{Context, Poll, Waker};

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, JsonRpcMessage, ProtocolVersion, RequestId, RequestMetaObject,
    ServerJsonRpcMessage, ServerResult, ToolListChangedNotification,
};
use rmcp::transport::Transport;
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::call::{self, Request};
use super::handler::{Handler, Listening};
use super::message::{self, Message, Refusal};
use super::served::Served;
use super::sessions::Caller;
use super::{DRAIN, Server, streams};
use crate::mcp::lines::{Line, Lines};
use crate::registry::Changes;
use crate::tool::{Problem, ProblemKind};

/// Most requests in progress. Reading pauses there, so a flood costs its sender and not the host.
const MAX_OPEN: usize = 4096;
/// Most bytes that wait for a client that does not read, beyond which nothing more is taken on.
const MAX_UNSENT: usize = 32 << 20;

pub async fn serve(server: &Server, shutdown: impl Future<Output = ()> + Send) -> Result<(), Problem> {
    let failed =
        |error: io::Error| Problem::new(ProblemKind::Mcp, format_args!("cannot serve on stdio: {error}"));
    let handler = Handler::new(Served::new(server.registry.clone()), Caller::local());
    let stopping = handler.served.stopping.clone();
    let lines = Lines::new(streams::input().map_err(failed)?, server.max_message);
    // On a worker, the thread that sees the input also answers it. The caller's may be another.
    let mut task = AbortOnDropHandle::new(tokio::spawn(run(handler, lines, server.max_message)));
    let deadline = async {
        stopping.run_until_cancelled(shutdown).await;
        stopping.cancel();
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        ended = &mut task => match ended.map_err(io::Error::other).flatten() {
            // A client that leaves is no failure of the server.
            Err(error) if !matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) => {
                Err(failed(error))
            }
            _ => Ok(()),
        },
        () = deadline => {
            tracing::warn!("gave up on calls that were still running");
            Ok(())
        }
    }
}

async fn run(handler: Handler, mut lines: Lines<streams::Input>, limit: usize) -> io::Result<()> {
    let stopping = handler.served.stopping.clone();
    let (outgoing, waiting) = mpsc::channel(call::MAX_WAITING);
    let (to_rmcp, incoming) = mpsc::unbounded_channel();
    let _rmcp =
        rmcp::service::serve_directly(handler.clone(), Bridge { incoming, outgoing: outgoing.clone() }, None);
    let mut connection = Connection {
        handler,
        unsent: Unsent { output: streams::output(), bytes: Vec::new(), written: 0 },
        outgoing,
        waiting,
        to_rmcp,
        calls: HashMap::new(),
        forwarded: HashSet::new(),
        awaited: None,
        handshake: None,
    };
    let mut stopped = std::pin::pin!(stopping.cancelled());
    let mut is_reading = true;
    while is_reading || connection.open() > 0 || !connection.unsent.bytes.is_empty() {
        let has_room = connection.unsent.bytes.len() < MAX_UNSENT;
        let takes_more =
            is_reading && has_room && connection.awaited.is_none() && connection.open() < MAX_OPEN;
        tokio::select! {
            biased;
            sent = connection.unsent.send(), if !connection.unsent.bytes.is_empty() => sent?,
            () = &mut stopped, if is_reading => is_reading = false,
            // Before the tools' messages, so that a tool that floods its log can still be cancelled.
            line = lines.next(), if takes_more => match line? {
                Some(Line::Whole([])) => {}
                Some(Line::Whole(line)) => connection.receive(line),
                Some(Line::TooLong(id)) => connection.unsent.add(&Refusal::too_large(id, limit).to_json()),
                None => stopping.cancel(),
            },
            Some(message) = connection.waiting.recv(), if has_room => connection.pass_on(message),
            () = Handshake::changed(&mut connection.handshake), if is_reading && has_room => {
                let changed = ServerJsonRpcMessage::notification(ToolListChangedNotification::default().into());
                connection.unsent.add(&changed);
            }
        }
    }
    Ok(())
}

struct Connection {
    handler: Handler,
    unsent: Unsent,
    /// Messages from rmcp and from calls, in order.
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    waiting: mpsc::Receiver<ServerJsonRpcMessage>,
    to_rmcp: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    calls: HashMap<RequestId, AbortOnDropHandle<()>>,
    /// Requests that rmcp has yet to answer.
    forwarded: HashSet<RequestId>,
    /// A request, such as `initialize`, that later ones must not overtake.
    awaited: Option<RequestId>,
    handshake: Option<Handshake>,
}

/// A client of a revision before 2026-07-28, which hears of changes without asking.
struct Handshake {
    version: ProtocolVersion,
    changes: Changes,
}

impl Handshake {
    async fn changed(handshake: &mut Option<Handshake>) {
        match handshake {
            Some(handshake) => drop(handshake.changes.next().await),
            None => std::future::pending().await,
        }
    }
}

impl Connection {
    fn open(&self) -> usize {
        self.calls.len() + self.forwarded.len()
    }

    fn receive(&mut self, line: &[u8]) {
        if let Err(refusal) = Message::parse(line).and_then(|message| self.handle(message)) {
            self.unsent.add(&refusal.to_json());
        }
    }

    fn handle(&mut self, mut message: Message) -> Result<(), Refusal> {
        // This server asks nothing, so a response answers nothing.
        let Some(method) = message.method() else { return Ok(()) };
        let (is_call, is_listen) = (method == message::CALL, method == Listening::METHOD);
        let is_slow = is_call || is_listen || method == "tools/list";
        let Some(id) = message.id.clone() else {
            if let Some(id) = message.cancels() {
                self.calls.remove(&id);
                self.forwarded.remove(&id);
                let _ =
                    serde_json::from_value(message.json).map(|message| self.to_rmcp.send(message).is_ok());
            }
            return Ok(());
        };
        if self.calls.contains_key(&id) || self.forwarded.contains(&id) {
            return Err(Refusal::invalid(Some(id), "a request with this id is still in progress"));
        }
        message.drop_null_arguments();
        if is_call && let Some(request) = self.as_call(&mut message.json["params"]) {
            self.start(id, request);
            return Ok(());
        }
        let Ok(mut request @ JsonRpcMessage::Request(_)) =
            serde_json::from_value::<ClientJsonRpcMessage>(message.json)
        else {
            return Err(Refusal::invalid(Some(id), "`params` and its `_meta` must be objects"));
        };
        if is_listen {
            request.insert_extension(Listening::from_now(&self.handler.served));
        }
        self.awaited = (!is_slow).then(|| id.clone());
        self.forwarded.insert(id);
        let _ = self.to_rmcp.send(request);
        Ok(())
    }

    /// Takes a call out of `params`. Where anything is amiss it leaves them for rmcp to say what.
    fn as_call(&self, params: &mut Value) -> Option<Request> {
        let params = params.as_object_mut()?;
        let name = params.get("name")?.as_str()?.to_owned();
        if !["arguments", "_meta"].iter().all(|key| params.get(*key).is_none_or(Value::is_object)) {
            return None;
        }
        let meta = params.get_mut("_meta").and_then(Value::as_object_mut).map(std::mem::take);
        let meta = RequestMetaObject::from(meta.unwrap_or_default());
        let agreed = self.handshake.as_ref().map(|handshake| handshake.version.clone());
        let version = match meta.protocol_version() {
            None => agreed.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE),
            Some(own)
                if ProtocolVersion::KNOWN_VERSIONS.contains(&own)
                    && meta.missing_required_keys(&own).is_empty() =>
            {
                own
            }
            Some(_) => {
                params.insert("_meta".into(), meta.0.0.into());
                return None;
            }
        };
        let arguments = params.get_mut("arguments").map_or_else(|| Map::new().into(), Value::take);
        let Handler { sessions, caller, .. } = &self.handler;
        Some(Request {
            name,
            arguments,
            meta,
            version,
            session_level: sessions.level(caller),
            caller: caller.clone(),
        })
    }

    fn start(&mut self, id: RequestId, request: Request) {
        let (served, outgoing, own_id) = (self.handler.served.clone(), self.outgoing.clone(), id.clone());
        let mut call = Box::pin(async move {
            match request.run(&served, outgoing).await {
                Ok(result) => ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), own_id),
                Err(error) => ServerJsonRpcMessage::error(error, Some(own_id)),
            }
        });
        // No wake-up is lost: a call that is not ready is polled again, by its own task.
        match call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => {
                for _ in 0..self.waiting.len() {
                    let Ok(earlier) = self.waiting.try_recv() else { break };
                    self.pass_on(earlier);
                }
                self.unsent.add(&answer);
            }
            Poll::Pending => {
                let outgoing = self.outgoing.clone();
                let task = tokio::spawn(async move { drop(outgoing.send(call.await).await) });
                self.calls.insert(id, AbortOnDropHandle::new(task));
            }
        }
    }

    fn pass_on(&mut self, message: ServerJsonRpcMessage) {
        let answered = match &message {
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(agreed) = &response.result {
                    let changes = self.handler.served.registry.subscribe();
                    self.handshake = Some(Handshake { version: agreed.protocol_version.clone(), changes });
                }
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.awaited.take_if(|awaited| awaited == id);
            let was_cancelled = self.calls.remove(id).is_none() && !self.forwarded.remove(id);
            if was_cancelled {
                return;
            }
        }
        self.unsent.add(&message);
    }
}

/// Whole messages on their way out.
struct Unsent {
    output: streams::Output,
    bytes: Vec<u8>,
    written: usize,
}

impl Unsent {
    fn add(&mut self, message: &impl Serialize) {
        let start = self.bytes.len();
        match serde_json::to_writer(&mut self.bytes, message) {
            Ok(()) => self.bytes.push(b'\n'),
            Err(error) => {
                self.bytes.truncate(start);
                tracing::error!("a message could not be written: {error}");
            }
        }
    }

    /// Dropping the future loses nothing.
    async fn send(&mut self) -> io::Result<()> {
        while self.written < self.bytes.len() {
            match self.output.write(&self.bytes[self.written..]).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => self.written += count,
            }
        }
        self.output.flush().await?;
        self.written = 0;
        self.bytes.clear();
        self.bytes.shrink_to(64 << 10);
        Ok(())
    }
}

/// rmcp's end of the connection.
struct Bridge {
    incoming: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
}

impl Transport<RoleServer> for Bridge {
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
