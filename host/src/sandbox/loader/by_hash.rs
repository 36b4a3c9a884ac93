//! Finds a value by its content hash, for as long as something else keeps the value alive.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use crate::sandbox::hash::Hash;
use crate::tool::lock;

pub(super) struct ByHash<T>(Mutex<HashMap<Hash, Weak<T>>>);

impl<T> Default for ByHash<T> {
    fn default() -> ByHash<T> {
        ByHash(Mutex::default())
    }
}

impl<T> ByHash<T> {
    pub fn get_or_insert(&self, hash: Hash, new: fn(Hash) -> T) -> Arc<T> {
        let mut values = lock(&self.0);
        if let Some(value) = values.get(&hash).and_then(Weak::upgrade) {
            return value;
        }
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
        }
        let value = Arc::new(new(hash));
        values.insert(hash, Arc::downgrade(&value));
        value
    }

    pub fn contains(&self, hash: Hash) -> bool {
        lock(&self.0).get(&hash).is_some_and(|value| value.strong_count() > 0)
    }
}
