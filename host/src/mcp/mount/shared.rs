//! The state that a mounted server's tools, connection and supervisor share.

use std::sync::Mutex;

use arc_swap::ArcSwapOption;
use rmcp::{Peer, RoleClient};
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::log::Log;
use super::settings::{MAX_RUNNING, MAX_WAITING, Settings};
use crate::admission::Turns;
use crate::mcp::ids::random_hex;
use crate::tool::lock;

pub struct Shared {
    pub id: String,
    pub settings: Settings,
    /// The handle for sending requests. It is empty while the server is down.
    pub peer: ArcSwapOption<Peer<RoleClient>>,
    /// Asks for the tools to be listed again, which also shows whether the server still answers.
    pub recheck: Notify,
    /// When the wait that a `Retry-After` asked for ends. Until then, only calls are sent.
    pub quiet_until: Mutex<Option<Instant>>,
    /// The calls in progress, which may finish after the mount is dropped.
    pub calls: TaskTracker,
    pub turns: Turns,
    pub log: Log,
    /// Hashed with each session name that is sent to a remote server, so that the result is unguessable.
    pub salt: String,
}

impl Shared {
    pub fn new(id: &str, settings: Settings) -> Shared {
        Shared {
            id: id.to_owned(),
            settings,
            peer: ArcSwapOption::empty(),
            recheck: Notify::new(),
            quiet_until: Mutex::default(),
            calls: TaskTracker::new(),
            turns: Turns::new(MAX_RUNNING, 0, MAX_WAITING),
            log: Log::new(id),
            salt: random_hex(),
        }
    }

    pub fn must_be_quiet(&self) -> bool {
        lock(&self.quiet_until).is_some_and(|end| end > Instant::now())
    }

    pub async fn quiet_ended(&self) {
        let end = *lock(&self.quiet_until);
        if let Some(end) = end {
            tokio::time::sleep_until(end).await;
        }
    }
}
