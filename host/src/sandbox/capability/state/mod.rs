//! The `state` import. A call's writes are buffered here, and reach the store together if the call
//! succeeds.

pub(crate) mod own_use;
mod store;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use wasmtime::component::Linker;

pub(crate) use store::{SharedStore, StoreFault};
pub use store::{StateAccess, StateStore, StateTransaction, StateWrite};

use super::bindings::toolcrib::plugin::state::{self as wit, Scope};
use super::contract::{Access, Capability, HasAccess, Provides};
use crate::admission::Charge;
use crate::registry::Nest;
use crate::tool::{BoxFuture, Error, ErrorKind, Problem, text};
use store::entry_size;

/// The maximum length of a key, in bytes.
pub(crate) const MAX_KEY_BYTES: usize = 1024;
/// The maximum number of keys that one call may write. Each is buffered in host memory.
const MAX_WRITES: usize = 100_000;
/// The memory that a buffered write takes besides its key and value.
const WRITE_OVERHEAD: usize = 192;
/// The same for a key in a listing.
const LISTED_OVERHEAD: usize = 80;
/// The lock files or connections that a store may need for one call.
const LOCK_DESCRIPTORS: usize = 4;
const LOCKED: &str = "its plugin's state";

#[derive(Default)]
pub struct State {
    /// Begun on the call's first use of state.
    transaction: Option<Box<Transaction>>,
    /// A value of `None` deletes the key.
    writes: BTreeMap<ScopedKey, Option<Vec<u8>>>,
    /// What the plugin's state, and the session's, will measure once the writes are saved.
    size_after_writes: Option<u64>,
    session_size_after_writes: Option<u64>,
}

struct Transaction {
    stored: Box<dyn StateTransaction>,
    /// The name by which the store knows the call's session.
    session: Option<Arc<str>>,
    has_plugin_scope: bool,
    quota: usize,
    /// The memory of the buffered writes.
    buffer: Charge,
    /// The memory of the latest answer, which the host holds while the guest makes room for it.
    answer: Charge,
    _descriptors: Charge,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub store: Option<SharedStore>,
    /// Whether users share the plugin's own scope.
    pub is_shared: bool,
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
    pub fn take_commit(&mut self) -> Option<BoxFuture<'static, Result<(), Error>>> {
        let transaction = self.transaction.take().filter(|_| !self.writes.is_empty())?;
        let to_write = |(ScopedKey { in_session, key }, value)| {
            StateWrite::new(transaction.session.as_deref().filter(|_| in_session), key, value)
        };
        let writes = std::mem::take(&mut self.writes).into_iter().map(to_write).collect();
        Some(Box::pin(async move {
            let Transaction { stored, quota, buffer: _buffer, _descriptors, .. } = *transaction;
            stored.commit(writes).await.map_err(|problem| match StoreFault::of(&problem) {
                Some(fault @ StoreFault::OverQuota) => {
                    let cause = format_args!("its writes were not saved: {fault} of {}", text::size(quota));
                    Error::new(ErrorKind::LimitExceeded, cause)
                }
                Some(fault @ StoreFault::OutcomeUnknown) => {
                    tracing::error!("{problem:#}");
                    let advice = "check before you repeat the call";
                    Error::new(
                        ErrorKind::Unavailable,
                        format_args!("its writes may or may not have been saved: {fault}; {advice}"),
                    )
                }
                _ => Error::new(
                    ErrorKind::Unavailable,
                    format_args!("its writes were not saved: {}", unavailable(problem)),
                ),
            })
        }))
    }
}

/// Logs a store's problem, which may name paths on the host, and returns what the guest may see.
fn unavailable(problem: Problem) -> String {
    tracing::error!("{problem:#}");
    StoreFault::Unreachable.to_string()
}

/// Why an operation failed.
enum Failure {
    /// The guest is told, and may go on.
    Refused(String),
    /// The call ends.
    Fatal(Error),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Failure {
        match StoreFault::of(&problem) {
            Some(StoreFault::Unreachable) => {
                Failure::Fatal(Error::new(ErrorKind::Unavailable, unavailable(problem)))
            }
            _ => Failure::Refused(unavailable(problem)),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Fatal(error)
    }
}

fn refused<T>(cause: impl Into<String>) -> Result<T, Failure> {
    Err(Failure::Refused(cause.into()))
}

fn for_guest<T>(outcome: Result<T, Failure>) -> wasmtime::Result<Result<T, String>> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Refused(cause)) => Ok(Err(cause)),
        Err(Failure::Fatal(error)) => Err(error.into()),
    }
}

impl Access<'_, State> {
    /// Checks `key`, and takes the locks that `scope` needs. Also returns the session that it stands for.
    async fn open(
        &mut self,
        scope: Scope,
        key: &str,
    ) -> Result<(&mut Transaction, Option<Arc<str>>), Failure> {
        if key.len() > MAX_KEY_BYTES {
            return refused(format!("a state key is limited to {MAX_KEY_BYTES} bytes"));
        }
        if scope == Scope::Session && self.context.session().is_none() {
            return refused("this call has no session, so it has no session state");
        }
        let transaction = match self.state.transaction.take() {
            Some(begun) => begun,
            None => self.begin().await?,
        };
        let transaction = self.state.transaction.insert(transaction);
        if scope == Scope::Plugin && !transaction.has_plugin_scope {
            let lock = Nest::wait_for_lock(self.context, LOCKED, transaction.stored.lock_plugin_scope());
            self.share.wait_for_lock(self.plugin, lock).await??;
            transaction.has_plugin_scope = true;
        }
        let session = transaction.session.clone().filter(|_| scope == Scope::Session);
        Ok((transaction, session))
    }

    async fn begin(&mut self) -> Result<Box<Transaction>, Failure> {
        let Some(SharedStore(store)) = &self.settings.store else {
            return refused("this host keeps no state");
        };
        let (limits, mut descriptors) = (&self.plugin.limits, self.share.account.descriptors());
        descriptors.resize(LOCK_DESCRIPTORS).await?;
        // With the user in both names, a store that knows nothing of users still keeps them apart.
        let owner = self.context.user().filter(|_| !self.settings.is_shared);
        let plugin =
            owner.map_or(Cow::from(&self.plugin.id), |user| user.stored_plugin(&self.plugin.id).into());
        let session = self.context.stored_session().map(Arc::from);
        let access = StateAccess {
            quota: limits.state as u64,
            session_expiry: limits.session_expiry,
            ..StateAccess::new(&plugin, session.as_deref())
        };
        let lock = Nest::wait_for_lock(self.context, LOCKED, store.begin_call(&access));
        Ok(Box::new(Transaction {
            stored: self.share.wait_for_lock(self.plugin, lock).await??,
            session,
            has_plugin_scope: false,
            quota: limits.state,
            buffer: self.share.account.memory(),
            answer: self.share.account.memory(),
            _descriptors: descriptors,
        }))
    }

    async fn read(&mut self, scope: Scope, key: &str) -> Result<Option<Vec<u8>>, Failure> {
        if let Some(written) = self.state.writes.get(&ScopedKey::new(scope, key)) {
            return Ok(written.clone());
        }
        let (transaction, session) = self.open(scope, key).await?;
        let value = transaction.stored.get(session.as_deref(), key).await?;
        transaction.answer.resize_now(value.as_ref().map_or(0, Vec::len))?;
        Ok(value)
    }

    async fn write(&mut self, scope: Scope, key: String, value: Option<Vec<u8>>) -> Result<(), Failure> {
        let size_of = |value: &Option<Vec<u8>>| value.as_ref().map_or(0, |value| entry_size(&key, value));
        // The value is in host memory already, so it is counted before anything is waited for.
        let mut arriving = self.share.account.memory();
        arriving.resize_now(size_of(&value) as usize)?;
        let (freed, added) = (size_of(&self.read(scope, &key).await?), size_of(&value));
        // Shrinking is always allowed. Otherwise a plugin could never get under a lowered quota.
        let check = |before: u64, quota: usize, whose: &str| match before.saturating_sub(freed) + added {
            after if after > quota as u64 && after > before => {
                refused(format!("the {whose}'s state would exceed its limit of {}", text::size(quota)))
            }
            after => Ok(after),
        };

        let (limits, mut size, mut session_size) =
            (self.plugin.limits, self.state.size_after_writes, self.state.session_size_after_writes);
        let (Transaction { stored, .. }, session) = self.open(scope, &key).await?;
        if let Some((session, quota)) = session.zip(limits.session_state) {
            let before = match session_size {
                Some(known) => known,
                None => stored.session_size(&session).await?,
            };
            session_size = Some(check(before, quota, "session")?);
        }
        let before = match size {
            Some(known) => known,
            None => stored.size().await?,
        };
        size = Some(check(before, limits.state, "plugin")?);

        let key = ScopedKey::new(scope, key);
        if self.state.writes.len() >= MAX_WRITES && !self.state.writes.contains_key(&key) {
            return refused(format!("one call may write at most {MAX_WRITES} keys"));
        }
        drop(arriving);
        if let Some(Transaction { buffer, .. }) = self.state.transaction.as_deref_mut() {
            let memory =
                |value: &Option<Vec<u8>>| WRITE_OVERHEAD + key.key.len() + value.as_ref().map_or(0, Vec::len);
            buffer.resize_now(
                buffer.amount() + memory(&value) - self.state.writes.get(&key).map_or(0, memory),
            )?;
        }
        (self.state.size_after_writes, self.state.session_size_after_writes) = (size, session_size);
        self.state.writes.insert(key, value);
        Ok(())
    }

    /// Lists the stored keys as they will be once this call's writes are saved.
    async fn list(&mut self, scope: Scope, prefix: String) -> Result<Vec<String>, Failure> {
        let (transaction, session) = self.open(scope, &prefix).await?;
        let keys = transaction.stored.keys(session.as_deref(), &prefix).await?;
        transaction.answer.resize_now(keys.iter().map(|key| key.len() + LISTED_OVERHEAD).sum())?;
        let mut keys = BTreeSet::from_iter(keys);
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
        for_guest(self.read(scope, &key).await)
    }

    async fn set(
        &mut self,
        scope: Scope,
        key: String,
        value: Vec<u8>,
    ) -> wasmtime::Result<Result<(), String>> {
        for_guest(self.write(scope, key, Some(value)).await)
    }

    async fn delete(&mut self, scope: Scope, key: String) -> wasmtime::Result<Result<(), String>> {
        for_guest(self.write(scope, key, None).await)
    }

    async fn keys(&mut self, scope: Scope, prefix: String) -> wasmtime::Result<Result<Vec<String>, String>> {
        for_guest(self.list(scope, prefix).await)
    }
}
