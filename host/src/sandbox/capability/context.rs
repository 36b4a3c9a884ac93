//! The `context` import and `wasi:logging`: the call's identity, events, progress and log.

use serde_json::Value;
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Lift, Linker};

use super::bindings::toolcrib::plugin::context as wit;
use crate::sandbox::instance::Guest;
use crate::tool::{Error, ErrorKind, Level, text};

/// Most events in one call, and their bytes together. A client may queue them all, and dropping one
/// would lose something, so passing either ends the call.
const MAX_EVENTS: usize = 1000;
const MAX_EVENT_BYTES: usize = 1 << 20;
/// Most progress reports in one call, and most characters in one. Later ones are dropped.
const MAX_PROGRESS: usize = 1000;
const MAX_PROGRESS_TEXT: usize = 1000;
/// Most bytes of log in one call, where a line counts at least `MIN_LINE_COST`. The rest is dropped.
const MAX_LOG_BYTES: usize = 64 << 10;
const MIN_LINE_COST: usize = 128;

#[derive(Default)]
pub(in crate::sandbox) struct Budget {
    events: usize,
    event_bytes: usize,
    progress: usize,
    log_bytes: usize,
}

impl wit::Host for Guest {
    fn current(&mut self) -> wasmtime::Result<wit::Call> {
        let context = &self.context;
        Ok(wit::Call {
            id: context.call_id().to_owned(),
            session: context.session().map(str::to_owned),
            turn: context.turn(),
            metadata: serde_json::to_string(context.metadata())?,
        })
    }

    fn emit(&mut self, event: String) -> wasmtime::Result<()> {
        self.reports.events += 1;
        self.reports.event_bytes += event.len();
        if self.reports.events > MAX_EVENTS {
            Err(Error::new(
                ErrorKind::LimitExceeded,
                format_args!("exceeded the limit of {MAX_EVENTS} events"),
            ))?;
        }
        if self.reports.event_bytes > MAX_EVENT_BYTES {
            Err(Error::too_large("its events", MAX_EVENT_BYTES))?;
        }
        let event = serde_json::from_str(&event).ok().filter(Value::is_object);
        let mut event = event.ok_or_else(|| {
            Error::new(ErrorKind::InvalidOutput, "it sent an event that is not a JSON object")
        })?;
        self.policy.mask.value(&mut event);
        self.context.emit(event);
        Ok(())
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> wasmtime::Result<()> {
        self.reports.progress += 1;
        if self.reports.progress <= MAX_PROGRESS && done.is_finite() {
            let message =
                message.map(|message| text::one_line(&self.policy.mask.text(&message), MAX_PROGRESS_TEXT));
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

impl Guest {
    fn write_log(&mut self, level: Level, message: &str) {
        let Some(room) = MAX_LOG_BYTES.checked_sub(self.reports.log_bytes) else { return };
        self.reports.log_bytes += message.len().max(MIN_LINE_COST);
        let masked = self.policy.mask.text(message);
        let mut message = text::printable(&masked[..masked.floor_char_boundary(room)]).into_owned();
        if self.reports.log_bytes > MAX_LOG_BYTES {
            message += &format!(" [the log passed {}, and the rest is dropped]", text::size(MAX_LOG_BYTES));
        }
        // Indented, so that a guest's line cannot pose as one of the host's.
        let (id, line) = (&self.policy.id, message.replace('\n', "\n    "));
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
#[expect(dead_code, reason = "wasmtime makes these from the guest's numbers")]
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

pub(super) fn link_wasi_logging(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for name in ["wasi:logging/logging", "wasi:logging/logging@0.1.0-draft"] {
        linker.instance(name)?.func_wrap(
            "log",
            |mut store: StoreContextMut<Guest>, (level, topic, message): (WasiLevel, String, String)| {
                let level = match level {
                    WasiLevel::Trace | WasiLevel::Debug => Level::Debug,
                    WasiLevel::Info => Level::Info,
                    WasiLevel::Warn => Level::Warn,
                    WasiLevel::Error | WasiLevel::Critical => Level::Error,
                };
                store.data_mut().write_log(
                    level,
                    &if topic.is_empty() { message } else { format!("{topic}: {message}") },
                );
                Ok(())
            },
        )?;
    }
    Ok(())
}
