//! Compiled code and definitions on disk, keyed by content and engine settings.
//!
//! An entry is two blocks, the manifest and then the code, so that listing reads only the first.
//! Entries appear by rename, so processes share the folder without a lock. A block's checksum finds
//! damage; against tampering, the folder is private and another user's file is never read.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use wasmtime::Engine;

use super::blocks::{HEADER, read_blocks, write_blocks};
use super::{Hash, private_dir};
use crate::tool::lock;

/// Raise this when a manifest, or the checks behind it, would differ for the same bytes.
const FORMAT: u32 = 1;
/// An entry's time says when it was last used, to within this.
const FRESHNESS: Duration = Duration::from_secs(3600);

pub(super) struct Cache {
    dir: Option<PathBuf>,
    engine_key: String,
    max_bytes: u64,
    /// The folder's size when it was last listed, plus what this process has written since.
    estimate: Mutex<Option<(u64, u32)>>,
}

impl Cache {
    pub fn new(dir: Option<&Path>, max_bytes: u64, engine: &Engine) -> Cache {
        let mut key = DefaultHasher::new();
        (FORMAT, env!("CARGO_PKG_VERSION")).hash(&mut key);
        engine.precompile_compatibility_hash().hash(&mut key);
        let dir = dir.map(|dir| dir.join("compiled"));
        Cache { dir, engine_key: format!("{:016x}", key.finish()), max_bytes, estimate: Mutex::default() }
    }

    pub fn plugin_entry(&self, hash: &Hash) -> String {
        self.entry(&hash.to_string())
    }

    pub fn entry(&self, key: &str) -> String {
        format!("{key}-{}", self.engine_key)
    }

    /// An entry's first `N` blocks, if they are whole.
    pub fn read<const N: usize>(&self, name: &str) -> Option<[Vec<u8>; N]> {
        let mut file = File::open(self.dir.as_ref()?.join(name)).ok()?;
        let metadata = file.metadata().ok().filter(private_dir::is_trusted)?;
        let blocks = read_blocks(&mut file, metadata.len(), name);
        if blocks.is_none() {
            tracing::warn!("the cache entry {name} is damaged, so it will be compiled again");
        } else if metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > FRESHNESS)) {
            let _ = file.set_modified(SystemTime::now());
        }
        blocks
    }

    /// Says whether the entry is now on disk. To make room it removes old entries, those for which
    /// `is_in_use` holds last.
    pub fn write(&self, name: &str, blocks: &[&[u8]], is_in_use: &dyn Fn(&str) -> bool) -> bool {
        let size = blocks.iter().map(|block| (HEADER + block.len()) as u64).sum();
        let Some(dir) = self.dir.as_ref().filter(|_| size <= self.max_bytes) else { return false };
        let write = || -> io::Result<()> {
            private_dir::create(dir)?;
            self.make_room(dir, size, is_in_use)?;
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            write_blocks(&mut file, blocks, name)?;
            file.persist(dir.join(name))?;
            Ok(())
        };
        write()
            .inspect_err(|error| tracing::warn!("cannot keep compiled code in {}: {error}", dir.display()))
            .is_ok()
    }

    fn make_room(&self, dir: &Path, needed: u64, is_in_use: &dyn Fn(&str) -> bool) -> io::Result<()> {
        let mut estimate = lock(&self.estimate);
        // Listing on every write would make a first start quadratic. Other processes write too, so
        // the estimate is trusted for only so many.
        if let Some((bytes, writes)) =
            estimate.as_mut().filter(|(bytes, writes)| bytes + needed <= self.max_bytes && *writes < 32)
        {
            (*bytes, *writes) = (*bytes + needed, *writes + 1);
            return Ok(());
        }
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((
                is_in_use(&entry.file_name().to_string_lossy()),
                metadata.modified().ok()?,
                metadata.len(),
                entry.path(),
            ))
        };
        let mut entries: Vec<_> = fs::read_dir(dir)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut total = needed + entries.iter().map(|entry| entry.2).sum::<u64>();
        for (in_use, _, size, path) in entries {
            if total <= self.max_bytes {
                break;
            }
            // A plugin whose file has since broken can be served from its entry alone.
            if in_use {
                return Err(io::Error::other("the cache is full of plugins that are in use"));
            }
            let _ = fs::remove_file(path);
            total -= size;
        }
        *estimate = Some((total, 0));
        Ok(())
    }
}
