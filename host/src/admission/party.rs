//! Who is asking for a share of the host.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher, RandomState};
use std::sync::LazyLock;

/// A name's hash. Its seed is random, so a client cannot choose a name that counts as another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    pub fn of(name: impl Hash) -> Key {
        static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Key(SEED.hash_one(name))
    }
}

/// One session's use of one provider, which is a plugin, a mounted server or a part of the host. Where calls
/// have users, a user counts as one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Party {
    pub session: Key,
    pub provider: Key,
}

impl Party {
    pub fn new(session: impl Hash, provider: &str) -> Party {
        Party { session: Key::of(session), provider: Key::of(provider) }
    }
}

/// A map whose keys are hashes already.
pub(super) type ByKey<K, V> = HashMap<K, V, BuildHasherDefault<Prehashed>>;

#[derive(Default)]
pub(super) struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64((*byte).into()));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = self.0.rotate_left(8) ^ key;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
