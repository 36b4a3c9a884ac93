//! Read, list, search, write, move and delete the files in the folders that are granted to this plugin.
//!
//! The tools do not check that a path stays inside a granted folder, because the host enforces that.
//! A tool's `needs` grants nothing: it is a request that `toolcrib check` shows to the user.

mod budget;
mod delete;
mod disk;
mod edit;
mod encode;
mod find;
mod media;
mod read;
mod rename;
mod save;
#[cfg(test)]
mod scratch;
mod window;
mod write;
