//! What a configuration gives an HTTP server, and replaces when it is reloaded.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwapOption;

use super::auth::{Authenticator, Logins};
use crate::mcp::server::tickets::StoreSlot;
use crate::tool::{BoxFuture, Problem};

/// Why a server is not ready.
#[derive(PartialEq)]
pub struct Obstacle {
    /// What anyone may be told.
    pub reason: &'static str,
    pub details: Problem,
}

type Check = Box<dyn Fn() -> BoxFuture<'static, Option<Obstacle>> + Send + Sync>;

/// Compared by pointer.
#[derive(Clone, Default)]
pub struct Live(Arc<Inner>);

#[derive(Default)]
struct Inner {
    authenticator: ArcSwapOption<Authenticator>,
    store: StoreSlot,
    is_served: AtomicBool,
    check: OnceLock<Check>,
}

impl Live {
    pub fn set_logins(&self, logins: Arc<Logins>) {
        let earlier = self.authenticator();
        self.0.authenticator.store(Some(Arc::new(Authenticator::new(logins, earlier.as_deref()))));
    }

    /// With one, every request needs a user.
    pub(super) fn authenticator(&self) -> Option<Arc<Authenticator>> {
        self.0.authenticator.load_full()
    }

    pub fn store(&self) -> &StoreSlot {
        &self.0.store
    }

    /// Sets what finds the first thing that the configuration names and that is not serving.
    pub fn set_check(&self, check: Check) {
        let _ = self.0.check.set(check);
    }

    pub(super) async fn obstacle(&self) -> Option<Obstacle> {
        self.0.check.get()?().await
    }

    pub(super) fn set_served(&self) {
        self.0.is_served.store(true, Relaxed);
    }

    /// Whether a server uses it. Until one does, a token that cannot be read harms nobody.
    pub fn is_served(&self) -> bool {
        self.0.is_served.load(Relaxed)
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.authenticator().map(|it| it.logins.problems.clone()).unwrap_or_default()
    }
}

impl PartialEq for Live {
    fn eq(&self, other: &Live) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Live {}

// Its parts are only ever replaced whole, so a panic cannot leave one half-changed.
impl UnwindSafe for Live {}
impl RefUnwindSafe for Live {}
