//! Keeps the functions compiled for one large plugin, to reuse them for the next.
//! A JavaScript or Python plugin is nearly all interpreter, so an edit changes almost none of its code.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use wasmparser::{Parser, Payload};
use wasmtime::CacheStore;

use super::blocks::{add_record, index_records};
use crate::tool::lock;

/// Smaller plugins compile in seconds anyway, and have too little in common to be worth the space.
const MIN_PLUGIN_SIZE: usize = 8 << 20;

pub(super) struct FunctionCache {
    pack: Vec<u8>,
    index: HashMap<Vec<u8>, Range<usize>>,
    added: Mutex<Vec<u8>>,
}

/// Returns the cache key for a large plugin's functions. It is the number of functions in its largest
/// module, which plugins with the same interpreter have in common.
pub(super) fn key(wasm: &[u8]) -> Option<String> {
    if wasm.len() < MIN_PLUGIN_SIZE {
        return None;
    }
    let counts = Parser::new(0).parse_all(wasm).map_while(Result::ok).filter_map(|payload| match payload {
        Payload::CodeSectionStart { count, .. } => Some(count),
        _ => None,
    });
    Some(format!("functions-{}", counts.max()?))
}

impl FunctionCache {
    pub fn from_pack(pack: Vec<u8>) -> FunctionCache {
        FunctionCache { index: index_records(&pack), pack, added: Mutex::default() }
    }

    /// Returns a pack to store in place of the old one, if that was missing or lacked many functions.
    pub fn replacement_pack(&self) -> Option<Vec<u8>> {
        let added = std::mem::take(&mut *lock(&self.added));
        (added.len() > self.pack.len() / 2).then_some(added)
    }
}

impl CacheStore for FunctionCache {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        Some(Cow::Borrowed(&self.pack[self.index.get(key)?.clone()]))
    }

    fn insert(&self, key: &[u8], value: Vec<u8>) -> bool {
        add_record(&mut lock(&self.added), key, &value)
    }
}

impl fmt::Debug for FunctionCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FunctionCache({} functions)", self.index.len())
    }
}
