//! A mounted server's tool, which sends each call to that server.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use rmcp::model::{CallToolRequest, CallToolRequestParams, ErrorCode, RequestMetaObject, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{RoleClient, ServiceError};
use serde_json::Value;

use super::payload::{Borrowed, Payload};
use super::settings::Target;
use super::shared::Shared;
use super::tap::Listener;
use super::{incoming, status};
use crate::admission::{Account, Charge, HEAVY, Held, Patience, json};
use crate::mcp_json::keys;
use crate::mcp_json::result::{self, Origin};
use crate::registry::{Execute, Executed};
use crate::telemetry::Span;
use crate::tool::names::digest_hex;
use crate::tool::{BoxFuture, Context, Error, ErrorKind, Output, TraceParent, lock, text};

pub struct MountedTool {
    pub shared: Arc<Shared>,
    /// The server's name for the tool, without any prefix.
    pub name: String,
    pub instructions: Option<Arc<str>>,
}

impl Execute for MountedTool {
    fn execute<'a>(
        &'a self,
        arguments: Held<Value>,
        context: &'a Context,
        account: &'a Account,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let is_stdio = matches!(self.shared.settings.target, Target::Command(_));
            let mut span = Span::mcp_call(false, is_stdio, context);
            if let Some(span) = &mut span {
                span.set_tool(&self.name, Some(&self.shared.id));
            }
            let outcome = self.run(arguments, context, account, span.as_ref().map(Span::as_parent)).await;
            if let Some(span) = span {
                span.end_call(outcome.as_ref().err());
            }
            outcome.map(Executed::from)
        })
    }

    fn max_arguments(&self) -> usize {
        self.shared.settings.max_arguments
    }

    fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    fn patience(&self) -> Patience {
        Patience::new(Some(self.shared.settings.timeout), self.shared.settings.wait)
    }
}

impl MountedTool {
    async fn run(
        &self,
        arguments: Held<Value>,
        context: &Context,
        account: &Account,
        trace: Option<TraceParent>,
    ) -> Result<Output, Error> {
        let Shared { settings, calls, recheck, turns, .. } = &*self.shared;
        let _running = calls.token();
        let place = account.enter(turns, "its server").await?;
        let payload = Arc::new(Payload {
            account: account.clone(),
            arguments: Mutex::new(Some(arguments)),
            answer: Mutex::default(),
        });
        let (started, left) = (Instant::now(), settings.timeout.saturating_sub(account.worked()));
        let Ok(answer) = tokio::time::timeout(left, self.send(&payload, context, trace)).await else {
            recheck.notify_one();
            return Err(Error::timed_out(settings.timeout));
        };
        drop(place);
        account.count_run(started.elapsed());
        let charge = lock(&payload.answer).take();
        self.read(answer?, charge, context, account).await
    }

    /// `charge` is `None` for an answer that was counted before its call was known.
    async fn read(
        &self,
        answer: ServerResult,
        charge: Option<Charge>,
        context: &Context,
        account: &Account,
    ) -> Result<Output, Error> {
        let cost = charge.as_ref().map_or(HEAVY, Charge::amount);
        let (name, max_output, context) =
            (self.name.clone(), self.shared.settings.max_output, context.clone());
        let mut kept = account.memory();
        let read = move || {
            let answer = serde_json::to_value(answer)?;
            drop(charge);
            // The output, the result as it was sent, and the copy that is sent on.
            kept.resize_now(3 * json::size(&answer, HEAVY))?;
            kept.keep();
            result::read(answer, Origin::Mount, &name, max_output, &context)
        };
        account.work(cost, read).await?
    }

    async fn send(
        &self,
        payload: &Arc<Payload>,
        context: &Context,
        trace: Option<TraceParent>,
    ) -> Result<ServerResult, Error> {
        let peer = self.shared.peer.load_full().ok_or_else(|| self.not_running())?;
        let mut params = CallToolRequestParams::new(self.name.clone());
        let (mut socket, mut _copies) = (payload.account.descriptors(), None);
        let for_url =
            lock(&payload.arguments).take_if(|_| matches!(self.shared.settings.target, Target::Url(_)));
        if let Some(mut arguments) = for_url {
            socket.resize(1).await?;
            // rmcp keeps the request, a copy of it and its text until the server answers.
            arguments.resize(3 * arguments.size()).await?;
            let value;
            (value, _copies) = arguments.into_parts();
            params.arguments = if let Value::Object(fields) = value { Some(fields) } else { None };
        }
        // Progress is reported for as long as this lives.
        let listener = Arc::new(context.clone());
        let mut request = CallToolRequest::new(params);
        request.extensions.insert::<Listener>(Arc::downgrade(&listener));
        request.extensions.insert::<Borrowed>(Arc::downgrade(payload));

        let options = PeerRequestOptions::no_options().with_meta(self.meta(context, trace));
        let sent = peer.send_request_with_option(request.into(), options).await;
        let Ok(handle) = sent else {
            self.shared.recheck.notify_one();
            return Err(self.not_running());
        };
        let mut pending = Pending(Some(handle));
        pending.answer().await.map_err(|error| self.failure(error))
    }

    fn meta(&self, context: &Context, trace: Option<TraceParent>) -> RequestMetaObject {
        let mut meta = RequestMetaObject::new();
        for (name, value) in trace.iter().flat_map(TraceParent::fields) {
            meta.insert(name.into(), value.into());
        }
        if let Some(session) = context.stored_session().filter(|session| !session.is_empty()) {
            let session = match self.shared.settings.target {
                Target::Command(_) => session.into_owned(),
                // The server has other clients, whose sessions may have the same names.
                Target::Url(_) => digest_hex(&format!("{}{session}", self.shared.salt)),
            };
            meta.insert(keys::SESSION.into(), session.into());
        }
        if context.turn() > 0 {
            meta.insert(keys::TURN.into(), context.turn().into());
        }
        if !context.metadata().is_empty() {
            meta.insert(keys::METADATA.into(), context.metadata().clone().into());
        }
        meta
    }

    fn failure(&self, error: ServiceError) -> Error {
        let too_large = || Error::too_large("the output", self.shared.settings.max_output);
        match error {
            ServiceError::McpError(error) => {
                let kind = match error.code {
                    incoming::TOO_LARGE => return too_large(),
                    incoming::NO_MEMORY_NOW => ErrorKind::Busy,
                    incoming::NO_MEMORY => ErrorKind::LimitExceeded,
                    incoming::MALFORMED => ErrorKind::InvalidOutput,
                    ErrorCode::INVALID_PARAMS => ErrorKind::InvalidArguments,
                    _ => ErrorKind::ToolError,
                };
                Error::new(kind, text::clip(&error.message, 4096))
            }
            ServiceError::TransportSend(error) if status::is_too_large(&*error.error) => too_large(),
            error => {
                let mut known = None;
                if let ServiceError::TransportSend(error) = error {
                    self.shared.log.write(&format!("a call failed: {}", status::explain(&*error.error)));
                    known = status::of_call(&*error.error);
                }
                let unknown =
                    || (ErrorKind::Unavailable, "gave no answer; the call may or may not have run".into());
                let (kind, cause) = known.unwrap_or_else(unknown);
                if kind == ErrorKind::Unavailable {
                    self.shared.recheck.notify_one();
                }
                self.error(kind, &cause)
            }
        }
    }

    fn not_running(&self) -> Error {
        self.error(ErrorKind::Unavailable, "is not running")
    }

    fn error(&self, kind: ErrorKind, cause: &str) -> Error {
        Error::new(kind, format_args!("the server `{}` {cause}", text::one_line(&self.shared.id, 80)))
    }
}

/// A request that awaits its answer. Dropping it before the answer sends the server a cancellation.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Pending {
    async fn answer(&mut self) -> Result<ServerResult, ServiceError> {
        let Some(request) = &mut self.0 else { return Err(ServiceError::TransportClosed) };
        let answer = (&mut request.rx).await;
        self.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(request.cancel(None));
        }
    }
}
