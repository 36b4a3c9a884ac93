//! Runs one `tools/call`, on either transport. The request's `_meta` becomes the tool's context, and
//! the tool's events become notifications.

// Revision 2026-07-28 deprecates logging but still supports it.
#![expect(deprecated)]

use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolResponse, CallToolResult, ErrorData, LoggingLevel, LoggingMessageNotification,
    LoggingMessageNotificationParam, ProgressNotification, ProgressNotificationParam, ProgressToken,
    ProtocolVersion, RequestId, RequestMetaObject, ServerJsonRpcMessage, ServerNotification, ServerResult,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::approval::{self, Asker, Asking};
use super::exchange::Exchange;
use super::reply::{Reader, reply};
use super::report::Report;
use super::served::Served;
use super::sessions::Caller;
use crate::admission::{Account, HEAVY, Held, LIGHT, Party, json};
use crate::mcp_json::keys;
use crate::registry::{Delivery, Registry, with_call_id};
use crate::telemetry::Span;
use crate::tool::{Context, Error, ErrorKind, Event, Level, Output, TraceParent, User, lock, text};

/// The maximum number of notifications queued for a slow client. Later ones are dropped, because a
/// tool must never wait for the client.
pub const MAX_QUEUED: usize = 1024;
/// The maximum number of characters in one log line or progress message.
const MAX_TEXT: usize = 16 << 10;
/// The maximum total size of the client events in one result. They are buffered until the call ends.
const MAX_EVENT_BYTES: usize = 4 << 20;
/// About how many times its length an event takes in memory.
const EVENT_EXPANSION: usize = 16;

pub struct Request {
    pub id: RequestId,
    pub exchange: Exchange,
    pub name: String,
    /// Large arguments are in `exchange` instead.
    pub arguments: Value,
    pub meta: RequestMetaObject,
    pub version: ProtocolVersion,
    pub caller: Caller,
    pub user: Option<User>,
    /// The name in the `Toolcrib-Session` header.
    pub session_name: Option<String>,
    /// That of the HTTP headers.
    pub trace: Option<TraceParent>,
    pub asking: Asking,
    /// The minimum log level that the client set for its session. Only revisions with sessions use it.
    pub session_level: Level,
}

impl Request {
    /// Runs the call. Its notifications are in `outgoing` by the time it returns.
    pub async fn run(
        mut self,
        served: &Arc<Served>,
        outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = self.exchange.arguments(self.arguments.take());
        let tool = served.registry.real_name(&self.name, &arguments);
        let asker = self.asker(served, tool, outgoing.clone());
        let requested_level = self.meta.log_level().map(minimum_level);
        let events = Arc::new(EventSink {
            tool: self.name.clone(),
            progress_token: self.meta.get_progress_token(),
            level: requested_level.or(self.version.has_initialize().then_some(self.session_level)),
            outgoing,
            state: Mutex::default(),
        });
        let (emitter, approver) = (events.clone(), asker.clone());
        let context = self.context(served)?.with_emitter(move |_, event| {
            emitter.handle(event);
            Ok(())
        });
        let context = context.with_approver(move |call| approver.clone().ask(call));

        let registry = served.registry_for(context.user());
        let span = self.span(&context);
        let context = Span::enter(span.as_ref(), context);
        let report = Report::begin(&served.registry, &asker.tool, &context, span);
        let mut delivery = Delivery { backlog: served.backlog.clone(), ..Delivery::default() };
        let outcome =
            call(served, &registry, &self.name, &asker.tool, arguments, &context, &mut delivery).await;
        let interruption = lock(&asker.interruption).take();
        match interruption {
            Some(Ok(_)) => report.end_with_question(),
            _ => report.end(&outcome),
        }
        if let Some(interruption) = interruption {
            return interruption;
        }
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Busy) {
            self.exchange.set_busy();
        }
        // Calling a tool that is not offered is a protocol error. But a wrong name given to `call_tool`
        // is the model's mistake, so that stays a result: a model never sees protocol errors.
        if let Err(error) = &outcome
            && matches!(error.kind(), ErrorKind::UnknownTool | ErrorKind::NotAllowed)
            && !registry.contains(&self.name)
        {
            let data = json!({"kind": error.kind().as_str()});
            return Err(ErrorData::invalid_params(error.message().to_owned(), Some(data)));
        }

        let state = std::mem::replace(
            &mut *lock(&events.state),
            EventState { has_ended: true, ..EventState::default() },
        );
        let size = match &outcome {
            Ok(output) => json::output_size(output, LIGHT),
            Err(error) => json::output_size(error.output(), LIGHT) + error.message().len(),
        };
        let has_output_schema = !registry.caps_results()
            && registry.get(&self.name).is_some_and(|tool| tool.definition().traits.output_schema.is_some());
        let reader = Reader { version: self.version.clone(), has_output_schema };
        if size + EVENT_EXPANSION * state.bytes > LIGHT {
            let party = delivery.account.as_ref().map_or(Party::new(context.owner(), ""), Account::party);
            return Box::pin(self.answer_slowly(outcome, state, reader, party)).await.map(Into::into);
        }
        if let Some(account) = delivery.account {
            self.exchange.hold_account(account);
        }
        Ok(result(outcome, state, &reader).into())
    }

    fn span(&self, context: &Context) -> Option<Span> {
        let mut span = Span::mcp_call(true, matches!(self.caller, Caller::Local(_)), context)?;
        span.set("jsonrpc.request.id", &self.id.to_string());
        span.set("mcp.protocol.version", self.version.as_str());
        span.set("mcp.session.id", context.session().unwrap_or_default());
        Some(span)
    }

    fn asker(
        &mut self,
        served: &Arc<Served>,
        tool: String,
        outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    ) -> Arc<Asker> {
        let mut asking = std::mem::take(&mut self.asking);
        if !self.version.has_initialize() {
            asking.can_elicit = self.meta.get(approval::CAPABILITIES).is_some_and(approval::can_elicit);
        }
        let (served, version, caller) = (served.clone(), self.version.clone(), self.caller.clone());
        Arc::new(Asker { served, asking, tool, version, caller, outgoing, interruption: Mutex::default() })
    }

    /// Serializes a large answer on another thread. The call has run, so it waits for that however long it takes.
    async fn answer_slowly(
        self,
        outcome: Result<Output, Error>,
        events: EventState,
        reader: Reader,
        party: Party,
    ) -> Result<CallToolResult, ErrorData> {
        let account = Account::of(party);
        let (Request { id, exchange, .. }, charge) = (self, account.memory());
        let serialize = move || {
            let result = ServerResult::CallToolResult(result(outcome, events, &reader));
            serde_json::to_vec(&ServerJsonRpcMessage::response(result, id)).map(|bytes| charge.hold(bytes))
        };
        let response =
            account.work(HEAVY, serialize).await.and_then(|bytes| Ok(bytes?)).map_err(|error| {
                ErrorData::internal_error(
                    format!("the call ran, but its answer could not be written: {error}"),
                    None,
                )
            })?;
        Ok(exchange.set_answer(response))
    }

    fn context(&mut self, served: &Served) -> Result<Context, ErrorData> {
        let invalid = |key: &str, expected: &str| {
            ErrorData::invalid_params(format!("`{key}` must be {expected}"), None)
        };
        let mut take = |key: &str| self.meta.remove(key).filter(|value| !value.is_null());
        // A header names the same session whatever the connection, since many clients connect for each call.
        let (key, named, caller) = match (take(keys::SESSION), self.session_name.take()) {
            (None, Some(name)) => ("Toolcrib-Session", Some(name.into()), &Caller::Anonymous),
            (in_meta, _) => (keys::SESSION, in_meta, &self.caller),
        };
        let named = match named {
            None => None,
            Some(Value::String(name)) if (1..=256).contains(&name.len()) => Some(name),
            Some(_) => return Err(invalid(key, "a string of 1 to 256 bytes")),
        };
        let session = match named {
            None if served.named_sessions_only && !self.version.has_initialize() => None,
            Some(name) if self.user.is_some() => Some(name),
            named => caller.session(named).map_err(|expected| invalid(key, &expected))?,
        };
        let mut context = with_call_id(session.map(Context::new).unwrap_or_default());
        if let Some(user) = self.user.take().or_else(|| served.registry.user().cloned()) {
            context = context.with_user(user);
        }
        // A proxy may have set the headers, but the message's own trace is that of the client's tool call.
        let in_meta = match (take(TraceParent::PARENT), take(TraceParent::STATE)) {
            (Some(Value::String(parent)), Some(Value::String(state))) => Some(TraceParent { parent, state }),
            (Some(Value::String(parent)), _) => Some(TraceParent { parent, state: String::new() }),
            _ => None,
        };
        if let Some(TraceParent { parent, state }) = in_meta.or(self.trace.take()) {
            context = context.with_trace_parent(parent, state);
        }
        if let Some(turn) = take(keys::TURN) {
            let turn = turn.as_u64().and_then(|turn| turn.try_into().ok());
            context =
                context.with_turn(turn.ok_or_else(|| invalid(keys::TURN, "an unsigned 32-bit integer"))?);
        }
        match take(keys::METADATA) {
            None => Ok(context),
            Some(Value::Object(metadata)) => {
                for (key, value) in metadata {
                    context = context.with_metadata(key, value);
                }
                Ok(context)
            }
            Some(_) => Err(invalid(keys::METADATA, "an object")),
        }
    }
}

/// `wanted` is the tool that will run, which differs from `name` for `call_tool`.
async fn call(
    served: &Served,
    registry: &Registry,
    name: &str,
    wanted: &str,
    arguments: Held<Value>,
    context: &Context,
    delivery: &mut Delivery,
) -> Result<Output, Error> {
    let party = match registry.get(wanted) {
        Some(tool) => tool.party(context.owner()),
        None => Party::new(context.owner(), ""),
    };
    let _admitted = served.in_progress.admit(party).map_err(|error| registry.refuse(name, context, error))?;
    served.wait_for_tool(name, &arguments).await;
    registry.deliver(name, arguments, context, delivery).await
}

fn result(outcome: Result<Output, Error>, state: EventState, reader: &Reader) -> CallToolResult {
    let mut result = reply(outcome, reader);
    if !state.events.is_empty() {
        result.meta.get_or_insert_default().insert(keys::EVENTS.into(), state.events.into());
    }
    if state.dropped > 0 {
        result.meta.get_or_insert_default().insert(keys::EVENTS_DROPPED.into(), state.dropped.into());
    }
    result
}

/// Converts the minimum log level that a client asks for to toolcrib's.
pub fn minimum_level(level: LoggingLevel) -> Level {
    match level {
        LoggingLevel::Debug => Level::Debug,
        LoggingLevel::Info => Level::Info,
        LoggingLevel::Notice | LoggingLevel::Warning => Level::Warn,
        _ => Level::Error,
    }
}

/// Receives a call's events. It sends progress and logs at once, and buffers client events for the result.
struct EventSink {
    tool: String,
    progress_token: Option<ProgressToken>,
    /// The minimum level to send, or `None` if the client wants no logs.
    level: Option<Level>,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    state: Mutex<EventState>,
}

#[derive(Default)]
struct EventState {
    events: Vec<Value>,
    bytes: usize,
    dropped: usize,
    last_progress: Option<f64>,
    /// A native tool can keep its context and emit later, but no notification may follow the result.
    has_ended: bool,
}

impl EventSink {
    fn handle(&self, event: Event) {
        let mut state = lock(&self.state);
        let notification: ServerNotification = match event {
            _ if state.has_ended => return,
            Event::Client(event) => {
                match state.bytes + event.to_string().len() {
                    bytes if bytes > MAX_EVENT_BYTES => state.dropped += 1,
                    bytes => {
                        state.bytes = bytes;
                        state.events.push(event);
                    }
                }
                return;
            }
            Event::Progress { done, total, message } => {
                // The protocol requires progress to increase with each notification.
                let has_increased = done.is_finite() && state.last_progress.is_none_or(|last| done > last);
                let Some(token) = self.progress_token.as_ref().filter(|_| has_increased) else { return };
                state.last_progress = Some(done);
                let mut progress = ProgressNotificationParam::new(token.clone(), done);
                progress.total = total.filter(|total| total.is_finite());
                progress.message = message.map(|message| text::clip(&message, MAX_TEXT).into_owned());
                ProgressNotification::new(progress).into()
            }
            Event::Log { level, .. } if self.level.is_none_or(|minimum| level < minimum) => return,
            Event::Log { level, message } => {
                let level = match level {
                    Level::Debug => LoggingLevel::Debug,
                    Level::Info => LoggingLevel::Info,
                    Level::Warn => LoggingLevel::Warning,
                    Level::Error => LoggingLevel::Error,
                };
                let line = LoggingMessageNotificationParam::new(level, text::clip(&message, MAX_TEXT).into());
                LoggingMessageNotification::new(line.with_logger(&self.tool)).into()
            }
        };
        let _ = self.outgoing.try_send(ServerJsonRpcMessage::notification(notification));
    }
}
