//! One `tools/call`, on either transport: `_meta` to a context, and events to notifications.

// Revision 2026-07-28 deprecates logging, and keeps it.
#![expect(deprecated)]

use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolResult, ErrorData, LoggingLevel, LoggingMessageNotification, LoggingMessageNotificationParam,
    ProgressNotification, ProgressNotificationParam, ProgressToken, ProtocolVersion, RequestMetaObject,
    ServerJsonRpcMessage, ServerNotification,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::reply::reply;
use super::served::Served;
use super::sessions::Caller;
use crate::mcp::keys;
use crate::tool::{Context, ErrorKind, Event, Level, lock, text};

/// Most notifications that wait for a slow client. Later ones are dropped, since a tool must not wait.
pub const MAX_WAITING: usize = 1024;
/// Most characters of one log line or progress message.
const MAX_TEXT: usize = 16 << 10;
/// Most bytes of client events in one result. They are held until the call ends.
const MAX_EVENT_BYTES: usize = 4 << 20;

pub struct Request {
    pub name: String,
    pub arguments: Value,
    pub meta: RequestMetaObject,
    pub version: ProtocolVersion,
    pub caller: Caller,
    /// The least level that the client chose for its session, in the revisions that have them.
    pub session_level: Level,
}

impl Request {
    /// Runs the call. Its notifications are in `outgoing` by the time it returns.
    pub async fn run(
        mut self,
        served: &Served,
        outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    ) -> Result<CallToolResult, ErrorData> {
        let asked = self.meta.log_level().map(least_level);
        let events = Arc::new(Events {
            tool: self.name.clone(),
            token: self.meta.get_progress_token(),
            level: asked.or(self.version.has_initialize().then_some(self.session_level)),
            outgoing,
            kept: Mutex::default(),
        });
        let emitter = events.clone();
        let context = self.context()?.with_emitter(move |_, event| {
            emitter.take(event);
            Ok(())
        });

        served.wait_for_tool(&self.name, &self.arguments).await;
        let outcome = served.registry.call(&self.name, self.arguments, &context).await;
        // To the protocol a tool that is not offered does not exist. A wrong name inside `call_tool`
        // is the model's mistake, and it reads only results.
        if let Err(error) = &outcome
            && matches!(error.kind(), ErrorKind::UnknownTool | ErrorKind::NotAllowed)
            && !served.registry.contains(&self.name)
        {
            let data = json!({"kind": error.kind().as_str()});
            return Err(ErrorData::invalid_params(error.message().to_owned(), Some(data)));
        }

        let mut result = reply(outcome, &self.version);
        let kept = std::mem::replace(&mut *lock(&events.kept), Kept { is_over: true, ..Kept::default() });
        if !kept.events.is_empty() {
            result.meta.get_or_insert_default().insert(keys::EVENTS.into(), kept.events.into());
        }
        if kept.dropped > 0 {
            result.meta.get_or_insert_default().insert(keys::EVENTS_DROPPED.into(), kept.dropped.into());
        }
        Ok(result)
    }

    fn context(&mut self) -> Result<Context, ErrorData> {
        let wrong = |key: &str, expected: &str| {
            ErrorData::invalid_params(format!("`{key}` must be {expected}"), None)
        };
        let mut take = |key: &str| self.meta.remove(key).filter(|value| !value.is_null());
        let named = match take(keys::SESSION) {
            None => None,
            Some(Value::String(name)) if (1..=256).contains(&name.len()) => Some(name),
            Some(_) => return Err(wrong(keys::SESSION, "a string of 1 to 256 bytes")),
        };
        let session = self.caller.session(named).map_err(|expected| wrong(keys::SESSION, &expected))?;
        let mut context = session.map(Context::new).unwrap_or_default();
        if let Some(turn) = take(keys::TURN) {
            let turn = turn.as_u64().and_then(|turn| turn.try_into().ok());
            context = context.with_turn(turn.ok_or_else(|| wrong(keys::TURN, "an unsigned 32-bit integer"))?);
        }
        match take(keys::METADATA) {
            None => Ok(context),
            Some(Value::Object(metadata)) => Ok(metadata
                .into_iter()
                .fold(context, |context, (key, value)| context.with_metadata(key, value))),
            Some(_) => Err(wrong(keys::METADATA, "an object")),
        }
    }
}

/// The least of toolcrib's levels that a client at `level` wants.
pub fn least_level(level: LoggingLevel) -> Level {
    match level {
        LoggingLevel::Debug => Level::Debug,
        LoggingLevel::Info => Level::Info,
        LoggingLevel::Notice | LoggingLevel::Warning => Level::Warn,
        _ => Level::Error,
    }
}

struct Events {
    tool: String,
    token: Option<ProgressToken>,
    /// `None` where the client wants no log.
    level: Option<Level>,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    events: Vec<Value>,
    bytes: usize,
    dropped: usize,
    progress: Option<f64>,
    /// A native tool can keep its context, and nothing may follow a call's result.
    is_over: bool,
}

impl Events {
    fn take(&self, event: Event) {
        let mut kept = lock(&self.kept);
        let notification: ServerNotification = match event {
            _ if kept.is_over => return,
            Event::Client(event) => {
                match kept.bytes + event.to_string().len() {
                    bytes if bytes > MAX_EVENT_BYTES => kept.dropped += 1,
                    bytes => {
                        kept.bytes = bytes;
                        kept.events.push(event);
                    }
                }
                return;
            }
            Event::Progress { done, total, message } => {
                // The protocol wants each value above the last.
                let is_further = done.is_finite() && kept.progress.is_none_or(|last| done > last);
                let Some(token) = self.token.as_ref().filter(|_| is_further) else { return };
                kept.progress = Some(done);
                let mut progress = ProgressNotificationParam::new(token.clone(), done);
                progress.total = total.filter(|total| total.is_finite());
                progress.message = message.map(|message| text::clip(&message, MAX_TEXT).into_owned());
                ProgressNotification::new(progress).into()
            }
            Event::Log { level, .. } if self.level.is_none_or(|least| level < least) => return,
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
