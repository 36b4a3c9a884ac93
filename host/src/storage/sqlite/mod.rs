//! State and the journal, each in a SQLite file. Any number of processes on one machine may share either.

// `state`, `journal` and `session` open their file through `format`. The first two use `identity` to notice that it has
// been replaced. `connections`, `locks` and `tables` serve only `state`.
mod connections;
mod format;
mod identity;
mod journal;
mod locks;
mod session;
mod state;
mod tables;

pub(super) use journal::JournalFile;
pub(super) use session::{Session, set_aside_if_damaged};
pub use state::SqliteState;
