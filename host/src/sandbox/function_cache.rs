//! Compiled functions, kept from one large plugin for the next. A JavaScript or Python plugin is
//! nearly all interpreter, so an edit changes almost none of its code.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use wasmparser::{Parser, Payload};
use wasmtime::CacheStore;

use crate::tool::lock;

/// Smaller plugins compile in seconds anyway, and share too little to repay the disk.
const MIN_PLUGIN_SIZE: usize = 8 << 20;

/// A pack is a run of records: a key's length, a value's length (4 bytes each), the key, the value.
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
        let length_at = |at: usize| Some(u32::from_le_bytes(*pack.get(at..)?.first_chunk()?) as usize);
        let (mut index, mut at) = (HashMap::new(), 0);
        while let Some((key_length, value_length)) = length_at(at).zip(length_at(at + 4)) {
            let value = at + 8 + key_length..at + 8 + key_length + value_length;
            if value.end > pack.len() {
                break;
            }
            index.insert(pack[at + 8..value.start].to_vec(), value.clone());
            at = value.end;
        }
        FunctionCache { pack, index, added: Mutex::default() }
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
        let (Ok(key_length), Ok(value_length)) = (u32::try_from(key.len()), u32::try_from(value.len())) else { return false };
        let mut added = lock(&self.added);
        for part in [&key_length.to_le_bytes(), &value_length.to_le_bytes(), key, &value] {
            added.extend_from_slice(part);
        }
        true
    }
}

impl fmt::Debug for FunctionCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FunctionCache({} functions)", self.index.len())
    }
}
