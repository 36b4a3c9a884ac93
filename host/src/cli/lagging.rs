//! Writes standard error from a thread of its own. Many MCP clients never read a server's standard
//! error, and a write to a full pipe would block the runtime for good.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The maximum size of the lines that wait for the reader. Further lines are counted and dropped.
const MAX_QUEUED: usize = 4 << 20;
/// How long the command waits at its end for a reader that takes nothing.
const PATIENCE: Duration = Duration::from_millis(500);

static QUEUE: Mutex<Option<Queue>> = Mutex::new(None);
static CHANGED: Condvar = Condvar::new();

#[derive(Default)]
struct Queue {
    lines: VecDeque<String>,
    /// Their size, with that of the line that is being written.
    bytes: usize,
    dropped: usize,
}

fn queue() -> MutexGuard<'static, Option<Queue>> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, [`offer`] takes every line, and the thread gives it to `write`.
pub fn start(write: fn(&str)) -> std::io::Result<()> {
    let run = move || {
        loop {
            let is_empty =
                |queue: &mut Option<Queue>| queue.as_ref().is_none_or(|queue| queue.lines.is_empty());
            let mut guard = CHANGED.wait_while(queue(), is_empty).unwrap_or_else(PoisonError::into_inner);
            let line = guard.as_mut().and_then(|queue| queue.lines.pop_front()).unwrap_or_default();
            drop(guard);
            write(&line);
            if let Some(queue) = &mut *queue() {
                queue.bytes -= line.len();
                if queue.bytes <= MAX_QUEUED / 2 && queue.dropped > 0 {
                    let dropped = std::mem::take(&mut queue.dropped);
                    queue.push(format!(
                        "warning: {dropped} log lines were dropped, because nothing read them\n"
                    ));
                }
            }
            CHANGED.notify_all();
        }
    };
    std::thread::Builder::new().name("toolcrib-log".into()).spawn(run)?;
    *queue() = Some(Queue::default());
    Ok(())
}

/// Returns the line if the thread has not been started.
pub fn offer(line: String) -> Option<String> {
    let mut guard = queue();
    let Some(queue) = &mut *guard else { return Some(line) };
    if queue.bytes > MAX_QUEUED || queue.dropped > 0 {
        queue.dropped += 1;
    } else {
        queue.push(line);
        CHANGED.notify_all();
    }
    None
}

/// Waits until the lines have been written, for as long as the reader takes them.
pub fn finish() {
    let mut guard = queue();
    while guard.as_ref().is_some_and(|queue| queue.bytes > 0) {
        let waited;
        (guard, waited) = CHANGED.wait_timeout(guard, PATIENCE).unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return;
        }
    }
}

impl Queue {
    fn push(&mut self, line: String) {
        self.bytes += line.len();
        self.lines.push_back(line);
    }
}
