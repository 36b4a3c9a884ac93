//! One call's dealings with the rest of the host: how long it waits, what it holds of the budget, and
//! the work that is too slow for the runtime's threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use futures_util::future::{Either, poll_immediate, ready};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::allocator;
use super::backlog::Backlog;
use super::budget::{Budget, DESCRIPTORS, MEMORY};
use super::party::Party;
use super::pauses::Pauses;
use super::pool::{Claim, Pool, Shortage, Stalled};
use super::shares::Reserve;
use super::turns::{Place, Turns};
use crate::telemetry::counts::QUEUE_WAITS;
use crate::tool::{BoxFuture, Error, ErrorKind, text};

/// The highest cost of work that runs on the caller's thread. Cost is counted in the bytes of memory that
/// the work goes through, each of which takes about a nanosecond.
pub(crate) const LIGHT: usize = 512 << 10;
/// The cost of work that may take any time.
pub(crate) const HEAVY: usize = usize::MAX;
/// A charge up to this size is not counted, so that a small call takes no lock and never waits for memory.
pub(crate) const UNCOUNTED_BYTES: usize = 16 << 10;
/// The shortest default for a wait. A short timeout is meant to stop slow tools, and not to refuse a burst.
const MIN_WAIT: Duration = Duration::from_secs(10);
/// Deeply nested JSON needs more than a thread's default.
const STACK_SIZE: usize = 8 << 20;

/// One party can use every core. The two further threads are for another session and another plugin.
static THREADS: LazyLock<Turns> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    Turns::with_reserve(cores + 2, Reserve { session: 1, provider: 1 })
});

/// Keeps the code and the state of a step out of its caller's. A small call's time goes mostly to cache
/// misses, so every step that it does not take should go through this.
#[cold]
#[inline(never)]
pub(crate) fn rarely<'a, F: Future + Send + 'a>(step: impl FnOnce() -> F) -> BoxFuture<'a, F::Output> {
    Box::pin(step())
}

/// How long a call may work, and how long it may wait.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub timeout: Option<Duration>,
    pub wait: Duration,
}

impl Patience {
    pub fn new(timeout: Option<Duration>, wait: Option<Duration>) -> Patience {
        Patience { timeout, wait: wait.unwrap_or_else(|| timeout.unwrap_or_default().max(MIN_WAIT)) }
    }
}

impl Default for Patience {
    fn default() -> Patience {
        Patience::new(None, None)
    }
}

#[derive(Clone)]
pub(crate) struct Account(Arc<Inner>);

struct Inner {
    party: Party,
    patience: Patience,
    backlog: Option<Backlog>,
    worked: Stopwatch,
    waited: Stopwatch,
    pauses: OnceLock<Arc<Pauses>>,
    fuel: AtomicU64,
    /// By [`Resource`]: what is counted for the call, and how many of its claims are waiting.
    held: [AtomicUsize; 2],
    claims: [AtomicUsize; 2],
    /// The part of its memory that is held for as long as the account exists.
    kept: AtomicUsize,
    /// What it has added to the backlog.
    answer: AtomicUsize,
}

#[derive(Default)]
struct Stopwatch(AtomicU64);

impl Stopwatch {
    fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    fn read(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}

#[derive(Clone, Copy)]
enum Resource {
    Memory,
    Descriptors,
}

impl Resource {
    fn pool(self) -> &'static Pool {
        match self {
            Resource::Memory => &MEMORY,
            Resource::Descriptors => &DESCRIPTORS,
        }
    }

    fn counted(self, amount: usize) -> usize {
        if matches!(self, Resource::Memory) && amount <= UNCOUNTED_BYTES { 0 } else { amount }
    }

    fn error(self, shortage: Shortage) -> Error {
        let (key, total) = match self {
            Resource::Memory => ("memory", text::size(Budget::current().memory)),
            Resource::Descriptors => ("descriptors", DESCRIPTORS.total().to_string()),
        };
        match shortage {
            Shortage::Now => Error::new(
                ErrorKind::Busy,
                format_args!(
                    "other work is using the host's {key}, whose budget is {total}; try again shortly"
                ),
            ),
            Shortage::Always => Error::new(
                ErrorKind::LimitExceeded,
                format_args!(
                    "needs more {key} than the host's budget of {total} allows; to raise it, set \
                     `budget.{key}` in the configuration"
                ),
            ),
        }
    }
}

impl Account {
    pub fn new(party: Party, patience: Patience, backlog: Option<Backlog>) -> Account {
        let (worked, waited, pauses, fuel, held, claims, kept, answer) = Default::default();
        Account(Arc::new(Inner {
            party,
            patience,
            backlog,
            worked,
            waited,
            pauses,
            fuel,
            held,
            claims,
            kept,
            answer,
        }))
    }

    /// An account for work that is not a call, and so has no time limit.
    pub fn of(party: Party) -> Account {
        Account::new(party, Patience::default(), None)
    }

    pub fn party(&self) -> Party {
        self.0.party
    }

    /// A charge of no memory, to be resized.
    pub fn memory(&self) -> Charge {
        Charge { account: self.clone(), resource: Resource::Memory, amount: 0 }
    }

    /// A charge of no descriptors, to be resized.
    pub fn descriptors(&self) -> Charge {
        Charge { account: self.clone(), resource: Resource::Descriptors, amount: 0 }
    }

    /// The time that counts against the call's timeout so far.
    pub fn worked(&self) -> Duration {
        self.0.worked.read()
    }

    /// What is left of `timeout`, for a call whose instance has run since `started`.
    pub fn time_left(&self, timeout: Duration, started: std::time::Instant) -> Duration {
        timeout.saturating_sub(self.worked() + started.elapsed())
    }

    /// Records the tool's own run. The call may then wait again, for what its result needs.
    pub fn count_run(&self, time: Duration) {
        self.0
            .worked
            .add(time.saturating_sub(self.0.pauses.get().map_or(Duration::ZERO, |pauses| pauses.total())));
        self.0.waited.0.store(0, Relaxed);
    }

    /// The means to stop the clock of the call's timeout.
    pub fn pauses(&self) -> &Arc<Pauses> {
        self.0.pauses.get_or_init(Arc::default)
    }

    /// Sleeps until `time` has passed on that clock.
    pub async fn sleep(&self, time: Duration) {
        match self.0.pauses.get() {
            Some(pauses) => rarely(|| pauses.sleep(time)).await,
            None => tokio::time::sleep(time).await,
        }
    }

    /// Marks the call's memory as something that will not be freed until another call ends.
    pub fn stall(&self) -> Option<Stalled<'static>> {
        let held = self.0.held[Resource::Memory as usize].load(Relaxed);
        (held > 0).then(|| MEMORY.stall(held))
    }

    pub fn count_fuel(&self, fuel: u64) {
        self.0.fuel.store(fuel, Relaxed);
    }

    /// The fuel that the call's instance used, once that is gone.
    pub fn fuel(&self) -> u64 {
        self.0.fuel.load(Relaxed)
    }

    /// Adds what the call holds now to its client's backlog. It comes before the call gives up its place,
    /// because preparing a large answer takes longer than the next call takes to make another.
    pub fn count_answer(&self) {
        let held = self.0.held[Resource::Memory as usize].load(Relaxed);
        if let Some(backlog) = self.0.backlog.as_ref().filter(|_| held > 0) {
            self.0.answer.fetch_add(held, Relaxed);
            backlog.change_answers(|bytes| bytes + held);
        }
    }

    /// The error for a call whose time is up, if the cause is that it waits for the budget.
    pub fn shortage(&self) -> Option<Error> {
        let is_awaited = |resource: &Resource| self.0.claims[*resource as usize].load(Relaxed) > 0;
        Some([Resource::Memory, Resource::Descriptors].into_iter().find(is_awaited)?.error(Shortage::Now))
    }

    /// Waits for one of `turns`' places. `owner`, such as "the host", is for messages.
    pub async fn enter<'a>(&self, turns: &'a Turns, owner: &str) -> Result<Place<'a>, Error> {
        match turns.try_enter(self.party()).filter(|_| !self.is_backed_up()) {
            Some(place) => Ok(place),
            None => rarely(|| self.wait_for_turn(turns, owner)).await,
        }
    }

    fn is_backed_up(&self) -> bool {
        self.0.backlog.as_ref().is_some_and(Backlog::is_full)
    }

    async fn wait_for_turn<'a>(&self, turns: &'a Turns, owner: &str) -> Result<Place<'a>, Error> {
        loop {
            if let Some(backlog) = &self.0.backlog {
                self.wait_in_line("the client to read its earlier answers", backlog.room()).await?;
            }
            let place = self.wait_in_line("its turn to run", turns.enter(self.party())).await?.map_err(|_| {
                let (running, waiting) = turns.limits();
                let cause = format_args!(
                    "{owner} is at its limit of {running} running and {waiting} waiting calls; try again shortly"
                );
                Error::new(ErrorKind::Busy, cause)
            })?;
            if !self.is_backed_up() {
                return Ok(place);
            }
        }
    }

    /// Waits for something that running calls hold, such as a lock. Those calls may need memory to finish,
    /// so waiting calls may hold only about half of it.
    pub async fn wait_in_line<T>(&self, what: &str, wait: impl Future<Output = T>) -> Result<T, Error> {
        let mut wait = pin!(wait);
        if let Some(outcome) = poll_immediate(&mut wait).await {
            return Ok(outcome);
        }
        let held = self.0.held[Resource::Memory as usize].load(Relaxed);
        if held > 0 && MEMORY.is_crowded_by(self.party()) {
            return Err(Resource::Memory.error(Shortage::Now));
        }
        let _stalled = self.stall();
        self.wait(wait).await.ok_or_else(|| self.waited_too_long(what))
    }

    async fn wait<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        let mut wait = pin!(wait);
        if let Some(outcome) = poll_immediate(&mut wait).await {
            return Some(outcome);
        }
        let (started, _counted) = (Instant::now(), QUEUE_WAITS.begin());
        let outcome = timeout(self.0.patience.wait.saturating_sub(self.0.waited.read()), wait).await;
        self.0.waited.add(started.elapsed());
        outcome.ok()
    }

    fn waited_too_long(&self, what: &str) -> Error {
        let limit = humantime::format_duration(self.0.patience.wait);
        Error::new(
            ErrorKind::Busy,
            format_args!("gave up after waiting {limit} for {what}; try again shortly"),
        )
    }

    /// Runs `work` at once if its `cost` is [`LIGHT`]. Otherwise it waits for a turn on another thread,
    /// and counts against the call's timeout. It cannot be interrupted, so after the timeout it runs on,
    /// and keeps its turn and whatever charges it owns.
    pub fn work<T: Send + 'static>(
        &self,
        cost: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, Error>> {
        match cost <= LIGHT {
            true => Either::Left(ready(Ok(work()))),
            false => Either::Right(rarely(|| self.on_thread(true, work))),
        }
    }

    /// Like [`work`](Account::work), for what the timeout does not cover, or covers already.
    pub async fn untimed_work<T: Send + 'static>(
        &self,
        cost: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        if cost <= LIGHT { Ok(work()) } else { rarely(|| self.on_thread(false, work)).await }
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        is_timed: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        // Native tools can be called without a runtime, and then there is none to hold up.
        if Handle::try_current().is_err() {
            return Ok(work());
        }
        let place = match self.0.patience.timeout {
            Some(_) => self.wait(THREADS.enter(self.party())).await,
            // All such work ends, so what has no time limit needs none here, and so needs no timer.
            None => Some(THREADS.enter(self.party()).await),
        };
        let place =
            place.and_then(Result::ok).ok_or_else(|| self.waited_too_long("a thread to check its data"))?;
        let (sender, receiver) = oneshot::channel();
        // A runtime that shuts down waits for `spawn_blocking`, but not for this.
        let thread = std::thread::Builder::new().name("toolcrib-work".into()).stack_size(STACK_SIZE);
        let spawned = thread.spawn(move || {
            drop(sender.send(catch_unwind(AssertUnwindSafe(work)).map_err(|panic| Error::panicked(&*panic))));
            allocator::release_if_due();
            drop(place);
        });
        spawned
            .map_err(|error| Error::new(ErrorKind::Busy, format_args!("cannot start a thread: {error}")))?;

        let started = Instant::now();
        let outcome = match self.0.patience.timeout.filter(|_| is_timed) {
            Some(limit) => {
                let outcome = timeout(limit.saturating_sub(self.worked()), receiver).await;
                self.0.worked.add(started.elapsed());
                outcome.map_err(|_| Error::timed_out(limit))?
            }
            None => receiver.await,
        };
        outcome.unwrap_or_else(|_| Err(Error::cancelled()))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let (Some(backlog), answer @ 1..) = (&self.backlog, *self.answer.get_mut()) {
            backlog.change_answers(|bytes| bytes - answer);
        }
        let kept = *self.kept.get_mut();
        if kept > 0 {
            allocator::count_freed(kept);
            MEMORY.give_back(self.party, kept);
        }
    }
}

/// A part of the budget, which is returned when this is dropped.
pub(crate) struct Charge {
    account: Account,
    resource: Resource,
    amount: usize,
}

impl Charge {
    #[cfg(feature = "mcp")]
    pub fn account(&self) -> &Account {
        &self.account
    }

    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Waits until the budget has room, before the amount is used.
    pub async fn resize(&mut self, amount: usize) -> Result<(), Error> {
        match self.growth(amount) {
            Some(claim) => rarely(|| self.grow(claim, amount)).await,
            None => {
                self.force(amount);
                Ok(())
            }
        }
    }

    async fn grow(&mut self, claim: Claim, amount: usize) -> Result<(), Error> {
        struct Waiting<'a>(&'a AtomicUsize);

        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }

        let outcome = {
            let claims = &self.account.0.claims[self.resource as usize];
            claims.fetch_add(1, Relaxed);
            let _waiting = Waiting(claims);
            self.account.wait(self.resource.pool().take(claim)).await
        };
        self.record(outcome.unwrap_or(Err(Shortage::Now)), claim, amount)
    }

    /// Like [`resize`](Charge::resize), for data that exists already, and must be dropped if it does not fit.
    pub fn resize_now(&mut self, amount: usize) -> Result<(), Error> {
        let Some(claim) = self.growth(amount) else {
            self.force(amount);
            return Ok(());
        };
        self.record(self.resource.pool().take_now(claim), claim, amount)
    }

    /// Sets the amount whether or not it fits. It is for shrinking, and for what replaces counted data.
    #[inline]
    pub fn force(&mut self, amount: usize) {
        let (before, after) = (self.resource.counted(self.amount), self.resource.counted(amount));
        self.amount = amount;
        if after != before {
            self.count(before, after);
        }
    }

    #[inline(never)]
    fn count(&self, before: usize, after: usize) {
        if after > before {
            self.held().fetch_add(after - before, Relaxed);
            self.resource.pool().force(self.account.party(), after - before);
        } else {
            self.held().fetch_sub(before - after, Relaxed);
            if let Resource::Memory = self.resource {
                allocator::count_freed(before - after);
            }
            self.resource.pool().give_back(self.account.party(), before - after);
        }
    }

    /// Leaves this memory counted until its account is dropped, which is when the answer has been delivered.
    pub fn keep(&mut self) {
        let counted = self.resource.counted(std::mem::take(&mut self.amount));
        if counted > 0 {
            self.account.0.kept.fetch_add(counted, Relaxed);
        }
    }

    /// Marks this memory as something that the end of no call will free.
    pub fn idle(&self) -> Option<Stalled<'static>> {
        let counted = self.resource.counted(self.amount);
        (counted > 0).then(|| self.resource.pool().stall(counted))
    }

    fn held(&self) -> &AtomicUsize {
        &self.account.0.held[self.resource as usize]
    }

    fn growth(&self, amount: usize) -> Option<Claim> {
        let growth = self.resource.counted(amount).saturating_sub(self.resource.counted(self.amount));
        (growth > 0).then(|| Claim {
            party: self.account.party(),
            amount: growth,
            call: Arc::as_ptr(&self.account.0).addr(),
            held: self.held().load(Relaxed),
        })
    }

    fn record(&mut self, outcome: Result<(), Shortage>, claim: Claim, amount: usize) -> Result<(), Error> {
        outcome.map_err(|shortage| self.resource.error(shortage))?;
        self.held().fetch_add(claim.amount, Relaxed);
        self.amount = amount;
        Ok(())
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        self.force(0);
    }
}
