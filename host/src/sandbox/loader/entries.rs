//! What the loader keeps in the cache.
//!
//! A plugin's entry has three blocks: its manifest, the hashes of its shared modules, and its machine
//! code. Listing its tools reads only the first two. A shared module's entry is its machine code alone.

use std::sync::Arc;

use super::by_hash::ByHash;
use super::cache::Cache;
use super::code::{Code, Outline};
use super::image::MachineCode;
use super::shared::SharedCode;
use crate::sandbox::hash::Hash;

/// The cache, with the code that is in use and so must stay in it. Its methods block.
pub(super) struct Entries {
    cache: Cache,
    plugins: ByHash<Code>,
    shared: ByHash<SharedCode>,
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
        self.cache.contains(hash)
    }

    /// Returns `None` unless the cache has the plugin and all its shared modules.
    pub fn read_outline(&self, hash: Hash) -> Option<Outline> {
        let [manifest, hashes] = self.cache.read(hash)?;
        let find =
            |hex| Hash::from_hex(hex).filter(|hash| self.is_cached(*hash)).map(|hash| self.shared(hash));
        Some(Outline {
            shared: str::from_utf8(&hashes).ok()?.lines().map(find).collect::<Option<_>>()?,
            manifest: serde_json::from_slice(&manifest).ok()?,
        })
    }

    pub fn read_plugin(&self, hash: Hash) -> Option<MachineCode> {
        let [_manifest, _hashes, code] = self.cache.read(hash)?;
        // SAFETY: `write_plugin` stored it, only this user can write the entry, and its checksum matched.
        Some(unsafe { MachineCode::new(code) })
    }

    pub fn read_shared(&self, hash: Hash) -> Option<MachineCode> {
        let [code] = self.cache.read(hash)?;
        // SAFETY: as for a plugin. A module never has the hash of a component, so this is a module's entry.
        Some(unsafe { MachineCode::new(code) })
    }

    /// Returns whether the entry was stored.
    pub fn write_plugin(&self, hash: Hash, outline: &Outline, code: &MachineCode) -> bool {
        let hashes: String = outline.shared.iter().map(|shared| format!("{}\n", shared.hash)).collect();
        serde_json::to_vec(&outline.manifest)
            .is_ok_and(|manifest| self.write(hash, &[&manifest, hashes.as_bytes(), code.bytes()]))
    }

    /// Returns whether the entry was stored.
    pub fn write_shared(&self, hash: Hash, code: &MachineCode) -> bool {
        self.write(hash, &[code.bytes()])
    }

    fn write(&self, hash: Hash, blocks: &[&[u8]]) -> bool {
        self.cache.write(hash, blocks, &|hash| self.plugins.contains(hash) || self.shared.contains(hash))
    }
}
