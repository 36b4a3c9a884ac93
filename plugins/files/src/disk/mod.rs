//! Fast reading of many files and folders.
//!
//! `std::fs` reads through WASI's streams and asks for a hash of every folder entry, and the host hands
//! each such request to another thread. It answers the plain descriptor calls that `wasi` uses at once.
//! `native` is the same interface for unit tests.
//!
//! Paths are absolute, with no slash at the end. Only the path that a model named has its links followed.

#[cfg_attr(target_family = "wasm", path = "wasi.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
mod system;

use std::time::SystemTime;

pub use system::{Disk, File};

/// The number of bytes that one read returns, except at the end of the file.
pub const BLOCK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

pub struct Stat {
    pub kind: Kind,
    pub size: u64,
    pub modified: Option<SystemTime>,
    pub accessed: Option<SystemTime>,
    pub created: Option<SystemTime>,
}
