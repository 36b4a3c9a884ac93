//! Keeps tools' compiled schemas within a limit for the whole process. A schema of a few kilobytes can
//! take a hundred megabytes, so those that were not used lately are dropped, and compiled again later.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use arc_swap::ArcSwapOption;

use super::arguments::Checks;
use crate::admission::{Budget, Charge, Stalled};
use crate::tool::lock;

/// The maximum memory for compiled schemas that no call is using. It is also at most an eighth of the budget.
const MAX_KEPT: usize = 256 << 20;
/// An eighth of the smallest budget. Below it, the budget need not be looked up.
const ALWAYS_KEPT: usize = 2 << 20;

/// The slots that are full, in the order in which they will be considered for emptying.
static FULL: Mutex<VecDeque<Weak<Slot>>> = Mutex::new(VecDeque::new());
static KEPT_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The place for one tool's compiled schemas.
#[derive(Default)]
pub(super) struct Slot {
    checks: ArcSwapOption<Checks>,
    was_used: AtomicBool,
    kept: Mutex<Option<Kept>>,
    /// Is locked while compiling. It also finds schemas that were dropped here, but that a call still has.
    pub latest: tokio::sync::Mutex<Weak<Checks>>,
}

struct Kept {
    bytes: usize,
    _idle: Option<Stalled<'static>>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        KEPT_BYTES.fetch_sub(self.bytes, Relaxed);
    }
}

impl Slot {
    pub fn get(&self) -> Option<Arc<Checks>> {
        if !self.was_used.load(Relaxed) {
            self.was_used.store(true, Relaxed);
        }
        self.checks.load_full()
    }

    /// Keeps `checks` if there can be room for them. It frees other schemas, which can be slow.
    pub fn fill(self: &Arc<Self>, checks: &Arc<Checks>) {
        let bytes = checks.charge.as_ref().map_or(0, Charge::amount);
        let mut full = lock(&FULL);
        let limit = match KEPT_BYTES.load(Relaxed) + bytes {
            ..=ALWAYS_KEPT => ALWAYS_KEPT,
            _ => MAX_KEPT.min(Budget::current().memory / 8),
        };
        if bytes > limit || self.checks.load().is_some() {
            return;
        }
        // Each slot that was used is passed over once, so two rounds are enough.
        for _ in 0..2 * full.len() {
            if KEPT_BYTES.load(Relaxed) + bytes <= limit {
                break;
            }
            let Some(slot) = full.pop_front().and_then(|slot| slot.upgrade()) else { continue };
            if slot.was_used.swap(false, Relaxed) {
                full.push_back(Arc::downgrade(&slot));
            } else {
                slot.checks.store(None);
                *lock(&slot.kept) = None;
            }
        }
        // Forgetting removed tools only when the list would grow keeps this quick.
        if full.len() == full.capacity() {
            full.retain(|slot| slot.strong_count() > 0);
            let length = full.len();
            full.reserve(length);
        }
        KEPT_BYTES.fetch_add(bytes, Relaxed);
        *lock(&self.kept) = Some(Kept { bytes, _idle: checks.charge.as_ref().and_then(Charge::idle) });
        self.checks.store(Some(checks.clone()));
        full.push_back(Arc::downgrade(self));
    }
}
