//! One plugin's code, shared by all who load the same bytes. Its manifest is always at hand. Its
//! machine code is loaded on the first call, and let go when too many others are.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::{fmt, io};

use arc_swap::ArcSwapOption;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

use super::instance::Guest;
use super::shape::{self, Manifest};
use super::{Limits, Sandbox, Shared};
use crate::tool::{Problem, ProblemKind, lock};

/// Most plugins loaded at once. Each holds a file descriptor, of which macOS allows 256.
const MAX_LOADED: usize = 128;
/// Most bytes of machine code loaded at once. A JavaScript plugin has some 40 MB.
const MAX_LOADED_BYTES: usize = 1 << 30;

/// A SHA-256 digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Hash([u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Hash {
        Hash(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for Hash {
    type Err = ();

    fn from_str(hex: &str) -> Result<Hash, ()> {
        let digits: Vec<u32> = hex.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>().ok_or(())?;
        let digits: [u32; 64] = digits.try_into().map_err(drop)?;
        Ok(Hash(std::array::from_fn(|at| (digits[2 * at] * 16 + digits[2 * at + 1]) as u8)))
    }
}

/// A plugin's bytes, which are fetched again when needed so that idle plugins hold none.
#[derive(Clone)]
pub(crate) struct Source {
    pub hash: Hash,
    pub size: u64,
    fetch: Arc<dyn Fn() -> io::Result<Vec<u8>> + Send + Sync>,
}

impl Source {
    pub fn new(bytes: &[u8], fetch: impl Fn() -> io::Result<Vec<u8>> + Send + Sync + 'static) -> Source {
        Source { hash: Hash::of(bytes), size: bytes.len() as u64, fetch: Arc::new(fetch) }
    }

    /// The same bytes that were hashed, or a problem of the kind `System`.
    pub(super) fn read(&self) -> Result<Vec<u8>, Problem> {
        let bytes = (self.fetch)().ok().filter(|bytes| Hash::of(bytes) == self.hash);
        bytes.ok_or_else(|| Problem::new(ProblemKind::System, "changed while it was being loaded"))
    }
}

pub(super) struct Code {
    hash: Hash,
    manifest: OnceLock<Manifest>,
    loaded: ArcSwapOption<Loaded>,
    /// Held while compiling or loading, so that it happens once. It holds the machine code where
    /// the cache would not.
    preparing: tokio::sync::Mutex<Option<Arc<[u8]>>>,
    last_used: AtomicU64,
}

/// Code that is linked and ready to instantiate.
pub(super) struct Loaded {
    pub instance: InstancePre<Guest>,
    /// The function to call, for each of the manifest's entry points.
    pub functions: Vec<ComponentExportIndex>,
}

#[derive(Default)]
pub(super) struct Codes {
    known: Mutex<HashMap<Hash, Weak<Code>>>,
    loaded: Mutex<Vec<(Weak<Code>, usize)>>,
    /// Ticks with each load. Calls only read it, so they share no cache line for writing.
    clock: AtomicU64,
}

impl Codes {
    fn get(&self, hash: Hash) -> Arc<Code> {
        let mut known = lock(&self.known);
        known.get(&hash).and_then(Weak::upgrade).unwrap_or_else(|| {
            if known.len() == known.capacity() {
                known.retain(|_, code| code.strong_count() > 0);
            }
            let (manifest, loaded, preparing, last_used) = Default::default();
            let code = Arc::new(Code { hash, manifest, loaded, preparing, last_used });
            known.insert(hash, Arc::downgrade(&code));
            code
        })
    }

    /// Whether a cache entry belongs to a plugin that this sandbox serves.
    pub fn is_in_use(&self, entry: &str) -> bool {
        let hash = entry.split('-').next().and_then(|hash| hash.parse::<Hash>().ok());
        hash.is_some_and(|hash| lock(&self.known).get(&hash).is_some_and(|code| code.strong_count() > 0))
    }

    fn admit(&self, code: &Arc<Code>, loaded: Arc<Loaded>) {
        let image = loaded.instance.component().image_range();
        code.last_used.store(self.clock.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        code.loaded.store(Some(loaded));
        let mut all = lock(&self.loaded);
        all.retain(|(code, _)| code.strong_count() > 0);
        let size = image.end.addr() - image.start.addr();
        while all.len() >= MAX_LOADED
            || all.iter().map(|(_, size)| size).sum::<usize>() + size > MAX_LOADED_BYTES
        {
            let last_used =
                |at: &usize| all[*at].0.upgrade().map(|code| code.last_used.load(Ordering::Relaxed));
            let Some(idlest) = (0..all.len()).min_by_key(last_used) else { break };
            all.swap_remove(idlest).0.upgrade().inspect(|code| code.loaded.store(None));
        }
        all.push((Arc::downgrade(code), size));
    }
}

impl Code {
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.get()
    }
}

impl Sandbox {
    /// The code for these bytes, if its manifest is in memory or in the cache. It reads a file.
    pub(super) fn known_code(&self, hash: Hash) -> Option<Arc<Code>> {
        let code = self.0.codes.get(hash);
        if code.manifest().is_none() {
            let [json] = self.0.cache.read(&self.0.cache.plugin_entry(&hash))?;
            let _ = code.manifest.set(serde_json::from_slice(&json).ok()?);
        }
        Some(code)
    }

    /// The code for these bytes, compiled unless someone else has just done it.
    pub(super) async fn compiled_code(
        &self,
        id: &str,
        source: &Source,
        limits: Limits,
    ) -> Result<Arc<Code>, Problem> {
        let code = self.0.codes.get(source.hash);
        let mut uncached = code.preparing.lock().await;
        if code.manifest().is_none() {
            let compiled = self.compile(id, source, limits).await?;
            *uncached = compiled.uncached;
            let _ = code.manifest.set(compiled.manifest);
        }
        drop(uncached);
        Ok(code)
    }

    /// The code's machine code, if it is loaded.
    pub(super) fn if_loaded(&self, code: &Code) -> Option<Arc<Loaded>> {
        let now = self.0.codes.clock.load(Ordering::Relaxed);
        if code.last_used.load(Ordering::Relaxed) != now {
            code.last_used.store(now, Ordering::Relaxed);
        }
        code.loaded.load_full()
    }

    /// Loads the machine code from the cache, or compiles it again if the entry is gone or damaged.
    pub(super) async fn load_code(
        &self,
        id: &str,
        code: &Arc<Code>,
        source: &Source,
        limits: Limits,
    ) -> Result<Arc<Loaded>, Problem> {
        let mut uncached = code.preparing.lock().await;
        if let Some(loaded) = code.loaded.load_full() {
            return Ok(loaded);
        }
        let (sandbox, shared, in_memory) = (self.clone(), code.clone(), uncached.clone());
        let stored = tokio::task::spawn_blocking(move || {
            let Shared { cache, engine, .. } = &*sandbox.0;
            let component = match in_memory {
                Some(machine_code) => deserialize(engine, &machine_code),
                None => deserialize(engine, &cache.read::<2>(&cache.plugin_entry(&shared.hash))?[1]),
            };
            shape::link(&sandbox, &component.ok()?, &shared.manifest()?.shape).ok()
        });
        let loaded = match stored.await.ok().flatten() {
            Some(loaded) => Arc::new(loaded),
            None => {
                let compiled = self.compile(id, source, limits).await?;
                *uncached = compiled.uncached;
                compiled.loaded
            }
        };
        self.0.codes.admit(code, loaded.clone());
        Ok(loaded)
    }
}

/// The code is copied, where mapping the file would be a little faster. A mapped file that is
/// damaged later would change under a running guest.
pub(super) fn deserialize(engine: &Engine, machine_code: &[u8]) -> wasmtime::Result<Component> {
    // SAFETY: `machine_code` is this sandbox's own output, either just made or read from a cache
    // entry that only this user can write and whose checksum held.
    unsafe { Component::deserialize(engine, machine_code) }
}
