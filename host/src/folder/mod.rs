//! Keeps a registry up to date with a directory of plugins.
//!
//! `settings` defines [`Folder`], and `resolved` checks one and fills in its defaults. `watch` runs the
//! loop: `hints` says when to look at the directory, `listing` reads it, and `scan` applies the changes
//! and reports each as an `event`. A file that must be compiled first becomes a `job`. `pins` holds each file to
//! the folder's `lock`, and to what is `local` to this copy of it.

mod data_dir;
mod event;
pub(crate) mod hints;
mod job;
pub(crate) mod listing;
pub(crate) mod local;
pub(crate) mod lock;
mod pins;
mod resolved;
mod scan;
mod settings;
mod watch;

pub(crate) use data_dir::data_dir_for;
pub use event::FolderEvent;
pub(crate) use event::{OnEvent, report};
pub(crate) use listing::plugin_id;
pub(crate) use resolved::ResolvedFolder;
pub use settings::Folder;
pub use watch::Watch;
