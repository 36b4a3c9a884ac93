//! Everything that the command prints goes through here, so no plugin's control characters reach a terminal.
//! Results go to standard output, and everything else to standard error.

use std::io::{self, ErrorKind, Write as _};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use toolcrib::text::{printable, printable_json};
use toolcrib::{FolderEvent, Map, ProblemKind, Value};

use crate::lagging;

static USES_JSON: AtomicBool = AtomicBool::new(false);
static BUSY: Mutex<Busy> = Mutex::new(Busy { tasks: Vec::new(), spinner: None });

/// The tasks in progress, and the spinner that shows them. indicatif draws only on a terminal.
struct Busy {
    tasks: Vec<String>,
    spinner: Option<ProgressBar>,
}

fn busy() -> MutexGuard<'static, Busy> {
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints a result. A closed pipe is not an error: a reader such as `head` has all that it wants.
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

/// Every line but the first is indented, so that text from a tool cannot pass for a line of the host's.
pub fn note(text: &str) {
    if uses_json() {
        return json_note("info", text.to_owned(), Map::new());
    }
    let mut indented = String::new();
    for line in printable(text).split('\n') {
        let is_flush = !indented.is_empty() && !line.is_empty() && !line.starts_with("  ");
        indented.extend([if is_flush { "    " } else { "" }, line, "\n"]);
    }
    advice(&indented);
}

/// Like [`note`], for the host's own text, whose lines stay as they are.
pub fn advice(text: &str) {
    match text.strip_suffix('\n').unwrap_or(text) {
        text if uses_json() => json_note("info", text.to_owned(), Map::new()),
        text => send(&printable(text)),
    }
}

/// Prints a question, and leaves the cursor after it.
pub fn prompt(question: &str) {
    write_notes(&format!("{} ", printable(question)));
}

/// From now on, each note is one JSON object on a line.
pub fn use_json() {
    USES_JSON.store(true, Relaxed);
}

pub fn uses_json() -> bool {
    USES_JSON.load(Relaxed)
}

pub fn json_note(level: &str, message: String, fields: Map<String, Value>) {
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let first = [("time", time), ("level", level.to_owned()), ("message", message)];
    let object =
        Map::from_iter(first.map(|(key, text)| (key.to_owned(), text.into())).into_iter().chain(fields));
    send(&printable_json(&Value::from(object).to_string()));
}

fn send(line: &str) {
    if let Some(lines) = lagging::offer(format!("{line}\n")) {
        write_notes(&lines);
    }
}

/// `level` is `error`, `warning`, `info` or `debug`.
pub fn log(level: &str, text: &str) {
    if uses_json() {
        json_note(level, text.to_owned(), Map::new())
    } else {
        note(&format!("{level}: {text}"))
    }
}

/// From now on, no note waits for standard error to be read.
pub fn never_block() -> io::Result<()> {
    lagging::start(write_notes, warning)
}

fn write_notes(lines: &str) {
    let write = || drop(io::stderr().write_all(lines.as_bytes()));
    let spinner = busy().spinner.clone();
    spinner.map_or_else(write, |spinner| spinner.suspend(write));
}

pub fn error(text: &str) {
    log("error", text);
}

pub fn warning(text: &str) {
    log("warning", text);
}

/// Shows the current step of some work, until it is dropped.
#[derive(Default)]
pub struct Task(Mutex<String>);

impl Task {
    pub fn show(&self, step: String) {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut busy, step) = (busy(), printable(&step).into_owned());
        match busy.tasks.iter_mut().find(|task| **task == *shown) {
            Some(task) => task.clone_from(&step),
            None => busy.tasks.push(step.clone()),
        }
        *shown = step;
        redraw(&mut busy);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        end_task(self.0.get_mut().unwrap_or_else(PoisonError::into_inner));
    }
}

/// A progress bar, until it is dropped. Where there is no terminal, each step is a line.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: &'static str, total: u64) -> Progress {
        let style = ProgressStyle::with_template("{prefix} {elapsed:>3} [{bar:30}] {percent}% {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if uses_json() { ProgressBar::hidden() } else { ProgressBar::new(total) };
        let bar = bar.with_style(style.progress_chars("=> ")).with_prefix(label);
        bar.enable_steady_tick(Duration::from_millis(200));
        busy().spinner = Some(bar.clone());
        Progress(bar)
    }

    pub fn advance(&self, amount: u64, step: &str) {
        self.0.inc(amount);
        if self.0.is_hidden() { note(step) } else { self.0.set_message(printable(step).into_owned()) }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        redraw(&mut busy());
    }
}

fn begin_task(task: &str) {
    let mut busy = busy();
    busy.tasks.push(printable(task).into_owned());
    redraw(&mut busy);
}

fn end_task(task: &str) {
    let mut busy = busy();
    if let Some(index) = busy.tasks.iter().position(|other| *other == printable(task)) {
        busy.tasks.remove(index);
    }
    redraw(&mut busy);
}

fn redraw(Busy { tasks, spinner }: &mut Busy) {
    let Some(first) = tasks.first() else {
        if let Some(spinner) = spinner.take() {
            spinner.finish_and_clear();
        }
        return;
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

/// Like `show_event`, without the warnings about functions that could not become tools. They would
/// be repeated on every `toolcrib call`.
pub fn show_event_during_call(event: FolderEvent<'_>) {
    match event {
        FolderEvent::Warning { problem, .. } if problem.kind() == ProblemKind::Definition => {}
        other => show_event(other),
    }
}

pub fn show_progress(event: FolderEvent<'_>) {
    let task =
        |file: &std::path::Path| format!("compiling {}", file.file_name().unwrap_or_default().display());
    match event {
        FolderEvent::Compiling { file, .. } => begin_task(&task(file)),
        FolderEvent::Compiled { file, .. } => end_task(&task(file)),
        _ => {}
    }
}

/// A labelled part of a report on one plugin.
pub fn field(label: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().collect();
    let text = if lines.is_empty() { "nothing".to_owned() } else { lines.join(&format!("\n{:12}", "")) };
    format!("  {label:10}{text}\n")
}

/// Aligns rows in columns.
pub fn table(rows: &[impl AsRef<[String]>]) -> String {
    let rows: Vec<_> = rows.iter().map(AsRef::as_ref).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, |header| header.len())).map(width).collect();
    let line = |row: &[String]| {
        row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
