//! The state that a mounted server's tools, connection and supervisor share.

use arc_swap::ArcSwapOption;
use rmcp::{Peer, RoleClient};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use super::log::Log;
use super::settings::{MAX_RUNNING, MAX_WAITING, Settings};
use crate::admission::Turns;
use crate::mcp::ids::random_hex;

pub struct Shared {
    pub id: String,
    pub settings: Settings,
    /// The handle for sending requests. It is empty while the server is down.
    pub peer: ArcSwapOption<Peer<RoleClient>>,
    /// Asks for the tools to be listed again, which also shows whether the server still answers.
    pub recheck: Notify,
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
            calls: TaskTracker::new(),
            turns: Turns::new(MAX_RUNNING, 0, MAX_WAITING),
            log: Log::new(id),
            salt: random_hex(),
        }
    }
}
