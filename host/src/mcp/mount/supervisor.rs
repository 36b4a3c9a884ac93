//! Keeps a server connected, and the registry equal to its list.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::SubscriptionFilter;
use rmcp::service::Subscription;
use rmcp::{Peer, RoleClient};
use tokio::time::{Instant, sleep, timeout};

use super::Target;
use super::connection::{Connection, explain, problem};
use super::link::Link;
use super::listing::Listing;
use super::shelf::Shelf;

/// The wait before a restart doubles from the first to the longest.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A server that ran this long was not failing at its start, so its wait begins anew.
const STEADY: Duration = Duration::from_secs(10);
/// Least time that a server gets to start or to list its tools, however short its calls must be.
const PATIENCE: Duration = Duration::from_secs(30);
/// Least time between two listings, however often a server announces changes.
const SETTLE: Duration = Duration::from_millis(100);
/// How often a remote server is listed unasked. Its notice of a change, or its death, can go unseen.
const POLL: Duration = Duration::from_secs(60);
/// Longest wait for a subscription to be acknowledged, and the pause after one ends.
const RESUBSCRIBE: Duration = Duration::from_secs(2);

struct Supervisor {
    link: Arc<Link>,
    shelf: Arc<Shelf>,
    patience: Duration,
    /// Outlasts a restart, so that an unchanged list is no change to the registry.
    listed: Option<Listing>,
}

pub async fn run(link: Arc<Link>, shelf: Arc<Shelf>) {
    let closed = shelf.closed.clone();
    let mut supervisor = Supervisor { patience: link.mount.timeout.max(PATIENCE), link, shelf, listed: None };
    let mut wait = FIRST_WAIT;
    while let Some(opened) =
        closed.run_until_cancelled(timeout(supervisor.patience, Connection::open(&supervisor.link))).await
    {
        let since = Instant::now();
        match opened {
            Ok(Ok(connection)) => supervisor.keep(connection).await,
            Ok(Err(problem)) => supervisor.shelf.set_down(Some(problem)),
            Err(_) => {
                supervisor.shelf.set_down(Some(problem(format!("did not start: {}", supervisor.silence()))))
            }
        }
        if since.elapsed() >= STEADY {
            wait = FIRST_WAIT;
        }
        closed.run_until_cancelled(sleep(wait)).await;
        wait = LONGEST_WAIT.min(wait * 2);
    }
}

impl Supervisor {
    /// Serves from one connection until it fails or the mount is dropped.
    async fn keep(&mut self, mut connection: Connection) {
        let (link, shelf, peer) = (self.link.clone(), self.shelf.clone(), connection.peer());
        let failure = tokio::select! {
            biased;
            () = shelf.closed.cancelled() => None,
            () = connection.lost() => Some("it exited".to_owned()),
            cause = self.follow(peer) => Some(cause),
        };
        if failure.is_none() {
            // Each has a deadline.
            link.calls.close();
            link.calls.wait().await;
        }
        link.peer.store(None);
        let ending = connection.close().await;
        if let Some(cause) = failure {
            shelf.set_down(Some(problem(format!("is down: {}", ending.unwrap_or(cause)))));
        }
    }

    /// Lists the tools whenever they may have changed. Returns why that failed.
    async fn follow(&mut self, peer: Peer<RoleClient>) -> String {
        let is_remote = matches!(self.link.mount.target, Target::Url(_));
        let mut subscription = None;
        loop {
            // First, so that no change falls between the listing and the subscription.
            if subscription.is_none() {
                subscription = subscribe(&peer).await;
            }
            let listing = match timeout(self.patience, Listing::fetch(&peer)).await {
                Ok(Ok(listing)) => listing,
                Ok(Err(error)) => return format!("cannot list its tools: {}", explain(&error)),
                Err(_) => return format!("cannot list its tools: {}", self.silence()),
            };
            self.link.peer.store(Some(Arc::new(peer.clone())));
            if self.listed.as_ref() != Some(&listing) {
                let (link, copy) = (self.link.clone(), listing.clone());
                match tokio::task::spawn_blocking(move || copy.into_provider(&link)).await {
                    Ok((provider, problems)) => self.shelf.set_tools(provider, problems),
                    Err(error) => return format!("cannot read its tools: {error}"),
                }
                self.listed = Some(listing);
            }
            self.shelf.set_down(None);

            sleep(SETTLE).await;
            tokio::select! {
                () = self.link.recheck.notified() => {}
                () = ended(&mut subscription) => {}
                () = sleep(POLL), if is_remote => {}
            }
        }
    }

    fn silence(&self) -> String {
        format!("no answer within {}", humantime::format_duration(self.patience))
    }
}

/// From revision 2026-07-28 a server announces changes only to a client that has asked.
async fn subscribe(peer: &Peer<RoleClient>) -> Option<Subscription> {
    let server = peer.peer_info().filter(|server| !server.protocol_version.has_initialize())?;
    server.capabilities.tools.as_ref().filter(|tools| tools.list_changed == Some(true))?;
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = Some(true);
    timeout(RESUBSCRIBE, peer.listen(filter)).await.ok()?.ok()
}

/// Reads a subscription to its end. The tap has already acted on what it brings.
async fn ended(subscription: &mut Option<Subscription>) {
    let Some(open) = subscription else { return std::future::pending().await };
    while let Ok(Some(_)) = open.next().await {}
    *subscription = None;
    sleep(RESUBSCRIBE).await;
}
