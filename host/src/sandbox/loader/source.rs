//! A plugin's bytes, known by their hash.

use std::io;
use std::sync::Arc;

use crate::sandbox::hash::Hash;
use crate::tool::{Problem, ProblemKind};

/// A way to get a plugin's bytes. They are read again whenever they are needed, so that an idle
/// plugin does not keep them in memory.
#[derive(Clone)]
pub(crate) struct Source {
    pub hash: Hash,
    pub size: usize,
    read: Arc<dyn Fn() -> io::Result<Vec<u8>> + Send + Sync>,
}

impl Source {
    /// `read` should return `bytes` again.
    pub fn new(bytes: &[u8], read: impl Fn() -> io::Result<Vec<u8>> + Send + Sync + 'static) -> Source {
        Source::with_hash(Hash::of(bytes), bytes.len(), read)
    }

    /// For bytes that were hashed earlier.
    pub fn with_hash(
        hash: Hash,
        size: usize,
        read: impl Fn() -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Source {
        Source { hash, size, read: Arc::new(read) }
    }

    /// Returns the bytes that were hashed. If they have changed, the problem is of the kind `System`,
    /// which tells a folder to try again.
    pub(super) fn read(&self) -> Result<Vec<u8>, Problem> {
        let changed = || Problem::new(ProblemKind::System, "changed while it was being loaded");
        let bytes = (self.read)().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => changed().with_source(error),
            _ => Problem::caused_by(ProblemKind::System, "cannot be read", error),
        })?;
        if Hash::of(&bytes) == self.hash { Ok(bytes) } else { Err(changed()) }
    }
}
