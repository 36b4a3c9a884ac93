//! Plugin state and the call journal, each in a SQLite file. Any number of processes may share either.
//!
//! [`SqliteState`] stores plugins' state, and [`Journal`] records calls.

// `state` and `journal` both open their file through `database`, and use `identity` to notice that it has
// been replaced. `connections`, `locks` and `tables` serve only `state`, and `recorder` only `journal`.
mod connections;
mod database;
mod identity;
mod journal;
mod locks;
mod recorder;
mod state;
mod tables;

pub use journal::{Journal, JournalEntry};
pub use state::SqliteState;
