//! Code that plugins have in common, such as an interpreter. It is compiled, cached and loaded once,
//! by its content. It contains no state: every call makes its own instance of it.

use std::sync::{Arc, Weak};

use wasmtime::Module;

use super::image::MachineCode;
use crate::sandbox::hash::Hash;

/// One core module. Every plugin that contains it holds this, which keeps its cache entry from eviction.
pub(super) struct SharedCode {
    pub hash: Hash,
    /// Locked while the module is compiled or loaded, so that each happens only once.
    pub copies: tokio::sync::Mutex<Copies>,
}

/// Where the machine code is, apart from the cache.
#[derive(Default)]
pub(super) struct Copies {
    /// It is unloaded with the last loaded plugin that uses it.
    pub loaded: Weak<SharedModule>,
    /// Set if the cache could not store the code.
    pub uncached: Option<Arc<MachineCode>>,
}

/// A shared module that is ready to link.
pub(super) struct SharedModule {
    pub hash: Hash,
    pub module: Module,
}

impl SharedCode {
    pub fn new(hash: Hash) -> SharedCode {
        SharedCode { hash, copies: Default::default() }
    }

    /// Whether the code is in memory, and nobody is compiling it.
    pub fn is_in_memory(&self) -> bool {
        self.copies
            .try_lock()
            .is_ok_and(|copies| copies.uncached.is_some() || copies.loaded.strong_count() > 0)
    }
}
