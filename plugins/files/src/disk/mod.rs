//! Fast reading of many files and folders.
//!
//! `std::fs` reads through WASI's streams and asks for a hash of every folder entry, and the host hands
//! each such request to another thread. It answers the plain descriptor calls that `wasi` uses at once.
//! `native` is the same interface for unit tests.
//!
//! Paths are absolute, with no slash at the end. Only the path that a model named has its links followed.

#[cfg(not(target_family = "wasm"))]
mod native;
mod types;
#[cfg(target_family = "wasm")]
mod wasi;

#[cfg(not(target_family = "wasm"))]
pub use native::{Disk, File};
pub use types::{BLOCK_BYTES, Kind, Stat};
#[cfg(target_family = "wasm")]
pub use wasi::{Disk, File};
