//! The fast path for `tools/call` on stdio.
//!
//! It exists because the benchmark's `mcp` row takes more than twice as long through rmcp's loop.
//!
//! That loop adds two spawns and a second parse to each call. Here a well-formed call starts on the
//! connection's own task, and a quick one is answered before that task yields. Any call that this file
//! declines goes through rmcp to `Handler::call_tool`, as all calls over HTTP do.

use std::collections::HashMap;
use std::task::{Context, Poll, Waker};

use rmcp::model::{ProtocolVersion, RequestId, RequestMetaObject, ServerJsonRpcMessage};
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::mcp::server::approval::{self, Asking};
use crate::mcp::server::call::Request;
use crate::mcp::server::exchange::Exchange;
use crate::mcp::server::handler::Handler;

pub struct FastCalls {
    handler: Handler,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    /// Calls that did not finish at their first poll.
    running: HashMap<RequestId, (AbortOnDropHandle<()>, Exchange)>,
    /// Whether the client's handshake said that it can show a question.
    pub can_elicit: bool,
}

impl FastCalls {
    pub fn new(handler: Handler, outgoing: mpsc::Sender<ServerJsonRpcMessage>) -> FastCalls {
        FastCalls { handler, outgoing, running: HashMap::new(), can_elicit: false }
    }

    pub fn len(&self) -> usize {
        self.running.len()
    }

    pub fn contains(&self, id: &RequestId) -> bool {
        self.running.contains_key(id)
    }

    /// Forgets a call, and cancels it if it is still running.
    pub fn remove(&mut self, id: &RequestId) -> Option<Exchange> {
        self.running.remove(id).map(|(_, exchange)| exchange)
    }

    /// Moves a call out of `params`. If they are invalid in any way, it leaves them unchanged and
    /// returns `None`, so that rmcp reports the error. `negotiated` is the handshake's revision.
    pub fn as_call(
        &self,
        id: &RequestId,
        exchange: &Exchange,
        params: &mut Value,
        negotiated: Option<&ProtocolVersion>,
    ) -> Option<Request> {
        let params = params.as_object_mut()?;
        let name = params.get("name")?.as_str()?.to_owned();
        let is_valid = |(key, value): (&String, &Value)| match key.as_str() {
            "arguments" | "_meta" | "inputResponses" => value.is_object(),
            "requestState" => value.is_string(),
            _ => true,
        };
        if !params.iter().all(is_valid) {
            return None;
        }
        let meta = params.get_mut("_meta").and_then(Value::as_object_mut).map(std::mem::take);
        let meta = RequestMetaObject::from(meta.unwrap_or_default());
        let version = match meta.protocol_version() {
            None => negotiated.cloned().unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE),
            Some(requested)
                if ProtocolVersion::KNOWN_VERSIONS.contains(&requested)
                    && meta.missing_required_keys(&requested).is_empty() =>
            {
                requested
            }
            Some(_) => {
                params.insert("_meta".into(), meta.0.0.into());
                return None;
            }
        };
        let arguments = params.get_mut("arguments").map_or_else(|| Map::new().into(), Value::take);
        let Handler { sessions, caller, .. } = &self.handler;
        Some(Request {
            id: id.clone(),
            exchange: exchange.clone(),
            name,
            arguments,
            meta,
            version,
            session_level: sessions.level(caller),
            caller: caller.clone(),
            user: None,
            session_name: None,
            trace: None,
            asking: Asking {
                can_elicit: self.can_elicit,
                ticket: params.get("requestState").and_then(Value::as_str).map(str::to_owned),
                answer: params
                    .get("inputResponses")
                    .and_then(|answers| answers.get(approval::INPUT))
                    .cloned(),
            },
        })
    }

    /// Starts a call, and returns its answer if it finishes without waiting. Otherwise the call
    /// continues in a task of its own, which sends the answer to `outgoing`.
    pub fn start(&mut self, request: Request) -> Option<ServerJsonRpcMessage> {
        let (id, exchange) = (request.id.clone(), request.exchange.clone());
        let served = self.handler.served.clone();
        let outgoing = self.outgoing.clone();
        let answer_id = id.clone();
        let mut call = Box::pin(async move {
            match request.run(&served, outgoing).await {
                Ok(result) => ServerJsonRpcMessage::response(result.into(), answer_id),
                Err(error) => ServerJsonRpcMessage::error(error, Some(answer_id)),
            }
        });
        // The no-op waker loses no wake-up: a pending call is polled again, by its own task.
        match call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => Some(answer),
            Poll::Pending => {
                let outgoing = self.outgoing.clone();
                let task = tokio::spawn(async move { drop(outgoing.send(call.await).await) });
                self.running.insert(id, (AbortOnDropHandle::new(task), exchange));
                None
            }
        }
    }
}
