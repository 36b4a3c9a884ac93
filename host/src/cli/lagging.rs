//! Writes standard error from a thread of its own. Many MCP clients never read a server's standard
//! error, and a write to a full pipe would block the runtime for good.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The maximum size of the lines that wait for the reader. Further lines are counted and dropped.
const MAX_QUEUED: usize = 4 << 20;
/// How long the command waits at its end for a reader that takes nothing.
const PATIENCE: Duration = Duration::from_millis(500);
/// The pause after a write. Waking the thread for each call's line would cost more than a small call does.
const GATHER_FOR: Duration = Duration::from_millis(5);
/// The size at which no more lines are added to one write.
const MAX_WRITE: usize = 4096;

static QUEUE: Mutex<Option<Queue>> = Mutex::new(None);
static CHANGED: Condvar = Condvar::new();

#[derive(Default)]
struct Queue {
    lines: VecDeque<String>,
    /// Their size, with that of the lines that are being written.
    bytes: usize,
    dropped: usize,
    is_asleep: bool,
}

fn queue() -> MutexGuard<'static, Option<Queue>> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, [`offer`] takes every line, and the thread gives it to `write`. `warn` reports lines that were dropped.
pub fn start(write: fn(&str), warn: fn(&str)) -> std::io::Result<()> {
    let run = move || {
        loop {
            let must_sleep = |queue: &mut Option<Queue>| {
                queue.as_mut().is_none_or(|queue| {
                    queue.is_asleep = queue.lines.is_empty();
                    queue.is_asleep
                })
            };
            let mut guard = CHANGED.wait_while(queue(), must_sleep).unwrap_or_else(PoisonError::into_inner);
            let lines = guard.as_mut().map(Queue::take_some).unwrap_or_default();
            drop(guard);
            write(&lines);
            let dropped = queue().as_mut().map_or(0, |queue| {
                if queue.bytes - lines.len() <= MAX_QUEUED / 2 {
                    std::mem::take(&mut queue.dropped)
                } else {
                    0
                }
            });
            if dropped > 0 {
                warn(&format!("{dropped} log lines were dropped, because nothing read them"));
            }
            if let Some(queue) = &mut *queue() {
                queue.bytes -= lines.len();
            }
            CHANGED.notify_all();
            if lines.len() < MAX_WRITE {
                std::thread::sleep(GATHER_FOR);
            }
        }
    };
    std::thread::Builder::new().name("toolcrib-log".into()).spawn(run)?;
    *queue() = Some(Queue { is_asleep: true, ..Queue::default() });
    Ok(())
}

/// Returns the line if the thread has not been started.
pub fn offer(line: String) -> Option<String> {
    let mut guard = queue();
    let Some(queue) = &mut *guard else { return Some(line) };
    if queue.bytes > MAX_QUEUED || queue.dropped > 0 {
        queue.dropped += 1;
    } else {
        queue.bytes += line.len();
        queue.lines.push_back(line);
        if std::mem::take(&mut queue.is_asleep) {
            CHANGED.notify_all();
        }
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
    fn take_some(&mut self) -> String {
        let mut taken = String::new();
        while let Some(line) = self.lines.pop_front_if(|_| taken.len() < MAX_WRITE) {
            taken += &line;
        }
        taken
    }
}
