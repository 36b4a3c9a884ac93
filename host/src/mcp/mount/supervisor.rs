//! Keeps a server connected, restarting it if it fails, and keeps the registry in step with its tools.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::SubscriptionFilter;
use rmcp::service::Subscription;
use rmcp::{Peer, RoleClient};
use tokio::time::{Instant, sleep, timeout};

use super::connection::Connection;
use super::failure::{explain_request, is_rate_limit, mcp_problem};
use super::listing::Listing;
use super::registration::Registration;
use super::settings::Target;
use super::shared::Shared;

/// The delay before the first restart. It doubles with each failure, up to the maximum.
const MIN_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A server that stays up this long is not crashing at start-up, so its backoff is reset.
const STABLE_UPTIME: Duration = Duration::from_secs(10);
/// The minimum time that a server gets to start or to list its tools, however short its call timeout is.
const MIN_SETUP_TIMEOUT: Duration = Duration::from_secs(30);
/// The minimum time between two listings, however often a server announces changes.
const MIN_LISTING_INTERVAL: Duration = Duration::from_millis(100);
/// How often a remote server is polled for its tools, because a change notification can be lost and
/// the server can die unnoticed.
const POLL_INTERVAL: Duration = Duration::from_secs(60);
/// The maximum wait for a subscription to be acknowledged.
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(2);
/// The delay before subscribing again after a subscription ends.
const RESUBSCRIBE_DELAY: Duration = Duration::from_secs(2);

struct Supervisor {
    shared: Arc<Shared>,
    registration: Arc<Registration>,
    /// The time that the server has to start, or to list its tools.
    setup_timeout: Duration,
    /// The last listing. It is kept across restarts, so that an unchanged one leaves the registry alone.
    last_listing: Option<Listing>,
}

pub async fn run(shared: Arc<Shared>, registration: Arc<Registration>) {
    let closed = registration.closed.clone();
    let mut supervisor = Supervisor {
        setup_timeout: shared.settings.timeout.max(MIN_SETUP_TIMEOUT),
        shared,
        registration,
        last_listing: None,
    };
    let mut backoff = MIN_BACKOFF;
    while let Some(opened) = closed
        .run_until_cancelled(timeout(supervisor.setup_timeout, Connection::open(&supervisor.shared)))
        .await
    {
        let connected_at = Instant::now();
        match opened {
            Ok(Ok(connection)) => supervisor.serve(connection).await,
            Ok(Err(problem)) => supervisor.registration.set_down(Some(problem)),
            Err(_) => supervisor
                .registration
                .set_down(Some(mcp_problem(format!("did not start: {}", supervisor.timeout_message())))),
        }
        if connected_at.elapsed() >= STABLE_UPTIME {
            backoff = MIN_BACKOFF;
        }
        closed
            .run_until_cancelled(async { tokio::join!(sleep(backoff), supervisor.shared.quiet_ended()) })
            .await;
        backoff = MAX_BACKOFF.min(backoff * 2);
    }
}

impl Supervisor {
    /// Serves from one connection until it fails or the mount is dropped.
    async fn serve(&mut self, mut connection: Connection) {
        let shared = self.shared.clone();
        let registration = self.registration.clone();
        let peer = connection.peer();
        let failure = tokio::select! {
            biased;
            () = registration.closed.cancelled() => None,
            () = connection.exited() => Some("it exited".to_owned()),
            cause = self.sync_tools(peer) => Some(cause),
        };
        if failure.is_none() {
            // Let the calls in progress finish. Each has a deadline, so the wait is bounded.
            shared.calls.close();
            shared.calls.wait().await;
        }
        shared.peer.store(None);
        let exit_report = connection.close().await;
        if let Some(cause) = failure {
            registration.set_down(Some(mcp_problem(format!("is down: {}", exit_report.unwrap_or(cause)))));
        }
    }

    /// Lists the tools whenever they may have changed. It returns only on a failure, with the reason.
    async fn sync_tools(&mut self, peer: Peer<RoleClient>) -> String {
        let is_remote = matches!(self.shared.settings.target, Target::Url(_));
        let mut subscription = None;
        loop {
            // Subscribe first, so that no change falls between the listing and the subscription.
            if subscription.is_none() {
                subscription = subscribe(&peer).await;
            }
            let listing = match timeout(self.setup_timeout, Listing::fetch(&peer)).await {
                Ok(Ok(listing)) => listing,
                Ok(Err(error)) if is_rate_limit(&error) && self.shared.peer.load().is_some() => {
                    if self.shared.must_be_quiet() {
                        self.shared.quiet_ended().await
                    } else {
                        sleep(MAX_BACKOFF).await
                    }
                    continue;
                }
                Ok(Err(error)) => return format!("cannot list its tools: {}", explain_request(&error)),
                Err(_) => return format!("cannot list its tools: {}", self.timeout_message()),
            };
            self.shared.peer.store(Some(Arc::new(peer.clone())));
            if self.last_listing.as_ref() != Some(&listing) {
                let shared = self.shared.clone();
                let copy = listing.clone();
                match tokio::task::spawn_blocking(move || copy.into_provider(&shared)).await {
                    Ok((provider, problems)) => self.registration.set_tools(provider, problems),
                    Err(error) => return format!("cannot read its tools: {error}"),
                }
                self.last_listing = Some(listing);
            }
            self.registration.set_down(None);

            sleep(MIN_LISTING_INTERVAL).await;
            tokio::select! {
                () = self.shared.recheck.notified() => {}
                () = subscription_ended(&mut subscription) => {}
                () = sleep(POLL_INTERVAL), if is_remote => {}
            }
            self.shared.quiet_ended().await;
        }
    }

    fn timeout_message(&self) -> String {
        format!("no answer within {}", humantime::format_duration(self.setup_timeout))
    }
}

/// From revision 2026-07-28 a server announces changes only to a client that has subscribed.
async fn subscribe(peer: &Peer<RoleClient>) -> Option<Subscription> {
    let server = peer.peer_info().filter(|server| !server.protocol_version.has_initialize())?;
    server.capabilities.tools.as_ref().filter(|tools| tools.list_changed == Some(true))?;
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = Some(true);
    timeout(SUBSCRIBE_TIMEOUT, peer.listen(filter)).await.ok()?.ok()
}

/// Resolves after the subscription ends. Its notifications are discarded, because `Tap` has handled them.
async fn subscription_ended(subscription: &mut Option<Subscription>) {
    let Some(open) = subscription else { return std::future::pending().await };
    while let Ok(Some(_)) = open.next().await {}
    *subscription = None;
    sleep(RESUBSCRIBE_DELAY).await;
}
