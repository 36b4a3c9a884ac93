//! Moves work out of a call and into the pause after it: a background task frees the call's instance, and
//! makes a spare for the plugin's next call.
//!
//! A spare is as new as any instance, and serves one call. It is made with no grants and for no caller, and
//! gets both from the call that takes it. If its start-up code asks for either, the plugin gets no spares.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

use super::engine::KEEP_RESIDENT;
use super::guest::{Guest, Policy};
use super::instance::Run;
use super::limits::Limits;
use super::shape::Linked;
use crate::admission::Budget;
use crate::tool::{ErrorKind, lock};

/// The number of plugins that can have a spare. They are the ones that were called last.
pub(super) const MAX_SPARES: usize = 8;
/// Calls that follow each other faster than this leave no pause, and handing work to a task would slow them.
const MIN_INTERVAL: Duration = Duration::from_micros(50);
/// The limits on a spare's start-up code, which no user is charged for.
const MAX_FUEL: u64 = 50_000_000;
const MAX_TIME: Duration = Duration::from_secs(1);
/// A busy machine can make any start-up code late, so the host gives up only after this many timeouts in a row.
const MAX_TIMEOUTS: u8 = 3;
/// The budget does not count a spare, so each may be only this fraction of it, besides what the pool keeps anyway.
const BUDGET_DIVISOR: usize = 128;

/// A sandbox's spares.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<Entry>>);

struct Entry {
    /// The address of its [`SpareMaker`].
    maker: usize,
    last_call: Instant,
    state: State,
}

enum State {
    Empty,
    /// A task has this entry's slot in the pool.
    Busy,
    Ready(Run, Arc<Linked>),
}

/// Makes the spares of one version of a plugin.
pub(super) struct SpareMaker {
    spares: Arc<Spares>,
    policy: Arc<Policy>,
    without_grants: OnceLock<Arc<Policy>>,
    has_failed: AtomicBool,
    timeouts: AtomicU8,
}

impl SpareMaker {
    pub fn new(spares: &Arc<Spares>, policy: &Arc<Policy>) -> Arc<SpareMaker> {
        let (without_grants, has_failed, timeouts) = Default::default();
        Arc::new(SpareMaker {
            spares: spares.clone(),
            policy: policy.clone(),
            without_grants,
            has_failed,
            timeouts,
        })
    }

    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Returns an instance of `code` that has run nothing but its start-up code, if one is ready. The caller
    /// must have a place in the queue, which then stands for the spare's slot in the pool.
    pub fn take(&self, code: &Arc<Linked>) -> Option<Run> {
        let mut entries = lock(&self.spares.0);
        let entry =
            entries.iter_mut().find(|it| it.maker == self.id() && matches!(it.state, State::Ready(..)))?;
        match std::mem::replace(&mut entry.state, State::Empty) {
            State::Ready(run, made_from) if Arc::ptr_eq(&made_from, code) => Some(run),
            _ => None,
        }
    }

    /// Ends a call. On return it holds nothing of the host, and its slot in the pool is free or is a spare's.
    pub fn retire(self: &Arc<Self>, mut run: Run, code: &Arc<Linked>) {
        let Some((runtime, mut renewal)) = self.reserve(&run) else { return };
        run.replace_guest(Guest::early(self.without_grants()));
        renewal.run = Some(run);
        runtime.spawn(renewal.make_spare(code.clone()));
    }

    /// Records the call, and takes this plugin's entry if making a spare now is likely to pay.
    fn reserve(self: &Arc<Self>, run: &Run) -> Option<(Handle, Renewal)> {
        if self.has_failed.load(Relaxed) {
            return None;
        }
        let (now, mut entries) = (Instant::now(), lock(&self.spares.0));
        let Some(entry) = entries.iter_mut().find(|entry| entry.maker == self.id()) else {
            if entries.len() == MAX_SPARES {
                let idle =
                    entries.iter().enumerate().filter(|(_, entry)| !matches!(entry.state, State::Busy));
                let (oldest, _) = idle.min_by_key(|(_, entry)| entry.last_call)?;
                // Dropped under the lock, so that its slot is free before another spare needs it.
                entries.swap_remove(oldest);
            }
            // One call is no sign of another: the program may be about to exit.
            entries.push(Entry { maker: self.id(), last_call: now, state: State::Empty });
            return None;
        };
        let interval = now.saturating_duration_since(std::mem::replace(&mut entry.last_call, now));
        if interval < MIN_INTERVAL || !matches!(entry.state, State::Empty) || run.memory() > max_size() {
            return None;
        }
        let runtime = Handle::try_current().ok()?;
        entry.state = State::Busy;
        Some((runtime, Renewal { maker: self.clone(), run: None, made_from: None }))
    }

    fn without_grants(&self) -> &Arc<Policy> {
        self.without_grants.get_or_init(|| {
            let limits = self.policy.plugin.limits;
            Arc::new(self.policy.without_grants(Limits {
                fuel: limits.fuel.min(MAX_FUEL),
                timeout: limits.timeout.min(MAX_TIME),
                memory: limits.memory.min(max_size()),
                ..limits
            }))
        })
    }
}

impl Drop for SpareMaker {
    fn drop(&mut self) {
        lock(&self.spares.0).retain(|entry| entry.maker != self.id());
    }
}

fn max_size() -> usize {
    KEEP_RESIDENT + Budget::current().memory / BUDGET_DIVISOR
}

/// The task's hold on a busy entry. Dropping it settles the entry, even if the task never ran.
struct Renewal {
    maker: Arc<SpareMaker>,
    run: Option<Run>,
    /// Set once `run` is a spare, and no longer the last call's.
    made_from: Option<Arc<Linked>>,
}

impl Renewal {
    async fn make_spare(mut self, code: Arc<Linked>) {
        let (maker, plugin) = (&self.maker, &self.maker.policy.plugin.id);
        self.run = None;
        let give_up = |cause: &str| {
            tracing::debug!("plugin `{plugin}` gets no spare instances: its start-up code {cause}");
            maker.has_failed.store(true, Relaxed);
        };
        match Run::early(&code.instance, maker.without_grants(), maker.policy.dirs() > 0).await {
            Ok(Ok(run)) => {
                maker.timeouts.store(0, Relaxed);
                (self.run, self.made_from) = (Some(run), Some(code));
            }
            Ok(Err(cause)) => give_up(cause),
            Err(error)
                if error.kind() == ErrorKind::Timeout
                    && maker.timeouts.fetch_add(1, Relaxed) + 1 < MAX_TIMEOUTS => {}
            // Only the kind, because the message's advice is about a call's limits.
            Err(error) => {
                give_up(&format!("fails with no call, or under a spare's limits ({})", error.kind()))
            }
        }
    }
}

impl Drop for Renewal {
    fn drop(&mut self) {
        let spare = self.run.take().zip(self.made_from.take());
        let state = spare.map_or(State::Empty, |(run, code)| State::Ready(run, code));
        if let Some(entry) = lock(&self.maker.spares.0).iter_mut().find(|it| it.maker == self.maker.id()) {
            entry.state = state;
        }
    }
}
