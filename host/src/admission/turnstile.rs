//! Makes sessions take turns at a lock that serves whoever comes first.

use std::sync::Mutex;

use super::party::Key;
use crate::tool::{KeyedLocks, keyed_lock, lock};

#[derive(Default)]
pub(crate) struct Turnstile(Mutex<KeyedLocks<Key>>);

impl Turnstile {
    /// Lets one call with this key wait for the lock at a time. The others wait here.
    pub async fn pass<T>(&self, key: Key, acquire: impl Future<Output = T>) -> T {
        let own_line = keyed_lock(&mut lock(&self.0), key);
        let _first_in_line = own_line.lock().await;
        acquire.await
    }
}
