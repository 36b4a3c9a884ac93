//! Compiled code and manifests on disk, keyed by content and by the engine's settings.
//!
//! Entries appear by rename, so processes can share the folder without a lock.
//! Checksums detect damage. To prevent tampering, the folder is private, and a file is read only if it
//! belongs to this user or to root and nobody else can write it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use wasmtime::Engine;

use super::blocks::{LABEL_SIZE, write_blocks};
use crate::sandbox::hash::Hash;
use crate::sandbox::private_dir;
use crate::tool::lock;

/// Raise this when the same bytes would give a different manifest, or would fail a new check.
const FORMAT: u32 = 4;
/// An entry's modification time records its last use. Reading updates it at most this often.
const TOUCH_INTERVAL: Duration = Duration::from_secs(3600);
/// Listing the folder on every write would make a first start quadratic. Other processes write to it
/// too, so it is listed again after this many writes.
const WRITES_PER_LISTING: u32 = 32;

pub(super) struct Cache {
    dir: Option<PathBuf>,
    engine_key: String,
    max_bytes: u64,
    estimate: Mutex<Option<SizeEstimate>>,
}

/// The folder's size when it was last listed, plus what this process has written since.
struct SizeEstimate {
    bytes: u64,
    writes: u32,
}

/// The fields are in the order of eviction: unused entries first, and then the oldest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    is_in_use: bool,
    last_used: SystemTime,
    size: u64,
    path: PathBuf,
}

impl Cache {
    /// With no `dir`, the cache stores nothing.
    pub fn new(dir: Option<PathBuf>, max_bytes: u64, engine: &Engine) -> Cache {
        let mut key = DefaultHasher::new();
        (FORMAT, env!("CARGO_PKG_VERSION")).hash(&mut key);
        engine.precompile_compatibility_hash().hash(&mut key);
        Cache { dir, engine_key: format!("{:016x}", key.finish()), max_bytes, estimate: Mutex::default() }
    }

    pub fn entry_name(&self, hash: Hash) -> String {
        format!("{hash}-{}", self.engine_key)
    }

    /// Opens an entry, if it exists and can be trusted. It is not checked for damage, but it counts as used.
    pub fn open(&self, hash: Hash) -> Option<File> {
        let file = File::open(self.dir.as_ref()?.join(self.entry_name(hash))).ok()?;
        let metadata = file.metadata().ok().filter(private_dir::is_trusted)?;
        if metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > TOUCH_INTERVAL)) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(file)
    }

    /// Why an entry that may exist cannot be used.
    pub fn fault(&self, hash: Hash) -> Option<String> {
        let path = self.dir.as_ref()?.join(self.entry_name(hash));
        let cause = match File::open(&path).and_then(|file| file.metadata()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => error.to_string(),
            Ok(metadata) if private_dir::is_trusted(&metadata) => return None,
            Ok(_) => "it belongs to another user, or others can write to it".to_owned(),
        };
        Some(format!("{}: {cause}", path.display()))
    }

    /// Stores an entry, and returns false if it is too large or there is no folder. To make room it
    /// evicts the least recently used entries, but never one for which `is_in_use` returns true.
    pub fn write(&self, hash: Hash, blocks: &[&[u8]], is_in_use: &dyn Fn(Hash) -> bool) -> io::Result<bool> {
        let name = &self.entry_name(hash);
        let size = blocks.iter().map(|block| (block.len() + LABEL_SIZE) as u64).sum();
        let Some(dir) = &self.dir else { return Ok(false) };
        if size > self.max_bytes {
            tracing::debug!("{size} bytes of compiled code exceed the whole cache's size");
            return Ok(false);
        }
        let write = || -> io::Result<bool> {
            private_dir::create(dir)?;
            self.make_room(dir, size, is_in_use)?;
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            write_blocks(&mut file, blocks, name)?;
            file.persist(dir.join(name))?;
            Ok(true)
        };
        write().map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", dir.display())))
    }

    fn make_room(&self, dir: &Path, needed: u64, is_in_use: &dyn Fn(Hash) -> bool) -> io::Result<()> {
        let mut estimate = lock(&self.estimate);
        if let Some(estimate) = &mut *estimate
            && estimate.bytes + needed <= self.max_bytes
            && estimate.writes < WRITES_PER_LISTING
        {
            estimate.bytes += needed;
            estimate.writes += 1;
            return Ok(());
        }
        let describe = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            let hash = file.file_name().to_string_lossy().split('-').next().and_then(Hash::from_hex);
            Some(Entry {
                is_in_use: hash.is_some_and(is_in_use),
                last_used: metadata.modified().ok()?,
                size: metadata.len(),
                path: file.path(),
            })
        };
        let mut entries: Vec<_> = fs::read_dir(dir)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut total = needed + entries.iter().map(|entry| entry.size).sum::<u64>();
        for entry in entries {
            if total <= self.max_bytes {
                break;
            }
            // If a plugin's file has since been broken, its entry is the only copy of its code.
            if entry.is_in_use {
                return Err(io::Error::other("the cache is full of plugins that are in use"));
            }
            let _ = fs::remove_file(entry.path);
            total -= entry.size;
        }
        *estimate = Some(SizeEstimate { bytes: total, writes: 0 });
        Ok(())
    }
}
