//! Results kept for a while, for tools that declare it safe.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::arguments::Checks;
use super::{AnyTool, Registry};
use crate::tool::{Context, Output, lock};

/// What an entry costs beside its content, so that empty results count too.
const OVERHEAD: usize = 512;

type Key = [u8; 32];

pub(super) struct ResultCache {
    max_bytes: usize,
    lifetime: Duration,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    outputs: HashMap<Key, Output>,
    /// Each entry's key, birth and size, the oldest first.
    ages: VecDeque<(Key, Instant, usize)>,
    bytes: usize,
}

impl Registry {
    /// Keeps up to about `max_bytes` of results, each for `lifetime`, of tools that are both
    /// `read_only` and `idempotent` and not `no_cache`.
    ///
    /// A result answers only calls in the same session, to the same version of the tool, with the
    /// same hidden arguments. A call with no session is never cached.
    pub fn cache_results(&self, max_bytes: usize, lifetime: Duration) {
        let cache = Arc::new(ResultCache { max_bytes, lifetime, entries: Mutex::default() });
        self.edit_hooks(|hooks| hooks.cache = Some(cache.clone()));
    }
}

impl ResultCache {
    pub fn key(&self, tool: &AnyTool, checks: &Checks, arguments: &Value, context: &Context) -> Option<Key> {
        let traits = &tool.definition().traits;
        let session =
            context.session().filter(|_| traits.read_only && traits.idempotent && !traits.no_cache)?;
        let counts = |name: &String| {
            checks.is_hidden(name) || traits.cache_key_args.as_ref().is_none_or(|keys| keys.contains(name))
        };
        let counted = arguments.as_object()?.iter().filter(|(name, _)| counts(name));
        let mut key = json!([
            tool.version(),
            session,
            counted.map(|(name, value)| (name.clone(), value.clone())).collect::<Value>()
        ]);
        key.sort_all_objects();
        Some(Sha256::digest(key.to_string()).into())
    }

    pub fn get(&self, key: &Key) -> Option<Output> {
        let mut entries = lock(&self.entries);
        self.trim(&mut entries);
        entries.outputs.get(key).cloned()
    }

    pub fn put(&self, key: Key, output: &Output) {
        let size = OVERHEAD
            + output.to_json().to_string().len()
            + output.client_event.as_ref().map_or(0, |event| event.to_string().len());
        let mut entries = lock(&self.entries);
        if size <= self.max_bytes && !entries.outputs.contains_key(&key) {
            entries.outputs.insert(key, Output { cached: true, usage: None, ..output.clone() });
            entries.ages.push_back((key, Instant::now(), size));
            entries.bytes += size;
            self.trim(&mut entries);
        }
    }

    fn trim(&self, entries: &mut Entries) {
        while let Some(&(key, born, size)) = entries.ages.front()
            && (entries.bytes > self.max_bytes || born.elapsed() >= self.lifetime)
        {
            entries.ages.pop_front();
            entries.outputs.remove(&key);
            entries.bytes -= size;
        }
    }
}
