//! The `state` import. A call's writes wait here, and reach the store together if it succeeds.

use std::collections::{BTreeMap, BTreeSet};

use super::bindings::toolcrib::plugin::state::{self as wit, Scope};
use crate::sandbox::instance::Guest;
use crate::tool::{BoxFuture, Error, ErrorKind, Problem, text};

/// Longest key, in bytes.
const MAX_KEY: usize = 1024;
/// What a key counts against the quota beside its bytes, since a store keeps far more than those.
const KEY_COST: usize = 64;
/// Most keys that one call may write. Each waits in host memory, where it costs more than its bytes.
const MAX_WRITES: usize = 100_000;

/// Where plugins' state is kept. The `storage` feature has one in SQLite.
///
/// Throughout, a `session` of `None` means the plugin's own scope.
pub trait StateStore: Send + Sync + 'static {
    /// Waits until no other call holds `plugin`'s state, in any process that shares the store, and
    /// takes it. This is what lets a call read, change and write without being run twice. It is
    /// asked on a call's first use of state, and dropped at the call's deadline.
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>>;

    /// Deletes what every plugin has stored in one session.
    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>>;
}

/// One call's hold on one plugin's state. Dropping it lets the next call in.
pub trait StateTransaction: Send {
    /// A stored value.
    fn get<'a>(
        &'a mut self,
        session: Option<&'a str>,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<Vec<u8>>, Problem>>;

    /// The stored keys that start with `prefix`, in any order.
    fn keys<'a>(
        &'a mut self,
        session: Option<&'a str>,
        prefix: &'a str,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>>;

    /// The bytes of all the plugin's keys and values, in every scope, and 64 more for each key.
    fn size(&mut self) -> BoxFuture<'_, Result<u64, Problem>>;

    /// Makes all of `writes` last, or none.
    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>>;
}

/// One key's new value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateWrite {
    /// The session, or `None` for the plugin's own scope.
    pub session: Option<String>,
    /// The key.
    pub key: String,
    /// The value, or `None` to delete the key.
    pub value: Option<Vec<u8>>,
}

impl StateWrite {
    /// A write, to fill a store or to test one.
    pub fn new(session: Option<&str>, key: impl Into<String>, value: Option<Vec<u8>>) -> StateWrite {
        StateWrite { session: session.map(str::to_owned), key: key.into(), value }
    }
}

#[derive(Default)]
pub(in crate::sandbox) struct Pending {
    transaction: Option<Box<dyn StateTransaction>>,
    /// By whether the scope is the session's, and the key.
    writes: BTreeMap<(bool, String), Option<Vec<u8>>>,
    /// The plugin's size once the writes land.
    size: Option<u64>,
}

/// What a guest may read about a store's problem. The rest names host paths, and goes to the log.
fn unavailable(problem: Problem) -> String {
    tracing::error!("{problem:#}");
    "the state store cannot be used now".to_owned()
}

impl Guest {
    /// What makes the call's writes last, if it made any.
    pub(in crate::sandbox) fn take_commit(&mut self) -> Option<BoxFuture<'static, Result<(), Error>>> {
        let transaction = self.state.transaction.take().filter(|_| !self.state.writes.is_empty())?;
        let session = self.context.session();
        let write = |((in_session, key), value): ((bool, _), _)| StateWrite {
            session: session.filter(|_| in_session).map(str::to_owned),
            key,
            value,
        };
        let writes = std::mem::take(&mut self.state.writes).into_iter().map(write).collect();
        Some(Box::pin(async move {
            let failed = |problem| {
                Error::new(
                    ErrorKind::Unavailable,
                    format_args!("its writes were not saved: {}", unavailable(problem)),
                )
            };
            transaction.commit(writes).await.map_err(failed)
        }))
    }

    /// The transaction, begun if this is its first use, and the session that `scope` means.
    async fn open(
        &mut self,
        scope: Scope,
        key: &str,
    ) -> Result<(&mut dyn StateTransaction, Option<&str>), String> {
        if key.len() > MAX_KEY {
            return Err(format!("a state key is limited to {MAX_KEY} bytes"));
        }
        let session = match scope {
            Scope::Session => {
                Some(self.context.session().ok_or("this call has no session, so it has no session state")?)
            }
            Scope::Plugin => None,
        };
        let transaction = match self.state.transaction.take() {
            Some(begun) => begun,
            None => self
                .policy
                .state
                .as_ref()
                .ok_or("this host keeps no state")?
                .begin(&self.policy.id)
                .await
                .map_err(unavailable)?,
        };
        Ok((&mut **self.state.transaction.insert(transaction), session))
    }

    async fn read(&mut self, scope: Scope, key: &str) -> Result<Option<Vec<u8>>, String> {
        if let Some(written) = self.state.writes.get(&(scope == Scope::Session, key.to_owned())) {
            return Ok(written.clone());
        }
        let (transaction, session) = self.open(scope, key).await?;
        transaction.get(session, key).await.map_err(unavailable)
    }

    async fn write(&mut self, scope: Scope, key: String, value: Option<Vec<u8>>) -> Result<(), String> {
        let size_of = |value: &Option<Vec<u8>>| {
            value.as_ref().map_or(0, |value| (key.len() + value.len() + KEY_COST) as u64)
        };
        let (freed, needed) = (size_of(&self.read(scope, &key).await?), size_of(&value));
        let before = match self.state.size {
            Some(size) => size,
            None => self.open(scope, &key).await?.0.size().await.map_err(unavailable)?,
        };
        let (after, quota) = (before.saturating_sub(freed) + needed, self.policy.limits.state);
        // Shrinking is always allowed, or a lowered quota could never be met.
        if after > quota as u64 && after > before {
            return Err(format!("the plugin's state would pass its limit of {}", text::size(quota)));
        }
        let slot = (scope == Scope::Session, key);
        if self.state.writes.len() >= MAX_WRITES && !self.state.writes.contains_key(&slot) {
            return Err(format!("one call may write at most {MAX_WRITES} keys"));
        }
        self.state.size = Some(after);
        self.state.writes.insert(slot, value);
        Ok(())
    }

    async fn list(&mut self, scope: Scope, prefix: String) -> Result<Vec<String>, String> {
        let (transaction, session) = self.open(scope, &prefix).await?;
        let mut keys = BTreeSet::from_iter(transaction.keys(session, &prefix).await.map_err(unavailable)?);
        let in_session = scope == Scope::Session;
        let written = self.state.writes.range((in_session, prefix.clone())..);
        for ((_, key), value) in
            written.take_while(|((scope, key), _)| *scope == in_session && key.starts_with(&prefix))
        {
            if value.is_some() {
                keys.insert(key.clone())
            } else {
                keys.remove(key)
            };
        }
        Ok(keys.into_iter().collect())
    }
}

impl wit::Host for Guest {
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
