//! State in memory, which a test host replaces before each call and reads back after it.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use toolcrib::{BoxFuture, Problem, StateStore, StateTransaction, StateWrite, User};

/// Values by session and key. The session is `None` in the plugin's own scope.
pub type Values = BTreeMap<(Option<String>, String), Vec<u8>>;

/// It has no lock for transactions, because the server runs one call at a time.
#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<Values>>);

impl Store {
    pub fn values(&self) -> MutexGuard<'_, Values> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The user of a test's calls, where they need one.
pub const USER: &str = "test";

/// A test knows a session by its own name, without its user's.
fn own_name(session: Option<&str>) -> Option<String> {
    session.map(|name| name.strip_prefix(&User::new(USER).stored_session("")).unwrap_or(name).to_owned())
}

fn done<'a, T: Send + 'a>(value: T) -> BoxFuture<'a, Result<T, Problem>> {
    Box::pin(ready(Ok(value)))
}

impl StateStore for Store {
    fn begin<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        done(Box::new(self.clone()) as _)
    }

    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        self.values().retain(|(owner, _), _| owner.as_deref() != Some(session));
        done(())
    }
}

impl StateTransaction for Store {
    fn get<'a>(
        &'a mut self,
        session: Option<&'a str>,
        key: &'a str,
    ) -> BoxFuture<'a, Result<Option<Vec<u8>>, Problem>> {
        done(self.values().get(&(own_name(session), key.to_owned())).cloned())
    }

    fn keys<'a>(
        &'a mut self,
        session: Option<&'a str>,
        prefix: &'a str,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>> {
        let values = self.values();
        let matching =
            values.keys().filter(|(owner, key)| *owner == own_name(session) && key.starts_with(prefix));
        done(matching.map(|(_, key)| key.clone()).collect())
    }

    fn size(&mut self) -> BoxFuture<'_, Result<u64, Problem>> {
        done(self.values().iter().map(|((_, key), value)| (key.len() + value.len() + 64) as u64).sum())
    }

    fn commit(self: Box<Self>, writes: Vec<StateWrite>) -> BoxFuture<'static, Result<(), Problem>> {
        for StateWrite { session, key, value, .. } in writes {
            let session = own_name(session.as_deref());
            match value {
                Some(value) => self.values().insert((session, key), value),
                None => self.values().remove(&(session, key)),
            };
        }
        done(())
    }
}
