//! Stores results in their session's state, so that they follow its user, its replicas and its end.
//!
//! A result's key is `HANDLE/EXPIRES/SIZE`, with the time in milliseconds since 1970. So one listing of the keys
//! shows what has expired, and what would make room.

use std::time::Duration;

use crate::sandbox::{
    SharedStore, StateAccess, StateTransaction, StateWrite, StoreFault, millis_after, now_millis,
    within_store_timeout,
};
use crate::tool::{Context, Problem, text};

/// What a store takes for a plugin's id. No file can have this name.
pub(crate) const RESULTS: &str = "toolcrib/results";
/// More than a store counts for a key, and for the longest name of a session.
const OVERHEAD: u64 = 1024;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shelf {
    pub store: SharedStore,
    pub expiry: Duration,
    pub quota: usize,
}

struct Stored {
    key: String,
    expires: u64,
    size: u64,
}

impl Stored {
    fn of(key: String) -> Stored {
        let mut numbers = key.split('/').skip(1).map(|number| number.parse().unwrap_or_default());
        let (expires, size) = (numbers.next().unwrap_or_default(), numbers.next().unwrap_or_default());
        Stored { key, expires, size }
    }
}

impl Shelf {
    /// Returns the result's handle, or else a cause that a model may read.
    pub async fn put(&self, context: &Context, bytes: Vec<u8>) -> Result<String, String> {
        let (handle, session) = (format!("r{:016x}", rand::random::<u64>()), context.stored_session());
        let put = async {
            let (mut transaction, session) = (self.open(context).await?, session.as_deref());
            let mut stored = Vec::from_iter(transaction.keys(session, "").await?.into_iter().map(Stored::of));
            stored.sort_by_key(|result| result.expires);
            let needed = transaction.size().await? + bytes.len() as u64 + OVERHEAD;
            let (mut excess, mut writes) = (needed.saturating_sub(self.quota as u64), Vec::new());
            for oldest in stored {
                if excess > 0 || oldest.expires <= now_millis() {
                    excess = excess.saturating_sub(oldest.size);
                    writes.push(StateWrite::new(session, oldest.key, None));
                }
            }
            if excess > 0 {
                return Err(StoreFault::OverQuota.into());
            }
            let expires = millis_after(self.expiry);
            writes.push(StateWrite::new(session, format!("{handle}/{expires}/{}", bytes.len()), Some(bytes)));
            transaction.commit(writes).await
        };
        self.in_time(put).await.map(|()| handle)
    }

    /// Returns the result, if this user and session have it and it has not expired.
    pub async fn get(&self, context: &Context, handle: &str) -> Result<Option<Vec<u8>>, String> {
        let session = context.stored_session();
        let get = async {
            let (mut transaction, session) = (self.open(context).await?, session.as_deref());
            let found = transaction.keys(session, &format!("{handle}/")).await?.pop().map(Stored::of);
            match found.filter(|result| result.expires > now_millis()) {
                Some(result) => transaction.get(session, &result.key).await,
                None => Ok(None),
            }
        };
        self.in_time(get).await
    }

    async fn open(&self, context: &Context) -> Result<Box<dyn StateTransaction>, Problem> {
        let owner = context.user().map_or(RESULTS.to_owned(), |user| user.stored_plugin(RESULTS));
        let session = context.stored_session();
        let access = StateAccess {
            quota: self.quota as u64,
            session_expiry: Some(self.expiry),
            ..StateAccess::new(&owner, session.as_deref())
        };
        let mut transaction = self.store.0.begin_call(&access).await?;
        if session.is_none() {
            transaction.lock_plugin_scope().await?;
        }
        Ok(transaction)
    }

    /// A store's problem may name paths on the host, so it goes only to the log.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Problem>>) -> Result<T, String> {
        within_store_timeout(work).await.map_err(|problem| match StoreFault::of(&problem) {
            Some(StoreFault::OverQuota) => {
                format!("stored results would exceed their quota of {}", text::size(self.quota))
            }
            _ => {
                tracing::error!("cannot store or read a large result: {problem:#}");
                StoreFault::Unreachable.to_string()
            }
        })
    }
}
