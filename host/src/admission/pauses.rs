//! The time for which a call's clock has been stopped, because a person was asked about one of its inner calls.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::tool::lock;

/// The shortest time between two looks at a clock that is stopped.
const RECHECK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Pauses(Mutex<State>);

#[derive(Default)]
struct State {
    /// Pauses may overlap, and then count once.
    open: usize,
    since: Option<Instant>,
    earlier: Duration,
}

/// The clock runs again when this is dropped.
pub(crate) struct Pause<'a>(&'a Pauses);

impl Pauses {
    pub fn begin(&self) -> Pause<'_> {
        let mut state = lock(&self.0);
        state.open += 1;
        state.since.get_or_insert_with(Instant::now);
        Pause(self)
    }

    pub(super) fn total(&self) -> Duration {
        let state = lock(&self.0);
        state.earlier + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Sleeps for `time`, and for as long again as all the pauses have lasted.
    pub(super) async fn sleep(&self, mut time: Duration) {
        let mut made_up = Duration::ZERO;
        loop {
            tokio::time::sleep(time).await;
            time = match self.total().saturating_sub(made_up) {
                Duration::ZERO if lock(&self.0).open == 0 => return,
                owed => owed.max(RECHECK),
            };
            made_up += time;
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let state = &mut *lock(&self.0.0);
        state.open -= 1;
        if let Some(since) = state.since.take_if(|_| state.open == 0) {
            state.earlier += since.elapsed();
        }
    }
}
