//! Plugin state and the call journal, in SQLite or PostgreSQL.
//!
//! A [`Database`] is either of those. It gives a store for state and a [`Journal`], and lists, exports, erases and
//! backs up what they hold. [`SqliteState`] is the store for one file.

// `sqlite` and `postgres` each implement the state store, the `recorder`'s sink, and `sql`. The operator's tasks are
// written once on top of `sql`: `calls` reads the journal, `contents` lists and erases, `transfer` copies, and `lines`
// is the format of an export. `selection` says which names each is about.
mod calls;
mod contents;
mod database;
mod journal;
mod lines;
#[cfg(feature = "postgres")]
mod postgres;
mod recorder;
mod selection;
mod sql;
mod sqlite;
mod transfer;

pub use calls::{CallFilter, JournalEntry};
pub use contents::{Counts, StoredState};
pub use database::Database;
pub use journal::Journal;
pub use selection::Selection;
pub use sqlite::SqliteState;
pub use transfer::Existing;
#[cfg(feature = "_fuzzing")]
pub(crate) use {lines::is_export, postgres::Address};
