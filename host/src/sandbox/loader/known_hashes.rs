//! Remembers the hashes of large plugin files between starts, so that a start need not read them.

use std::path::Path;
use std::sync::Arc;

use wasmtime::Engine;

use super::blocks::read_blocks;
use super::cache::Cache;
use super::entries::Entries;
use crate::sandbox::hash::Hash;

/// Enough for about 1,700 files.
const MAX_BYTES: u64 = 128 << 10;

/// A key names one version of one file. The methods block.
pub(crate) struct KnownHashes {
    cache: Cache,
    compiled: Arc<Entries>,
}

impl KnownHashes {
    pub(super) fn new(cache_dir: Option<&Path>, engine: &Engine, compiled: Arc<Entries>) -> KnownHashes {
        KnownHashes {
            cache: Cache::new(cache_dir.map(|dir| dir.join("hashes")), MAX_BYTES, engine),
            compiled,
        }
    }

    /// Returns only the hash of a plugin that has been compiled. Any other file must be read anyway.
    pub fn get(&self, key: &str) -> Option<Hash> {
        let key = Hash::of(key.as_bytes());
        let [hex] = read_blocks(self.cache.open(key)?, &self.cache.entry_name(key))?;
        Hash::from_hex(str::from_utf8(&hex).ok()?).filter(|hash| self.compiled.is_cached(*hash))
    }

    pub fn insert(&self, key: &str, hash: Hash) {
        // A read-only cache is allowed, and only costs time.
        let _ = self.cache.write(Hash::of(key.as_bytes()), &[hash.to_string().as_bytes()], &|_| false);
    }
}
