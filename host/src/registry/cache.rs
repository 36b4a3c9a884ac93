//! A cache of results, for tools whose traits declare that caching is safe.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::AnyTool;
use super::arguments::Checks;
use crate::tool::{Context, Output, User, lock};

/// The bytes that an entry counts for beyond its content, so that empty results count too.
const OVERHEAD: usize = 512;

pub(super) type Key = [u8; 32];

pub(super) struct ResultCache {
    max_bytes: usize,
    lifetime: Duration,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    outputs: HashMap<Key, Output>,
    /// The oldest first, which is the order of eviction.
    queue: VecDeque<Stored>,
    bytes: usize,
}

struct Stored {
    key: Key,
    time: Instant,
    size: usize,
}

impl ResultCache {
    pub fn new(max_bytes: usize, lifetime: Duration) -> ResultCache {
        ResultCache { max_bytes, lifetime, entries: Mutex::default() }
    }

    pub fn applies_to(tool: &AnyTool, context: &Context) -> bool {
        let traits = &tool.definition().traits;
        // What a tool gets from other tools depends on the caller's view, and may need approval each time.
        let is_plain = !traits.no_cache && tool.executor().calls().is_empty();
        context.session().is_some() && traits.read_only && traits.idempotent && is_plain
    }

    pub fn key(tool: &AnyTool, checks: &Checks, arguments: &Value, context: &Context) -> Key {
        let traits = &tool.definition().traits;
        let is_in_key = |name: &String| {
            checks.is_hidden(name) || traits.cache_key_args.as_ref().is_none_or(|keys| keys.contains(name))
        };
        let key_arguments = arguments.as_object().into_iter().flatten().filter(|(name, _)| is_in_key(name));
        let mut key = json!([
            tool.version(),
            context.user().map(User::id),
            context.session(),
            key_arguments.map(|(name, value)| (name.clone(), value.clone())).collect::<Value>()
        ]);
        key.sort_all_objects();
        Sha256::digest(key.to_string()).into()
    }

    pub fn get(&self, key: &Key) -> Option<Output> {
        let mut entries = lock(&self.entries);
        self.evict(&mut entries);
        entries.outputs.get(key).cloned()
    }

    pub fn put(&self, key: Key, output: &Output) {
        let size = OVERHEAD
            + output.to_json().to_string().len()
            + output.as_sent.size()
            + output.client_event.as_ref().map_or(0, |event| event.to_string().len());
        let mut entries = lock(&self.entries);
        if size <= self.max_bytes && !entries.outputs.contains_key(&key) {
            entries.outputs.insert(key, Output { cached: true, usage: None, ..output.clone() });
            entries.queue.push_back(Stored { key, time: Instant::now(), size });
            entries.bytes += size;
            self.evict(&mut entries);
        }
    }

    /// Removes the entries that have expired, and the oldest ones while the cache is too large.
    fn evict(&self, entries: &mut Entries) {
        while let Some(&Stored { key, time, size }) = entries.queue.front()
            && (entries.bytes > self.max_bytes || time.elapsed() >= self.lifetime)
        {
            entries.queue.pop_front();
            entries.outputs.remove(&key);
            entries.bytes -= size;
        }
    }
}
