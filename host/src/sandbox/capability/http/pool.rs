//! Keeps idle connections for a plugin's later requests. A pool belongs to one plugin under one set of
//! grants, so no connection is ever used under grants other than those that it was checked against.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::http1::SendRequest;
use tokio::runtime;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use url::{Origin, Url};

use crate::tool::lock;

/// The maximum number of idle connections for one plugin. The oldest makes room for a new one.
const MAX_IDLE: usize = 16;
/// The same for the whole process. Each is one of its descriptors.
static IDLE_IN_PROCESS: Semaphore = Semaphore::const_new(128);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// Dropping a connection closes it, so a cancelled call leaves none half used.
pub(super) struct Connection {
    pub sender: SendRequest<Full<Bytes>>,
    pub task: AbortOnDropHandle<hyper::Result<()>>,
}

/// What two requests must have in common to use the same connection.
#[derive(PartialEq)]
pub(super) struct Key {
    origin: Origin,
    may_be_private: bool,
    /// A connection makes progress only while the runtime that opened it runs.
    runtime: runtime::Id,
}

impl Key {
    pub fn new(url: &Url, may_be_private: bool) -> Key {
        Key { origin: url.origin(), may_be_private, runtime: runtime::Handle::current().id() }
    }
}

struct Idle {
    key: Key,
    connection: Connection,
    _expiry: AbortOnDropHandle<()>,
}

/// It is part of a plugin's settings, which are compared and printed. It is compared by pointer.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Vec<Idle>>>);

impl Pool {
    pub(super) async fn take(&self, key: &Key) -> Option<Connection> {
        // A runtime that has been paused must first learn which connections were closed meanwhile.
        tokio::task::yield_now().await;
        let mut connection = {
            let mut idle = lock(&self.0);
            idle.retain(|idle| !idle.connection.sender.is_closed());
            let newest = idle.iter().rposition(|idle| idle.key == *key)?;
            idle.remove(newest).connection
        };
        connection.sender.ready().await.ok().map(|()| connection)
    }

    pub(super) fn put(&self, key: Key, connection: Connection) {
        let Ok(place) = IDLE_IN_PROCESS.try_acquire() else { return };
        let task = connection.task.abort_handle();
        let expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(IDLE_TIMEOUT).await;
            task.abort();
            drop(place);
        }));
        let mut idle = lock(&self.0);
        if idle.len() == MAX_IDLE {
            idle.remove(0);
        }
        idle.push(Idle { key, connection, _expiry: expiry });
    }
}

impl PartialEq for Pool {
    fn eq(&self, other: &Pool) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Pool")
    }
}
