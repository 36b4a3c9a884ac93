//! Writes the library's log to standard error, as text or as JSON.

use std::fmt::{self, Write as _};
use std::time::SystemTime;

use toolcrib::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::terminal;

/// The target of the line for each call.
const CALLS: &str = "toolcrib::calls";

pub fn start() {
    let level = std::env::var("TOOLCRIB_LOG")
        .ok()
        .filter(|level| !level.is_empty())
        .map_or(Ok(LevelFilter::INFO), |level| level.parse());
    let level = level
        .inspect_err(|_| terminal::warning("TOOLCRIB_LOG must be off, error, warn, info or debug"))
        .unwrap_or(LevelFilter::INFO);
    // Other crates' logs stay off: they may contain a request's headers.
    tracing_subscriber::registry().with(Targets::new().with_target("toolcrib", level)).with(Log).init();
}

struct Log;

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let level = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            Level::INFO => "info",
            _ => "debug",
        };
        let mut line = Line { text: String::new(), fields: terminal::uses_json().then(Map::new) };
        event.record(&mut line);
        match line.fields {
            Some(fields) => terminal::json_note(level, line.text, fields),
            None if event.metadata().target() == CALLS => {
                let time = humantime::format_rfc3339_millis(SystemTime::now());
                terminal::advice(&format!("{level}: {} time={time}", line.text));
            }
            None => terminal::log(level, &line.text),
        }
    }
}

struct Line {
    text: String,
    /// Without these, the fields go into the text as `name=value`.
    fields: Option<Map<String, Value>>,
}

impl Line {
    fn add(&mut self, field: &Field, value: impl Into<Value>, shown: fmt::Arguments) {
        match &mut self.fields {
            Some(fields) => drop(fields.insert(field.name().to_owned(), value.into())),
            None => drop(write!(self.text, " {field}={shown}")),
        }
    }
}

impl Visit for Line {
    // Quotes keep a value from passing for further fields, or for another line.
    fn record_str(&mut self, field: &Field, value: &str) {
        match !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.@".contains(c)) {
            true => self.add(field, value, format_args!("{value}")),
            false => self.add(field, value, format_args!("{value:?}")),
        }
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value, format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => drop(write!(self.text, "{value:?}")),
            _ => self.add(field, format!("{value:?}"), format_args!("{value:?}")),
        }
    }
}
