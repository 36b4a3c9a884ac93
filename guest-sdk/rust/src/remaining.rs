//! What the current call has left of its limits. A call that exceeds one returns nothing, so a long job
//! should check these, stop in time, and return what it has. In a native test neither runs out.

use std::time::Duration;

use crate::host;

/// The time until the call times out.
pub fn time() -> Duration {
    Duration::from_millis(host::millis_left())
}

/// The fuel that the call has not used. An instruction uses about one unit.
pub fn fuel() -> u64 {
    host::fuel_left()
}
