//! The `/ready` route.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use http::StatusCode;
use tokio::sync::Mutex;

use super::live::{Live, Obstacle};
use super::response::{Response, plain_text};
use crate::registry::Registry;

/// How long an answer is repeated. Anyone may ask, and must not be able to keep the database busy.
const FRESH_FOR: Duration = Duration::from_millis(250);

pub struct Readiness {
    registry: Registry,
    live: Live,
    is_stopping: AtomicBool,
    latest: Mutex<Option<(Instant, Option<Obstacle>)>>,
}

impl Readiness {
    pub fn new(registry: Registry, live: Live) -> Readiness {
        Readiness { registry, live, is_stopping: AtomicBool::new(false), latest: Mutex::default() }
    }

    pub fn set_stopping(&self) {
        tracing::info!("not ready: the server is shutting down");
        self.is_stopping.store(true, Relaxed);
    }

    pub async fn answer(&self) -> Response {
        match self.obstacle().await {
            None => plain_text(StatusCode::OK, "ok"),
            Some(reason) => plain_text(StatusCode::SERVICE_UNAVAILABLE, reason),
        }
    }

    /// The route needs no token, so its reason names nothing. The log has the details.
    async fn obstacle(&self) -> Option<&'static str> {
        if self.is_stopping.load(Relaxed) {
            return Some("the server is shutting down");
        }
        if self.registry.ready().now_or_never().is_none() {
            return Some("the tools are loading");
        }
        let mut latest = self.latest.lock().await;
        if latest.as_ref().is_none_or(|(checked, _)| checked.elapsed() > FRESH_FOR) {
            let found = self.live.obstacle().await;
            match (&found, latest.take().and_then(|(_, before)| before)) {
                (Some(now), before) if before.as_ref() != Some(now) => {
                    tracing::warn!("not ready: {:#}", now.details)
                }
                (None, Some(_)) => tracing::info!("ready again"),
                _ => {}
            }
            *latest = Some((Instant::now(), found));
        }
        latest.as_ref()?.1.as_ref().map(|obstacle| obstacle.reason)
    }
}
