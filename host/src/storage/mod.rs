//! Plugin state and the call journal, each in a SQLite file. Any number of processes may share either.

mod database;
mod journal;
mod state;
mod turn;

pub use journal::{Journal, JournalEntry};
pub use state::SqliteState;
