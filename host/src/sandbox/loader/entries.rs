//! What the loader keeps in the cache.
//!
//! A plugin's entry has three blocks: its machine code, the hashes of its shared modules, and its
//! manifest. Listing its tools reads only the last two. A shared module's entry is its machine code alone.

use std::fs::File;
use std::sync::Arc;

use super::blocks::{Block, find_blocks};
use super::by_hash::ByHash;
use super::cache::Cache;
use super::code::{Code, Outline};
use super::image::{MachineCode, MachineCodeFile};
use super::shared::SharedCode;
use crate::sandbox::hash::Hash;

/// The cache, with the code that is in use and so must stay in it. Its methods block.
pub(super) struct Entries {
    cache: Cache,
    plugins: ByHash<Code>,
    shared: ByHash<SharedCode>,
}

/// An open entry, whose first block is machine code.
pub(super) struct Entry<const BLOCKS: usize> {
    file: File,
    name: String,
    blocks: [Block; BLOCKS],
}

impl Entries {
    pub fn new(cache: Cache) -> Entries {
        Entries { cache, plugins: ByHash::default(), shared: ByHash::default() }
    }

    /// Returns the plugin code for `hash`, which starts out empty if nothing else uses it.
    pub fn plugin(&self, hash: Hash) -> Arc<Code> {
        self.plugins.get_or_insert(hash, Code::new)
    }

    /// The same for a shared module.
    pub fn shared(&self, hash: Hash) -> Arc<SharedCode> {
        self.shared.get_or_insert(hash, SharedCode::new)
    }

    pub fn is_cached(&self, hash: Hash) -> bool {
        self.cache.open(hash).is_some()
    }

    /// Why a plugin's entry, or that of one of its shared modules, is there but cannot be used.
    pub fn fault(&self, hash: Hash) -> Option<String> {
        let of_shared = || {
            let hashes = self.open_plugin(hash)?.read(1)?;
            str::from_utf8(&hashes).ok()?.lines().find_map(|hex| self.cache.fault(Hash::from_hex(hex)?))
        };
        self.cache.fault(hash).or_else(of_shared)
    }

    /// Returns `None` unless the cache has the plugin and all its shared modules.
    pub fn read_outline(&self, hash: Hash) -> Option<Outline> {
        let entry = self.open_plugin(hash)?;
        let (hashes, manifest) = (entry.read(1)?, entry.read(2)?);
        let find =
            |hex| Hash::from_hex(hex).filter(|hash| self.is_cached(*hash)).map(|hash| self.shared(hash));
        Some(Outline {
            shared: str::from_utf8(&hashes).ok()?.lines().map(find).collect::<Option<_>>()?,
            manifest: serde_json::from_slice(&manifest).ok()?,
        })
    }

    pub fn open_plugin(&self, hash: Hash) -> Option<Entry<3>> {
        self.open(hash)
    }

    pub fn open_shared(&self, hash: Hash) -> Option<Entry<1>> {
        self.open(hash)
    }

    fn open<const BLOCKS: usize>(&self, hash: Hash) -> Option<Entry<BLOCKS>> {
        let (file, name) = (self.cache.open(hash)?, self.cache.entry_name(hash));
        Some(Entry { blocks: find_blocks(&file).or_else(|| damaged(&name))?, file, name })
    }

    /// Returns whether the entry was stored.
    pub fn write_plugin(&self, hash: Hash, outline: &Outline, code: &MachineCode) -> bool {
        let hashes: String = outline.shared.iter().map(|shared| format!("{}\n", shared.hash)).collect();
        serde_json::to_vec(&outline.manifest)
            .is_ok_and(|manifest| self.write(hash, &[code.bytes(), hashes.as_bytes(), &manifest]))
    }

    /// Returns whether the entry was stored.
    pub fn write_shared(&self, hash: Hash, code: &MachineCode) -> bool {
        self.write(hash, &[code.bytes()])
    }

    fn write(&self, hash: Hash, blocks: &[&[u8]]) -> bool {
        let is_in_use = |hash| self.plugins.contains(hash) || self.shared.contains(hash);
        self.cache.write(hash, blocks, &is_in_use).unwrap_or_else(|error| {
            tracing::warn!("cannot keep compiled code in {error}");
            false
        })
    }
}

impl<const BLOCKS: usize> Entry<BLOCKS> {
    pub fn code_size(&self) -> u64 {
        self.blocks[0].label.length
    }

    /// Returns a copy of the machine code, unless it is damaged.
    pub fn read_code(&self) -> Option<MachineCode> {
        // SAFETY: `Entries` stored it, only this user can write the entry, and its checksum matched.
        self.read(0).map(|code| unsafe { MachineCode::new(code) })
    }

    /// Returns the file itself, unless its machine code is damaged. It is silent, since `read_code` is tried next.
    pub fn into_checked(self) -> Option<MachineCodeFile> {
        self.blocks[0].check(&self.file, &self.name)?;
        // SAFETY: as in `read_code`. toolcrib replaces an entry by renaming, and never writes into one.
        Some(unsafe { MachineCodeFile::new(self.file) })
    }

    fn read(&self, index: usize) -> Option<Vec<u8>> {
        self.blocks[index].read(&self.file, &self.name).or_else(|| damaged(&self.name))
    }
}

fn damaged<T>(name: &str) -> Option<T> {
    tracing::warn!("the cache entry {name} is damaged, so it will be compiled again");
    None
}
