//! The `context` import and `wasi:logging`: the call's identity, its events, its progress and its log.

use serde_json::Value;
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Lift, Linker};

use super::bindings::toolcrib::plugin::context as wit;
use super::contract::{Access, Capability, HasAccess, Provides};
use crate::admission::json;
use crate::tool::{Error, ErrorKind, Level, json_text, text};

/// The maximum number of events in one call, and their maximum total size. A client may queue them
/// all, and dropping one would lose data, so exceeding either limit ends the call.
const MAX_EVENTS: usize = 1000;
const MAX_EVENT_BYTES: usize = 1 << 20;
/// The maximum number of progress reports in one call. Later reports are dropped.
const MAX_PROGRESS_REPORTS: usize = 1000;
/// The maximum number of characters in a progress report. The rest is cut off.
const MAX_PROGRESS_TEXT: usize = 1000;
/// The maximum size of one call's log. The rest is dropped.
const MAX_LOG_BYTES: usize = 64 << 10;
/// A log line counts as at least this many bytes, so that empty lines reach the limit too.
const MIN_LINE_COST: usize = 128;
/// The memory that a notification takes besides its text, while it waits for the client.
const NOTIFICATION_SIZE: usize = 512;

/// How much the call has sent so far.
#[derive(Default)]
pub struct CallContext {
    events: usize,
    event_bytes: usize,
    progress_reports: usize,
    log_bytes: usize,
}

impl CallContext {
    /// One that drops every log line.
    pub fn muted() -> CallContext {
        CallContext { log_bytes: usize::MAX, ..CallContext::default() }
    }
}

impl Capability for CallContext {
    type Settings = ();

    const INTERFACES: &[&str] = &["toolcrib:plugin/context", "wasi:logging/"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        wit::add_to_linker::<T, HasAccess<Self>>(linker, T::access)?;
        for name in ["wasi:logging/logging", "wasi:logging/logging@0.1.0-draft"] {
            linker.instance(name)?.func_wrap(
                "log",
                |mut store: StoreContextMut<T>, (level, topic, message): (WasiLevel, String, String)| {
                    let message = if topic.is_empty() { message } else { format!("{topic}: {message}") };
                    store.data_mut().access().write_log(level.into(), &message);
                    Ok(())
                },
            )?;
        }
        Ok(())
    }
}

impl wit::Host for Access<'_, CallContext> {
    fn current(&mut self) -> wasmtime::Result<wit::Call> {
        Ok(wit::Call {
            id: self.context.call_id().to_owned(),
            session: self.context.session().map(str::to_owned),
            turn: self.context.turn(),
            metadata: serde_json::to_string(self.context.metadata())?,
        })
    }

    fn emit(&mut self, event: String) -> wasmtime::Result<()> {
        self.state.events += 1;
        self.state.event_bytes += event.len();
        if self.state.events > MAX_EVENTS {
            return Err(Error::too_many("events", MAX_EVENTS).into());
        }
        if self.state.event_bytes > MAX_EVENT_BYTES {
            return Err(Error::too_large("its events", MAX_EVENT_BYTES).into());
        }
        self.count_sent(json::parsed_size(event.as_bytes()) + event.len())?;
        let Some(mut event) = json_text::parse_result(&event).ok().filter(Value::is_object) else {
            return Err(
                Error::new(ErrorKind::InvalidOutput, "it sent an event that is not a JSON object").into()
            );
        };
        self.plugin.mask.value(&mut event);
        self.context.emit(event);
        Ok(())
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> wasmtime::Result<()> {
        self.state.progress_reports += 1;
        if self.state.progress_reports <= MAX_PROGRESS_REPORTS && done.is_finite() {
            let message = message.map(|message| {
                text::one_line(
                    &self.plugin.mask.start_of(message.trim(), 4 * MAX_PROGRESS_TEXT),
                    MAX_PROGRESS_TEXT,
                )
            });
            self.count_sent(NOTIFICATION_SIZE + message.as_ref().map_or(0, String::len))?;
            self.context.progress(done, total.filter(|total| total.is_finite()), message.as_deref());
        }
        Ok(())
    }

    fn log(&mut self, level: wit::Level, message: String) -> wasmtime::Result<()> {
        let level = match level {
            wit::Level::Debug => Level::Debug,
            wit::Level::Info => Level::Info,
            wit::Level::Warn => Level::Warn,
            wit::Level::Error => Level::Error,
        };
        self.write_log(level, &message);
        Ok(())
    }
}

impl Access<'_, CallContext> {
    fn count_sent(&mut self, bytes: usize) -> Result<(), Error> {
        self.share.sent.resize_now(self.share.sent.amount() + bytes)
    }

    /// Sends a line to the host's log and to the client.
    fn write_log(&mut self, level: Level, message: &str) {
        let Some(bytes_left) = MAX_LOG_BYTES.checked_sub(self.state.log_bytes) else { return };
        self.state.log_bytes += message.len().max(MIN_LINE_COST);
        let masked = self.plugin.mask.start_of(message, bytes_left);
        let mut message = text::printable(&masked[..masked.floor_char_boundary(bytes_left)]).into_owned();
        if self.state.log_bytes > MAX_LOG_BYTES {
            message += &format!(" [the log exceeded {}, and the rest is dropped]", text::size(MAX_LOG_BYTES));
        }
        // Indented, so that a guest's line cannot be mistaken for one of the host's.
        let line = message.replace('\n', "\n    ");
        let id = &self.plugin.id;
        match level {
            Level::Debug => tracing::debug!(target: "toolcrib::guest", "{id}: {line}"),
            Level::Info => tracing::info!(target: "toolcrib::guest", "{id}: {line}"),
            Level::Warn => tracing::warn!(target: "toolcrib::guest", "{id}: {line}"),
            Level::Error => tracing::error!(target: "toolcrib::guest", "{id}: {line}"),
        }
        self.context.log(level, message);
    }
}

#[derive(ComponentType, Lift, Clone, Copy)]
#[component(enum)]
#[repr(u8)]
#[expect(dead_code, reason = "wasmtime constructs these from the guest's numbers")]
enum WasiLevel {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

impl From<WasiLevel> for Level {
    fn from(level: WasiLevel) -> Level {
        match level {
            WasiLevel::Trace | WasiLevel::Debug => Level::Debug,
            WasiLevel::Info => Level::Info,
            WasiLevel::Warn => Level::Warn,
            WasiLevel::Error | WasiLevel::Critical => Level::Error,
        }
    }
}
