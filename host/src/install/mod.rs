//! Fetches, locks and publishes plugins. This is the work behind `toolcrib add`, `sync`, `update`, `remove` and
//! `publish`. It is built only for the command, and is not a stable interface.
//!
//! Start at [`Installer`]. A `source` is fetched through `oci` or plain `transport`, under the operator's `policy`,
//! into a `staged` file outside the plugin folder. Only `store` changes that folder, and a host learns of a new plugin
//! as it does of any other file. `changes` compares two versions, and `clients` reads MCP clients' lists of servers.

#![allow(clippy::missing_errors_doc, reason = "every error is a problem to show to the user")]

mod changes;
pub mod clients;
mod installer;
pub(crate) mod oci;
mod policy;
mod source;
mod staged;
mod standard;
pub(crate) mod store;
mod transport;

pub use changes::Changes;
pub use installer::{Candidate, Installer};
pub use oci::{Published, Reference};
pub(crate) use policy::{Policy, Rule};
pub use source::{Source, real_path};
pub use staged::{Progress, read_plugin};
pub use standard::STANDARD_PLUGINS;
pub use store::{Slot, is_locked};

pub use crate::folder::lock::{Digest, Lock, Locked, Recipe};
