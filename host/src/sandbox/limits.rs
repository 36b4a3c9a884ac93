//! What one call may use, and how many may run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::ResourceLimiter;

use crate::tool::{DEFAULT_MAX_ARGUMENTS, Error, ErrorKind};

/// What one call of a plugin may use.
///
/// ```
/// let mut limits = toolcrib::Limits::default();
/// limits.timeout = std::time::Duration::from_secs(5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// About one for each instruction. The default is 10,000,000,000, some seconds of work.
    pub fuel: u64,
    /// Time from the instance's start, sleeping and waiting included. The default is 30 s.
    pub timeout: Duration,
    /// Bytes of all an instance's memories and tables together. The default is 256 MiB.
    pub memory: usize,
    /// Bytes of arguments, as JSON. The default is 16 MiB.
    pub arguments: usize,
    /// Bytes of a result, attachments included. The default is 16 MiB.
    pub output: usize,
    /// Bytes of keys and values that the plugin may store, over all sessions, where each key
    /// counts 64 more. The default is 64 MiB.
    pub state: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            fuel: 10_000_000_000,
            timeout: Duration::from_secs(30),
            memory: 256 << 20,
            arguments: DEFAULT_MAX_ARGUMENTS,
            output: 16 << 20,
            state: 64 << 20,
        }
    }
}

impl Limits {
    /// The limits while a plugin gives its definitions. Tight limits on calls must not keep it from
    /// loading, and a long deadline must not hold up a folder.
    pub(super) fn for_definitions(self) -> Limits {
        let usual = Limits::default();
        let timeout = self.timeout.clamp(Duration::from_secs(3), Duration::from_secs(10));
        Limits {
            fuel: self.fuel.max(usual.fuel / 10),
            memory: self.memory.max(usual.memory),
            timeout,
            ..usual
        }
    }
}

/// Sums an instance's memories and tables. wasmtime's own limiter caps each memory apart, and no table.
pub(super) struct Memory {
    limit: usize,
    pub used: usize,
    /// A guest sees a refusal as -1 and then aborts in its own way, so the cause is kept here.
    pub was_refused: bool,
}

impl Memory {
    pub fn new(limit: usize) -> Memory {
        Memory { limit, used: 0, was_refused: false }
    }

    fn grow(&mut self, bytes: usize) -> bool {
        let fits = self.used.saturating_add(bytes) <= self.limit;
        self.used += if fits { bytes } else { 0 };
        self.was_refused |= !fits;
        fits
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(desired.saturating_sub(current)))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>())))
    }

    // wasmtime also reports here a request so large that it never asked first. Giving back an
    // earlier growth for that would let a guest past its limit, so nothing is given back.
    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.was_refused = true;
        Ok(())
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(error)
    }
}

/// Stands in front of the pool, which fails where it is full.
pub(super) struct Queue {
    running: Semaphore,
    waiting: AtomicUsize,
    loading: AtomicUsize,
    max_running: usize,
    max_waiting: usize,
}

impl Queue {
    pub fn new(max_running: usize, max_waiting: usize) -> Queue {
        Queue {
            running: Semaphore::new(max_running),
            waiting: 0.into(),
            loading: 0.into(),
            max_running,
            max_waiting,
        }
    }

    pub async fn enter(&self) -> Result<SemaphorePermit<'_>, Error> {
        if let Ok(permit) = self.running.try_acquire() {
            return Ok(permit);
        }
        let _place = self.place(&self.waiting, self.max_waiting)?;
        self.running.acquire().await.map_err(|_| self.busy())
    }

    /// A place for a call whose code is being loaded or compiled. It must not hold a running call's
    /// place meanwhile, or one plugin's compile would stop all others.
    pub fn await_code(&self) -> Result<Place<'_>, Error> {
        self.place(&self.loading, self.max_running.saturating_add(self.max_waiting))
    }

    fn place<'a>(&self, taken: &'a AtomicUsize, limit: usize) -> Result<Place<'a>, Error> {
        let place = Place(taken);
        if taken.fetch_add(1, Ordering::Relaxed) < limit { Ok(place) } else { Err(self.busy()) }
    }

    fn busy(&self) -> Error {
        let Queue { max_running, max_waiting, .. } = self;
        let cause = format_args!(
            "the host is at its limit of {max_running} running and {max_waiting} waiting calls; try again shortly"
        );
        Error::new(ErrorKind::Busy, cause)
    }
}

/// A place in the queue, given up even if the call is dropped there.
pub(super) struct Place<'a>(&'a AtomicUsize);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
