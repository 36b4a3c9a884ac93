//! Counts of work that is not one call's own. Like the budget, they are the whole process's.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Waits for a running place, a sequential tool, the budget or a thread.
pub(crate) static QUEUE_WAITS: Tally = Tally::new();
/// Waits for a lock on state, from the moment at which they are no longer brief.
pub(crate) static LOCK_WAITS: Tally = Tally::new();
/// Each includes its wait for other compiles.
pub(crate) static COMPILES: Tally = Tally::new();
pub(crate) static PLUGIN_FAILURES: AtomicU64 = AtomicU64::new(0);
#[cfg(feature = "mcp")]
pub(crate) static SERVER_FAILURES: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Tally {
    pub running: AtomicU64,
    pub ended: AtomicU64,
    pub micros: AtomicU64,
}

impl Tally {
    const fn new() -> Tally {
        Tally { running: AtomicU64::new(0), ended: AtomicU64::new(0), micros: AtomicU64::new(0) }
    }

    /// Counts something as running until the result is dropped.
    pub fn begin(&self) -> Running<'_> {
        self.running.fetch_add(1, Relaxed);
        Running(self, Instant::now())
    }
}

pub(crate) struct Running<'a>(&'a Tally, Instant);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.micros.fetch_add(self.1.elapsed().as_micros() as u64, Relaxed);
        self.0.ended.fetch_add(1, Relaxed);
        self.0.running.fetch_sub(1, Relaxed);
    }
}
