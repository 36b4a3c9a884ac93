//! Plugins' code in memory. A plugin's manifest stays as long as anything uses the plugin. Its machine
//! code is loaded on its first call, and unloaded when too many others are loaded.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use arc_swap::ArcSwapOption;

use super::image::MachineCode;
use super::shared::{SharedCode, SharedModule};
use crate::admission::spare_descriptors;
use crate::sandbox::hash::Hash;
use crate::sandbox::shape::{Linked, Manifest};
use crate::tool::lock;

/// The usual maximum number of plugins loaded at once. Each uses a file descriptor, and macOS allows 256.
const USUALLY_LOADED: usize = 128;
/// Plugins that are called again after they were unloaded may bring the total to this, if there are descriptors for them.
const MAX_LOADED: usize = 1024;
/// The maximum total size of loaded machine code. Shared code counts once.
const MAX_LOADED_BYTES: usize = 1 << 30;

/// The code for one sequence of bytes, shared by every plugin that was loaded from them.
pub(in crate::sandbox) struct Code {
    pub(super) hash: Hash,
    pub(super) outline: OnceLock<Outline>,
    uncached: tokio::sync::Mutex<Option<Arc<MachineCode>>>,
    linked: ArcSwapOption<Linked>,
    /// The shared modules in `linked`. Holding them lets other plugins find them.
    modules: Mutex<Vec<Arc<SharedModule>>>,
    /// The table's clock when this code was last called.
    last_used: AtomicU64,
    has_been_used: AtomicBool,
    has_been_loaded: AtomicBool,
}

/// What is known of a plugin without its machine code.
pub(super) struct Outline {
    pub manifest: Manifest,
    /// The modules that its machine code imports, in order.
    pub shared: Vec<Arc<SharedCode>>,
}

/// A plugin's machine code, linked with its shared modules.
pub(super) struct Loaded {
    pub linked: Arc<Linked>,
    pub modules: Vec<Arc<SharedModule>>,
}

impl Code {
    pub(super) fn new(hash: Hash) -> Code {
        let (outline, uncached, linked, modules, last_used, has_been_used, has_been_loaded) =
            Default::default();
        Code { hash, outline, uncached, linked, modules, last_used, has_been_used, has_been_loaded }
    }

    /// Returns true only the first time.
    pub(super) fn take_first_use(&self) -> bool {
        !self.has_been_used.swap(true, Ordering::Relaxed)
    }

    /// It is `None` only until the code has been compiled or found in the cache.
    pub fn manifest(&self) -> Option<&Manifest> {
        Some(&self.outline.get()?.manifest)
    }

    /// Takes the lock that is held while compiling or loading, so that each happens only once. The
    /// guard contains the machine code, if the cache could not store it.
    pub(super) async fn lock_for_loading(&self) -> tokio::sync::MutexGuard<'_, Option<Arc<MachineCode>>> {
        self.uncached.lock().await
    }
}

/// Keeps the most recently used code loaded.
#[derive(Default)]
pub(super) struct LoadedCode {
    entries: Mutex<Vec<Entry>>,
    /// Advances with each load. Calls only read it, so that cores do not contend for its cache line.
    clock: AtomicU64,
}

struct Entry {
    code: Weak<Code>,
    size: usize,
    shared_sizes: Vec<(Hash, usize)>,
    /// Whether it has been unloaded before, and so is known to be needed again and again.
    has_returned: bool,
}

impl LoadedCode {
    /// Returns the machine code if it is loaded, and records that it was used.
    pub fn get(&self, code: &Code) -> Option<Arc<Linked>> {
        let now = self.clock.load(Ordering::Relaxed);
        if code.last_used.load(Ordering::Relaxed) != now {
            code.last_used.store(now, Ordering::Relaxed);
        }
        code.linked.load_full()
    }

    /// Keeps `code` loaded, and unloads the least recently used code to stay within the limits.
    pub fn insert(&self, code: &Arc<Code>, Loaded { linked, modules }: Loaded) {
        let size = |image: Range<*const u8>| image.end.addr() - image.start.addr();
        let new = Entry {
            code: Arc::downgrade(code),
            size: size(linked.instance.component().image_range()),
            shared_sizes: modules.iter().map(|it| (it.hash, size(it.module.image_range()))).collect(),
            has_returned: code.has_been_loaded.swap(true, Ordering::Relaxed),
        };
        code.last_used.store(self.clock.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        code.linked.store(Some(linked));
        *lock(&code.modules) = modules;

        let mut entries = lock(&self.entries);
        entries.retain(|other| other.code.strong_count() > 0);
        let max_loaded = USUALLY_LOADED + spare_descriptors().min(MAX_LOADED - USUALLY_LOADED);
        loop {
            let is_full =
                entries.len() >= max_loaded || total_size(entries.iter().chain([&new])) > MAX_LOADED_BYTES;
            let newcomers = entries.iter().chain([&new]).filter(|entry| !entry.has_returned).count();
            let can_go =
                |index: &usize| is_full || (newcomers > USUALLY_LOADED && !entries[*index].has_returned);
            let last_used = |index: &usize| {
                entries[*index].code.upgrade().map(|code| code.last_used.load(Ordering::Relaxed))
            };
            let Some(oldest) = (0..entries.len()).filter(can_go).min_by_key(last_used) else { break };
            if let Some(evicted) = entries.swap_remove(oldest).code.upgrade() {
                lock(&evicted.modules).clear();
                evicted.linked.store(None);
            }
        }
        entries.push(new);
    }
}

fn total_size<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> usize {
    let shared: HashMap<_, _> =
        entries.clone().flat_map(|entry| entry.shared_sizes.iter().copied()).collect();
    entries.map(|entry| entry.size).sum::<usize>() + shared.values().sum::<usize>()
}
