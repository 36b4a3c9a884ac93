//! Shares the host among users, sessions and plugins, so that none can starve another. It knows nothing of
//! WebAssembly or MCP.
//!
//! Each file uses only those in its own row and below.
//!
//! | file | its job |
//! | --- | --- |
//! | `allowance` | one user's rate of calls, fuel over time and calls at once |
//! | `held` | a value together with the memory that is counted for it |
//! | `account` | one call's waits, charges and slow work |
//! | `budget` | the process's memory and descriptors, and their defaults |
//! | `backlog`, `pauses` | the answers that one client has yet to read; the time that a call's timeout leaves out |
//! | `pool` | hands out one of those two, and resolves deadlocks over it |
//! | `turns`, `turnstile` | the queue for running places; a fair order at a lock |
//! | `shares` | who holds how much, and the rule for how much must stay free |
//! | `party`, `json`, `allocator` | who is asking; the memory that JSON takes; returning memory to the system |

mod account;
mod allocator;
mod allowance;
mod backlog;
mod budget;
mod held;
pub(crate) mod json;
mod party;
mod pauses;
mod pool;
mod shares;
mod turns;
mod turnstile;

pub(crate) use account::{Account, Charge, HEAVY, LIGHT, Patience, UNCOUNTED_BYTES, rarely};
pub(crate) use allocator::release_free_memory;
#[cfg(feature = "postgres")]
pub(crate) use allowance::Used;
pub(crate) use allowance::{Allowance, FleetMeters, Meters, Permit, Rate};
pub(crate) use backlog::Backlog;
#[cfg(feature = "mcp")]
pub(crate) use backlog::MAX_BACKLOG;
pub use budget::Budget;
pub(crate) use budget::spare_descriptors;
pub(crate) use held::Held;
pub(crate) use party::{Key, Party};
pub(crate) use pauses::Pauses;
pub(crate) use pool::Stalled;
#[cfg(feature = "mcp")]
pub(crate) use shares::{Reserve, Shares};
pub(crate) use turns::Turns;
pub(crate) use turnstile::Turnstile;
