//! The registry that is being served, with the waits at start-up (for tools to load) and at shutdown.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::registry::Registry;

/// The maximum wait at shutdown for the calls in progress. It is twice a plugin's default deadline, and
/// stops a native tool that never returns from keeping the process alive.
pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(60);
/// The maximum wait for the tools to load at start-up. Clients give up on a request after 30 s or more.
const FIRST_SCAN_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Served {
    pub registry: Registry,
    /// Cancelled when the server begins to stop. It ends subscriptions, and leaves calls running.
    pub stopping: CancellationToken,
    /// One deadline for all listings, so that a source that hangs delays only the first.
    listing_deadline: OnceLock<Instant>,
}

impl Served {
    pub fn new(registry: Registry) -> Served {
        Served { registry, stopping: CancellationToken::new(), listing_deadline: OnceLock::new() }
    }

    /// Waits until every source of tools has loaded, or the listing deadline has been reached.
    pub async fn wait_for_all(&self) {
        let deadline = self.listing_deadline.get_or_init(|| Instant::now() + FIRST_SCAN_TIMEOUT);
        let _ = timeout_at(*deadline, self.registry.ready()).await;
    }

    /// Waits until the tool that a call is for has loaded, or nothing is left to load.
    pub async fn wait_for_tool(&self, name: &str, arguments: &Value) {
        let name = match name {
            "find_tools" => return self.wait_for_all().await,
            "call_tool" => arguments["name"].as_str().unwrap_or(name),
            _ => name,
        };
        if self.registry.contains(name) {
            return;
        }
        let tool_loaded = async {
            let mut changes = self.registry.without_search().subscribe();
            while !self.registry.contains(name) {
                changes.next().await;
            }
        };
        let either = async {
            tokio::select! {
                biased;
                () = self.registry.ready() => {}
                () = self.registry.ready_for(name) => {}
                () = tool_loaded => {}
            }
        };
        let _ = timeout(FIRST_SCAN_TIMEOUT, either).await;
    }
}
