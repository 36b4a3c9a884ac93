//! The state of a stdio connection: which requests are in progress, and where each message goes.

use std::collections::HashMap;

use futures_util::FutureExt;
use rmcp::model::{
    ClientJsonRpcMessage, JsonRpcMessage, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerResult,
    ToolListChangedNotification,
};
use tokio::sync::mpsc;

use super::bridge::Bridge;
use super::fast_call::FastCalls;
use super::output::OutputBuffer;
use crate::admission::{Account, Party};
use crate::mcp::server::approval;
use crate::mcp::server::call::MAX_QUEUED;
use crate::mcp::server::exchange::Exchange;
use crate::mcp::server::handler::{Handler, Subscription};
use crate::mcp::server::message::{self, Message, Refusal};
use crate::registry::Changes;
use crate::tool::BoxFuture;

/// The event loop waits on the public fields, which it must borrow separately.
pub struct Connection {
    pub output: OutputBuffer,
    /// Messages from rmcp and from calls, in order. The event loop gives each to [`Connection::send`].
    pub outgoing: mpsc::Receiver<ServerJsonRpcMessage>,
    /// Set once `initialize` has been answered.
    pub handshake: Option<Handshake>,
    /// A message that is waiting for memory, or being parsed. The next line is read only after it.
    pub reading: Option<BoxFuture<'static, Result<Message, Refusal>>>,
    handler: Handler,
    fast_calls: FastCalls,
    rmcp: Bridge,
    /// Requests that rmcp has yet to answer.
    forwarded: HashMap<RequestId, Exchange>,
    /// A request, such as `initialize`, that must be answered before the next message is read.
    blocking_request: Option<RequestId>,
}

/// What `initialize` set up. Only revisions before 2026-07-28 have that handshake, and their clients
/// are notified of changes to the tools without subscribing.
pub struct Handshake {
    version: ProtocolVersion,
    changes: Changes,
}

impl Handshake {
    /// Resolves at the next change to the tools, or never if there has been no handshake.
    pub async fn tools_changed(handshake: &mut Option<Handshake>) {
        match handshake {
            Some(handshake) => drop(handshake.changes.next().await),
            None => std::future::pending().await,
        }
    }
}

impl Connection {
    pub fn new(handler: Handler, output: OutputBuffer) -> Connection {
        let (sender, outgoing) = mpsc::channel(MAX_QUEUED);
        Connection {
            output,
            outgoing,
            handshake: None,
            fast_calls: FastCalls::new(handler.clone(), sender.clone()),
            rmcp: Bridge::start(handler.clone(), sender),
            handler,
            forwarded: HashMap::new(),
            reading: None,
            blocking_request: None,
        }
    }

    /// The number of requests that have not been answered.
    pub fn in_progress(&self) -> usize {
        self.fast_calls.len() + self.forwarded.len()
    }

    /// Returns whether reading must wait for a message to be parsed, or a request to be answered.
    pub fn is_blocked(&self) -> bool {
        self.blocking_request.is_some() || self.reading.is_some()
    }

    /// Starts to read a line that is not [small](Message::is_small).
    pub fn begin_reading(&mut self, line: Vec<u8>) {
        let mut charge = Account::of(Party::new(&self.handler.caller, message::INCOMING)).memory();
        charge.force(line.len());
        self.reading = Some(Box::pin(Message::read(line, charge)));
    }

    /// Handles one message from the client.
    pub fn receive(&mut self, message: Result<Message, Refusal>) {
        self.reading = None;
        if let Err(refusal) = message.and_then(|message| self.route(message)) {
            self.output.push(&refusal.to_json());
        }
    }

    fn route(&mut self, mut message: Message) -> Result<(), Refusal> {
        let Some(method) = message.method() else {
            self.handler.served.tickets.answer_here(&self.handler.caller, &message.json);
            return Ok(());
        };
        if method == "initialize" {
            self.fast_calls.can_elicit = approval::can_elicit(&message.json["params"]["capabilities"]);
        }
        let is_call = method == message::CALL;
        let is_subscription = method == Subscription::METHOD;
        let may_be_slow = is_call || is_subscription || method == "tools/list";
        let Some(id) = message.id.clone() else {
            self.handle_notification(message);
            return Ok(());
        };
        if self.fast_calls.contains(&id) || self.forwarded.contains_key(&id) {
            return Err(Refusal::invalid(Some(id), "a request with this id is still in progress"));
        }
        message.drop_null_arguments();
        let exchange = Exchange::of(&mut message);

        let negotiated = self.handshake.as_ref().map(|handshake| &handshake.version);
        if is_call
            && let Some(request) =
                self.fast_calls.as_call(&id, &exchange, &mut message.json["params"], negotiated)
        {
            if let Some(answer) = self.fast_calls.start(request) {
                // The call's notifications must reach the client before its answer.
                self.send_queued();
                self.announce_pending_change();
                self.push_answer(&answer, Some(exchange));
            }
            return Ok(());
        }

        let Ok(mut request @ JsonRpcMessage::Request(_)) =
            serde_json::from_value::<ClientJsonRpcMessage>(message.json)
        else {
            return Err(Refusal::invalid(Some(id), "`params` and its `_meta` must be objects"));
        };
        if is_subscription {
            request.insert_extension(Subscription::from_now(&self.handler.served.registry));
        }
        self.blocking_request = (!may_be_slow).then(|| id.clone());
        request.insert_extension(exchange.clone());
        self.forwarded.insert(id, exchange);
        self.rmcp.forward(request);
        Ok(())
    }

    /// Acts on a cancellation, and ignores every other notification.
    fn handle_notification(&mut self, message: Message) {
        let Some(id) = message.cancelled_request() else { return };
        self.fast_calls.remove(&id);
        self.forwarded.remove(&id);
        if let Ok(cancellation) = serde_json::from_value(message.json) {
            self.rmcp.forward(cancellation);
        }
    }

    /// Sends the messages that are in `outgoing` at this moment.
    fn send_queued(&mut self) {
        for _ in 0..self.outgoing.len() {
            let Ok(message) = self.outgoing.try_recv() else { break };
            self.send(message);
        }
    }

    /// Buffers a message for the client, unless it answers a request that was cancelled.
    pub fn send(&mut self, message: ServerJsonRpcMessage) {
        let answered = match &message {
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(result) = &response.result {
                    let changes = self.handler.served.registry.subscribe();
                    self.handshake = Some(Handshake { version: result.protocol_version.clone(), changes });
                }
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let mut exchange = None;
        if let Some(id) = answered {
            self.blocking_request.take_if(|blocking| blocking == id);
            exchange = self.fast_calls.remove(id).or_else(|| self.forwarded.remove(id));
            if exchange.is_none() {
                return;
            }
            self.announce_pending_change();
        }
        self.push_answer(&message, exchange);
    }

    fn push_answer(&mut self, message: &ServerJsonRpcMessage, exchange: Option<Exchange>) {
        match exchange.and_then(|exchange| exchange.take_answer()) {
            Some(serialized) => self.output.push_serialized(serialized),
            None => self.output.push(message),
        }
    }

    /// Tells the client that the tools have changed.
    pub fn announce_change(&mut self) {
        self.output.push(&ServerJsonRpcMessage::notification(ToolListChangedNotification::default().into()));
    }

    /// A change must be announced before an answer that waited for it. Many clients close once they have
    /// their answer, and version 1 of the Python SDK raises an error if a message arrives then.
    fn announce_pending_change(&mut self) {
        let changed = tokio::task::unconstrained(Handshake::tools_changed(&mut self.handshake));
        if changed.now_or_never().is_some() {
            self.announce_change();
        }
    }
}
