//! The `state` import. A call's writes are buffered here, and reach the store together if the call
//! succeeds.

mod store;

use std::collections::{BTreeMap, BTreeSet};

use wasmtime::component::Linker;

pub(crate) use store::SharedStore;
pub use store::{StateStore, StateTransaction, StateWrite};

use super::bindings::toolcrib::plugin::state::{self as wit, Scope};
use super::contract::{Access, Capability, HasAccess, Provides};
use crate::tool::{BoxFuture, Error, ErrorKind, Problem, text};

/// The maximum length of a key, in bytes.
const MAX_KEY_BYTES: usize = 1024;
/// Each key counts this many extra bytes against the quota, for the store's own overhead.
const KEY_OVERHEAD: usize = 64;
/// The maximum number of keys that one call may write. Each is buffered in host memory.
const MAX_WRITES: usize = 100_000;

#[derive(Default)]
pub struct State {
    /// Begun on the call's first use of state.
    transaction: Option<Box<dyn StateTransaction>>,
    /// A value of `None` deletes the key.
    writes: BTreeMap<ScopedKey, Option<Vec<u8>>>,
    /// What the plugin's state will measure once the writes are saved.
    size_after_writes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub store: Option<SharedStore>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ScopedKey {
    in_session: bool,
    key: String,
}

impl ScopedKey {
    fn new(scope: Scope, key: impl Into<String>) -> ScopedKey {
        ScopedKey { in_session: scope == Scope::Session, key: key.into() }
    }
}

impl Capability for State {
    type Settings = Settings;

    const INTERFACES: &[&str] = &["toolcrib:plugin/state"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        wit::add_to_linker::<T, HasAccess<Self>>(linker, T::access)
    }
}

impl State {
    /// Returns a future that saves the call's writes, if it made any.
    pub fn take_commit(&mut self, session: Option<&str>) -> Option<BoxFuture<'static, Result<(), Error>>> {
        let transaction = self.transaction.take().filter(|_| !self.writes.is_empty())?;
        let to_write = |(ScopedKey { in_session, key }, value)| {
            StateWrite::new(session.filter(|_| in_session), key, value)
        };
        let writes = std::mem::take(&mut self.writes).into_iter().map(to_write).collect();
        Some(Box::pin(async move {
            transaction.commit(writes).await.map_err(|problem| {
                let cause = unavailable(problem);
                Error::new(ErrorKind::Unavailable, format_args!("its writes were not saved: {cause}"))
            })
        }))
    }
}

/// Logs a store's problem, which may name paths on the host, and returns what the guest may see.
fn unavailable(problem: Problem) -> String {
    tracing::error!("{problem:#}");
    "the state store cannot be used now".to_owned()
}

impl Access<'_, State> {
    /// Checks `key`, and begins the transaction if this is its first use. Also returns the session
    /// that `scope` stands for.
    async fn open(
        &mut self,
        scope: Scope,
        key: &str,
    ) -> Result<(&mut dyn StateTransaction, Option<&str>), String> {
        if key.len() > MAX_KEY_BYTES {
            return Err(format!("a state key is limited to {MAX_KEY_BYTES} bytes"));
        }
        let session = match scope {
            Scope::Session => {
                Some(self.context.session().ok_or("this call has no session, so it has no session state")?)
            }
            Scope::Plugin => None,
        };
        let transaction = match self.state.transaction.take() {
            Some(begun) => begun,
            None => {
                let SharedStore(store) = self.settings.store.as_ref().ok_or("this host keeps no state")?;
                store.begin(&self.plugin.id).await.map_err(unavailable)?
            }
        };
        Ok((&mut **self.state.transaction.insert(transaction), session))
    }

    async fn read(&mut self, scope: Scope, key: &str) -> Result<Option<Vec<u8>>, String> {
        if let Some(written) = self.state.writes.get(&ScopedKey::new(scope, key)) {
            return Ok(written.clone());
        }
        let (transaction, session) = self.open(scope, key).await?;
        transaction.get(session, key).await.map_err(unavailable)
    }

    async fn write(&mut self, scope: Scope, key: String, value: Option<Vec<u8>>) -> Result<(), String> {
        let size_of = |value: &Option<Vec<u8>>| {
            value.as_ref().map_or(0, |value| (key.len() + value.len() + KEY_OVERHEAD) as u64)
        };
        let freed = size_of(&self.read(scope, &key).await?);
        let before = match self.state.size_after_writes {
            Some(size) => size,
            None => self.open(scope, &key).await?.0.size().await.map_err(unavailable)?,
        };
        let after = before.saturating_sub(freed) + size_of(&value);
        let quota = self.plugin.limits.state;
        // Shrinking is always allowed. Otherwise a plugin could never get under a lowered quota.
        if after > quota as u64 && after > before {
            return Err(format!("the plugin's state would exceed its limit of {}", text::size(quota)));
        }
        let key = ScopedKey::new(scope, key);
        if self.state.writes.len() >= MAX_WRITES && !self.state.writes.contains_key(&key) {
            return Err(format!("one call may write at most {MAX_WRITES} keys"));
        }
        self.state.size_after_writes = Some(after);
        self.state.writes.insert(key, value);
        Ok(())
    }

    /// Lists the stored keys as they will be once this call's writes are saved.
    async fn list(&mut self, scope: Scope, prefix: String) -> Result<Vec<String>, String> {
        let (transaction, session) = self.open(scope, &prefix).await?;
        let mut keys = BTreeSet::from_iter(transaction.keys(session, &prefix).await.map_err(unavailable)?);
        let first = ScopedKey::new(scope, prefix);
        for (ScopedKey { in_session, key }, value) in self.state.writes.range(&first..) {
            if *in_session != first.in_session || !key.starts_with(&first.key) {
                break;
            }
            match value {
                Some(_) => keys.insert(key.clone()),
                None => keys.remove(key),
            };
        }
        Ok(keys.into_iter().collect())
    }
}

impl wit::Host for Access<'_, State> {
    async fn get(&mut self, scope: Scope, key: String) -> wasmtime::Result<Result<Option<Vec<u8>>, String>> {
        Ok(self.read(scope, &key).await)
    }

    async fn set(
        &mut self,
        scope: Scope,
        key: String,
        value: Vec<u8>,
    ) -> wasmtime::Result<Result<(), String>> {
        Ok(self.write(scope, key, Some(value)).await)
    }

    async fn delete(&mut self, scope: Scope, key: String) -> wasmtime::Result<Result<(), String>> {
        Ok(self.write(scope, key, None).await)
    }

    async fn keys(&mut self, scope: Scope, prefix: String) -> wasmtime::Result<Result<Vec<String>, String>> {
        Ok(self.list(scope, prefix).await)
    }
}
