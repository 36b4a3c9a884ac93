//! What both versions of the disk return.

use std::time::SystemTime;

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
