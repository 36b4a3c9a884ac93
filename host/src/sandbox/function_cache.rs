//! Compiled functions, kept from one large plugin for the next. A JavaScript or Python plugin is
//! nearly all interpreter, so an edit changes almost none of its code.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use wasmparser::{Parser, Payload};
use wasmtime::CacheStore;

use super::blocks::{add_record, index_records};
use crate::tool::lock;

/// Smaller plugins compile in seconds anyway, and share too little to repay the disk.
const MIN_PLUGIN_SIZE: usize = 8 << 20;

pub(super) struct FunctionCache {
    pack: Vec<u8>,
    index: HashMap<Vec<u8>, Range<usize>>,
    added: Mutex<Vec<u8>>,
}

/// A name that plugins on the same interpreter share: the number of functions in the largest module.
pub(super) fn family(wasm: &[u8]) -> Option<String> {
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

    /// The pack to keep, if this compile found the old one missing or mostly useless.
    pub fn new_pack(&self) -> Option<Vec<u8>> {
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
