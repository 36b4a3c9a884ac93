//! Plugins' code in memory, by content hash. A plugin's manifest stays as long as anything uses the
//! plugin. Its machine code is loaded on its first call, and unloaded when too many others are loaded.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use arc_swap::ArcSwapOption;

use crate::sandbox::hash::Hash;
use crate::sandbox::shape::{Linked, Manifest};
use crate::tool::lock;

/// The maximum number of plugins loaded at once. Each uses a file descriptor, and macOS allows 256.
const MAX_LOADED: usize = 128;
/// The maximum total size of loaded machine code. A JavaScript plugin has about 40 MB.
const MAX_LOADED_BYTES: usize = 1 << 30;

/// The code for one sequence of bytes, shared by every plugin that was loaded from them.
pub(in crate::sandbox) struct Code {
    pub(super) hash: Hash,
    pub(super) manifest: OnceLock<Manifest>,
    uncached: tokio::sync::Mutex<Option<Arc<[u8]>>>,
    linked: ArcSwapOption<Linked>,
    /// The table's clock when this code was last called.
    last_used: AtomicU64,
}

impl Code {
    /// It is `None` only until the code has been compiled or found in the cache.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.get()
    }

    /// Takes the lock that is held while compiling or loading, so that each happens only once. The
    /// guard contains the machine code, if the cache could not store it.
    pub(super) async fn lock_for_loading(&self) -> tokio::sync::MutexGuard<'_, Option<Arc<[u8]>>> {
        self.uncached.lock().await
    }
}

#[derive(Default)]
pub(super) struct CodeTable {
    by_hash: Mutex<HashMap<Hash, Weak<Code>>>,
    loaded: Mutex<Vec<Loaded>>,
    /// Advances with each load. Calls only read it, so that cores do not contend for its cache line.
    clock: AtomicU64,
}

struct Loaded {
    code: Weak<Code>,
    size: usize,
}

impl CodeTable {
    /// Returns the code for `hash`, which starts out empty if nothing else uses it.
    pub fn get_or_insert(&self, hash: Hash) -> Arc<Code> {
        let mut by_hash = lock(&self.by_hash);
        if let Some(code) = by_hash.get(&hash).and_then(Weak::upgrade) {
            return code;
        }
        if by_hash.len() == by_hash.capacity() {
            by_hash.retain(|_, code| code.strong_count() > 0);
        }
        let code = Arc::new(Code {
            hash,
            manifest: OnceLock::new(),
            uncached: Default::default(),
            linked: ArcSwapOption::empty(),
            last_used: AtomicU64::new(0),
        });
        by_hash.insert(hash, Arc::downgrade(&code));
        code
    }

    pub fn is_in_use(&self, hash: Hash) -> bool {
        lock(&self.by_hash).get(&hash).is_some_and(|code| code.strong_count() > 0)
    }

    /// Returns the machine code if it is loaded, and records that it was used.
    pub fn linked(&self, code: &Code) -> Option<Arc<Linked>> {
        let now = self.clock.load(Ordering::Relaxed);
        if code.last_used.load(Ordering::Relaxed) != now {
            code.last_used.store(now, Ordering::Relaxed);
        }
        code.linked.load_full()
    }

    /// Keeps `linked` loaded, and unloads the least recently used code to stay within the limits.
    pub fn set_linked(&self, code: &Arc<Code>, linked: Arc<Linked>) {
        let image = linked.instance.component().image_range();
        let size = image.end.addr() - image.start.addr();
        code.last_used.store(self.clock.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        code.linked.store(Some(linked));

        let mut loaded = lock(&self.loaded);
        loaded.retain(|other| other.code.strong_count() > 0);
        while loaded.len() >= MAX_LOADED
            || loaded.iter().map(|other| other.size).sum::<usize>() + size > MAX_LOADED_BYTES
        {
            let last_used = |index: &usize| {
                loaded[*index].code.upgrade().map(|code| code.last_used.load(Ordering::Relaxed))
            };
            let Some(oldest) = (0..loaded.len()).min_by_key(last_used) else { break };
            if let Some(evicted) = loaded.swap_remove(oldest).code.upgrade() {
                evicted.linked.store(None);
            }
        }
        loaded.push(Loaded { code: Arc::downgrade(code), size });
    }
}
