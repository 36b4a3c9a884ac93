//! State, the journal and users' rates in PostgreSQL.
//!
//! A call keeps no connection between two statements, and no statement depends on an earlier one's connection.
//! So any number of calls share a few connections, and a pooler may stand in between.

// `address` reads the URL, and `tls` checks the server. `connect` opens a connection and migrates the `schema-*.sql`, and
// `server` is the pool. `state` with its `locks`, `journal`, `meters` and the operator's `session` use those.
mod address;
mod connect;
mod journal;
mod locks;
mod meters;
mod server;
mod session;
mod state;
mod tls;

pub(crate) use address::Address;
pub(super) use journal::JournalTable;
pub(crate) use server::Server;
pub(super) use session::Session;
pub(super) use state::State;
