//! The registry that is being served, with the waits at start-up (for tools to load) and at shutdown.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::in_progress::InProgress;
use super::tickets::Tickets;
use crate::admission::Backlog;
use crate::registry::{Registry, View, server_instructions};
use crate::tool::{Problem, User};

/// The maximum wait at shutdown for the calls in progress. It is twice a plugin's default deadline, and
/// stops a native tool that never returns from keeping the process alive.
pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(60);
/// The maximum wait for the tools to load at start-up. Clients give up on a request after 30 s or more.
const FIRST_SCAN_TIMEOUT: Duration = Duration::from_secs(20);
/// The maximum wait for servers' instructions at start-up. It is enough for a plugin that is compiled and
/// for a command that is installed.
const INSTRUCTIONS_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Served {
    pub registry: Registry,
    pub in_progress: InProgress,
    pub tickets: Tickets,
    /// Only on stdio, where all answers go to one client.
    pub backlog: Option<Backlog>,
    /// See [`Server::named_sessions_only`](super::Server::named_sessions_only).
    pub named_sessions_only: bool,
    /// Cancelled when the server begins to stop. It ends subscriptions, and leaves calls running.
    pub stopping: CancellationToken,
    /// One deadline for all listings, so that a source that hangs delays only the first.
    listing_deadline: OnceLock<Instant>,
    instructions_deadline: OnceLock<Instant>,
}

impl Served {
    /// `capacity` is how many requests the transport can have in progress.
    pub fn new(registry: Registry, capacity: usize, backlog: Option<Backlog>) -> Served {
        Served {
            registry,
            in_progress: InProgress::new(capacity),
            tickets: Tickets::default(),
            backlog,
            named_sessions_only: false,
            stopping: CancellationToken::new(),
            listing_deadline: OnceLock::new(),
            instructions_deadline: OnceLock::new(),
        }
    }

    /// Refuses to serve a registry that has users, where no call would have one.
    pub fn check_user(registry: &Registry, help: &str) -> Result<(), Problem> {
        if registry.has_roles() && registry.user().is_none() {
            let message = "the configuration has users, but the server would not know who is calling";
            return Err(Problem::config(message).with_help(help));
        }
        Ok(())
    }

    /// The tools of a request's user. With none, the request gets no tools once the configuration has users.
    pub fn registry_for(&self, user: Option<&User>) -> Cow<'_, Registry> {
        match user {
            Some(user) => Cow::Owned(self.registry.for_user(user.clone())),
            None if self.registry.user().is_some() || !self.registry.has_roles() => {
                Cow::Borrowed(&self.registry)
            }
            None => Cow::Owned(self.registry.view(View::nothing())),
        }
    }

    /// The instructions of the mounted servers, and of the plugins that were built from servers. A client asks only once.
    pub async fn instructions(&self, user: Option<&User>) -> Option<String> {
        let deadline = self.instructions_deadline.get_or_init(|| Instant::now() + INSTRUCTIONS_TIMEOUT);
        let _ = timeout_at(*deadline, self.registry.ready()).await;
        let tools = self.registry_for(user).without_search().tools();
        match Vec::from_iter(server_instructions(&tools))[..] {
            [] => None,
            [(id, text)] if tools.iter().all(|tool| tool.provider() == Some(id)) => Some(text.to_owned()),
            ref several => {
                let sections = several.iter().map(|(id, text)| format!("For the tools of {id}:\n{text}"));
                Some(Vec::from_iter(sections).join("\n\n"))
            }
        }
    }

    /// Deletes the state of a session that nobody can name again.
    pub async fn free_state(&self, user: Option<&User>, session: &str) {
        let session =
            user.or(self.registry.user()).map_or(session.to_owned(), |user| user.stored_session(session));
        if let Err(problem) = self.registry.end_session(&session).await {
            tracing::error!("the state of a session that has ended was not deleted: {problem:#}");
        }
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
