//! Plugin state and the call journal, each in a SQLite file. Any number of processes may share either.
//!
//! [`SqliteState`] stores plugins' state, and [`Journal`] records calls.

// `state` and `journal` both open their file through `database`. `plugin_lock` serves only `state`.
mod database;
mod journal;
mod plugin_lock;
mod state;

pub use journal::{Journal, JournalEntry};
pub use state::SqliteState;
