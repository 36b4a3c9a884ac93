//! Watches a guest whose start-up code runs before its call, so that it cannot tell that it did.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use wasmtime_wasi::clocks::{MonotonicClock, WallClock};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

#[derive(Clone, Default)]
pub(super) struct EarlyStart(Arc<Inner>);

#[derive(Default)]
struct Inner {
    is_spoiled: AtomicBool,
    clock: MonotonicClock,
    /// The clock's reading when the start-up code ended, in nanoseconds.
    paused_at: AtomicU64,
    /// How long the guest then waited for its call. Its monotonic clock leaves that out.
    idle: AtomicU64,
}

impl EarlyStart {
    /// Records that the guest has asked something to which its call might get another answer.
    pub fn spoil(&self) {
        self.0.is_spoiled.store(true, Relaxed);
    }

    pub fn is_spoiled(&self) -> bool {
        self.0.is_spoiled.load(Relaxed)
    }

    pub fn pause(&self) {
        self.0.paused_at.store(self.0.clock.now(), Relaxed);
    }

    pub fn resume(&self) {
        self.0.idle.store(self.0.clock.now() - self.0.paused_at.load(Relaxed), Relaxed);
    }

    pub fn set_clocks(&self, wasi: &mut WasiCtxBuilder) {
        wasi.wall_clock(self.clone()).monotonic_clock(self.clone());
    }
}

impl HostWallClock for EarlyStart {
    fn resolution(&self) -> Duration {
        WallClock.resolution()
    }

    fn now(&self) -> Duration {
        self.spoil();
        WallClock.now()
    }
}

impl HostMonotonicClock for EarlyStart {
    fn resolution(&self) -> u64 {
        self.0.clock.resolution()
    }

    fn now(&self) -> u64 {
        self.0.clock.now() - self.0.idle.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    #[test]
    fn the_monotonic_clock_leaves_out_the_wait_for_a_call() {
        let (started, early, wait) = (Instant::now(), EarlyStart::default(), Duration::from_millis(20));
        let before = HostMonotonicClock::now(&early);
        early.pause();
        std::thread::sleep(wait);
        early.resume();
        let after = HostMonotonicClock::now(&early);
        assert!(before <= after && Duration::from_nanos(after) + wait <= started.elapsed());
        assert!(!early.is_spoiled());
    }
}
