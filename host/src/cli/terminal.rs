//! All that the command prints passes here, so no plugin's control characters reach a terminal.
//! Results go to standard output, and everything else to standard error.

use std::fmt::{self, Write as _};
use std::io::{self, ErrorKind, Write as _};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use toolcrib::__private::{printable, printable_json};
use toolcrib::FolderEvent;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// What is under way, and the spinner that shows it. indicatif draws only on a terminal.
static BUSY: Mutex<(Vec<String>, Option<ProgressBar>)> = Mutex::new((Vec::new(), None));

fn busy() -> MutexGuard<'static, (Vec<String>, Option<ProgressBar>)> {
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints a result. A reader that has closed the pipe has all that it wants.
pub fn print(text: &str) -> Result<()> {
    write_line(&printable(&text.replace("\r\n", "\n")))
}

pub fn print_json(json: &str) -> Result<()> {
    write_line(&printable_json(json))
}

fn write_line(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{}", text.strip_suffix('\n').unwrap_or(text)).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

pub fn note(text: &str) {
    let line = format!("{}\n", printable(text));
    let write = || drop(io::stderr().write_all(line.as_bytes()));
    let spinner = busy().1.clone();
    spinner.map_or_else(write, |spinner| spinner.suspend(write));
}

pub fn error(text: &str) {
    note(&format!("error: {text}"));
}

pub fn warning(text: &str) {
    note(&format!("warning: {text}"));
}

pub fn begin(task: &str) {
    let mut busy = busy();
    busy.0.push(printable(task).into_owned());
    redraw(&mut busy);
}

pub fn end(task: &str) {
    let mut busy = busy();
    busy.0.iter().position(|other| *other == printable(task)).map(|at| busy.0.remove(at));
    redraw(&mut busy);
}

fn redraw((tasks, spinner): &mut (Vec<String>, Option<ProgressBar>)) {
    let Some(first) = tasks.first() else {
        return spinner.take().iter().for_each(ProgressBar::finish_and_clear);
    };
    let spinner = spinner.get_or_insert_with(|| {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = ProgressBar::new_spinner().with_style(style);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(100));
        }
        spinner
    });
    spinner.set_message(if tasks.len() == 1 {
        first.clone()
    } else {
        format!("{first}, and {} more", tasks.len() - 1)
    });
}

pub fn show_event(event: FolderEvent<'_>) {
    match event {
        FolderEvent::Problem { problem, .. } => tracing::error!("{problem:#}"),
        FolderEvent::Warning { problem, .. } => tracing::warn!("{problem:#}"),
        FolderEvent::Loaded { plugin, .. } => tracing::debug!("loaded plugin `{}`", plugin.id()),
        FolderEvent::Removed { id, .. } => tracing::debug!("removed plugin `{id}`"),
        other => show_progress(other),
    }
}

/// For one call, the functions that a plugin leaves out are beside the point.
pub fn show_event_briefly(event: FolderEvent<'_>) {
    if !matches!(event, FolderEvent::Warning { problem: warning, .. } if warning.kind() == toolcrib::ProblemKind::Definition)
    {
        show_event(event);
    }
}

pub fn show_progress(event: FolderEvent<'_>) {
    let task =
        |file: &std::path::Path| format!("compiling {}", file.file_name().unwrap_or_default().display());
    match event {
        FolderEvent::Compiling { file, .. } => begin(&task(file)),
        FolderEvent::Compiled { file, .. } => end(&task(file)),
        _ => {}
    }
}

/// Rows in columns. The last column is not padded.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

pub fn start_log() {
    let level = std::env::var("TOOLCRIB_LOG")
        .ok()
        .filter(|level| !level.is_empty())
        .map_or(Ok(LevelFilter::INFO), |level| level.parse());
    let level = level
        .inspect_err(|_| warning("TOOLCRIB_LOG must be off, error, warn, info or debug"))
        .unwrap_or(LevelFilter::INFO);
    // Other crates' logs stay off: they may hold a request's headers.
    tracing_subscriber::registry().with(Targets::new().with_target("toolcrib", level)).with(Log).init();
}

struct Log;

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let mut line = Line(String::from(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            Level::INFO => "info: ",
            _ => "debug: ",
        }));
        event.record(&mut line);
        note(&line.0);
    }
}

struct Line(String);

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = if field.name() == "message" {
            write!(self.0, "{value:?}")
        } else {
            write!(self.0, " {field}={value:?}")
        };
    }
}
