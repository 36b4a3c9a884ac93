//! Deciding when long work must stop, so that the call can return before the host ends it.

use toolcrib_sdk::remaining;

/// The share of the call's fuel and time that is kept for returning the result is one in this many.
const RESERVE_DIVISOR: u64 = 5;

/// The fuel and the nanoseconds that are left. A unit of fuel takes at most about a nanosecond.
fn left() -> [u64; 2] {
    #[cfg(test)]
    if IS_EXHAUSTED.get() {
        return [0, 0];
    }
    [remaining::fuel(), remaining::time().as_nanos().try_into().unwrap_or(u64::MAX)]
}

#[cfg(test)]
thread_local! {
    /// Makes every call stop at its first opportunity.
    pub static IS_EXHAUSTED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub struct Budget {
    reserve: [u64; 2],
    at_last_check: [u64; 2],
    /// The most that was used between two checks. The next step may need as much.
    largest_step: [u64; 2],
    /// Until this is set the work goes on regardless, so that resuming always gets further.
    pub has_progressed: bool,
}

impl Budget {
    pub fn new() -> Budget {
        let left = left();
        let reserve = left.map(|amount| amount / RESERVE_DIVISOR);
        Budget { reserve, at_last_check: left, largest_step: [0, 0], has_progressed: false }
    }

    /// Whether to stop now, rather than take a step that may need `extra_fuel` more than usual.
    pub fn is_spent(&mut self, extra_fuel: u64) -> bool {
        let left = left();
        let mut is_spent = false;
        for (i, left) in left.into_iter().enumerate() {
            self.largest_step[i] = self.largest_step[i].max(self.at_last_check[i].saturating_sub(left));
            is_spent |= left <= self.reserve[i] + self.largest_step[i] + extra_fuel;
        }
        self.at_last_check = left;
        is_spent && self.has_progressed
    }

    /// Keeps the work since the last check from being taken for a usual step.
    pub fn forget_step(&mut self) {
        self.at_last_check = left();
    }
}
