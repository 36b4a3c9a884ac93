//! What a server's tools share with its supervisor.

use arc_swap::ArcSwapOption;
use rmcp::{Peer, RoleClient};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use super::Mount;
use super::log::Log;
use crate::mcp::random_hex;

pub struct Link {
    pub id: String,
    pub mount: Mount,
    /// Empty while the server is down.
    pub peer: ArcSwapOption<Peer<RoleClient>>,
    /// Asks for the tools to be listed again, which also shows whether the server still answers.
    pub recheck: Notify,
    pub calls: TaskTracker,
    pub log: Log,
    /// Makes the sessions that a remote server hears of unguessable.
    pub salt: String,
}

impl Link {
    pub fn new(id: &str, mount: Mount) -> Link {
        Link {
            id: id.to_owned(),
            mount,
            peer: ArcSwapOption::empty(),
            recheck: Notify::new(),
            calls: TaskTracker::new(),
            log: Log::new(id),
            salt: random_hex(),
        }
    }
}
