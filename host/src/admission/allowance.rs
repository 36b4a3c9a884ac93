//! Limits on one user's calls: how often, how much fuel over time, and how many at once.
//!
//! Each rate is a bucket that calls fill and time drains, so a user who has been idle can use a whole
//! period's amount at once. Nothing is kept of a user whose buckets are empty.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::account::Account;
use crate::tool::{BoxFuture, Error, lock};

/// The advice to a user who has too many calls running. Nothing says when one of those will end.
const RETRY_WHEN_RUNNING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rate {
    pub amount: u64,
    pub period: Duration,
}

impl Rate {
    pub fn per_second(self) -> f64 {
        self.amount as f64 / self.period.as_secs_f64()
    }
}

/// One user's limits. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Allowance {
    pub calls: Option<Rate>,
    pub fuel: Option<Rate>,
    pub concurrency: Option<usize>,
}

/// The levels of one user's buckets, or a change to them.
#[derive(Clone, Copy)]
pub(crate) struct Used {
    pub calls: f64,
    pub fuel: f64,
}

/// Buckets that all replicas share. A replica keeps its own too, which hold while these cannot be reached.
pub(crate) trait FleetMeters: Send + Sync {
    /// Counts a call unless a bucket is full. Returns the levels before that, or `None` if it cannot tell.
    fn admit<'a>(&'a self, user: &'a str, allowance: Allowance) -> BoxFuture<'a, Option<Used>>;

    /// Adds to the levels in the background.
    fn add(&self, user: &str, allowance: Allowance, added: Used);
}

/// What each user has used lately.
#[derive(Default)]
pub(crate) struct Meters {
    users: Mutex<HashMap<String, Meter>>,
    call_ended: Notify,
}

struct Meter {
    allowance: Allowance,
    updated: Instant,
    calls: f64,
    fuel: f64,
    running: usize,
}

impl Meter {
    fn drain(&mut self, now: Instant) {
        let seconds = now.saturating_duration_since(self.updated).as_secs_f64();
        let left = |used: f64, rate: Option<Rate>| {
            rate.map_or(0.0, |it| (used - it.per_second() * seconds).max(0.0))
        };
        (self.calls, self.fuel) =
            (left(self.calls, self.allowance.calls), left(self.fuel, self.allowance.fuel));
        self.updated = now;
    }

    fn is_empty(&self) -> bool {
        self.calls == 0.0 && self.fuel == 0.0 && self.running == 0
    }

    fn has_room(&self) -> bool {
        self.allowance.concurrency.is_none_or(|limit| self.running < limit)
    }

    /// Of several limits, it names the one with the longest wait.
    fn refusal(&self, needs_room: bool) -> Option<Error> {
        let exceeded = |used: f64, rate: Option<Rate>, unit: &str| {
            let (rate, excess) = (rate?, used + 1.0 - rate?.amount as f64);
            (excess > 0.0).then(|| {
                let (amount, period) = (rate.amount, humantime::format_duration(rate.period));
                Error::retry_later(
                    format_args!(
                        "this user has reached their limit on {unit}, which is {amount} in {period}"
                    ),
                    Duration::try_from_secs_f64(excess / rate.per_second()).unwrap_or(Duration::MAX),
                )
            })
        };
        let crowded = self.allowance.concurrency.filter(|_| needs_room && !self.has_room()).map(|limit| {
            let cause = format_args!("this user has reached their limit on calls at once, which is {limit}");
            Error::retry_later(cause, RETRY_WHEN_RUNNING)
        });
        let Allowance { calls, fuel, .. } = self.allowance;
        let refusals = [crowded, exceeded(self.calls, calls, "calls"), exceeded(self.fuel, fuel, "fuel")];
        refusals.into_iter().flatten().max_by_key(Error::retry_after)
    }
}

impl Meters {
    /// Counts a call, unless the user has reached a limit. A call that is refused counts for nothing.
    pub fn admit<'a>(&'a self, user: &'a str, allowance: Allowance) -> Result<Permit<'a>, Error> {
        self.admit_at(user, allowance, Instant::now())
    }

    /// Like [`admit`](Meters::admit), but the call does not count as running until it [resumes](Permit::resume).
    pub fn admit_paused<'a>(&'a self, user: &'a str, allowance: Allowance) -> Result<Permit<'a>, Error> {
        self.count(user, allowance, Instant::now(), false)
    }

    fn admit_at<'a>(
        &'a self,
        user: &'a str,
        allowance: Allowance,
        now: Instant,
    ) -> Result<Permit<'a>, Error> {
        self.count(user, allowance, now, true)
    }

    fn count<'a>(
        &'a self,
        user: &'a str,
        allowance: Allowance,
        now: Instant,
        is_running: bool,
    ) -> Result<Permit<'a>, Error> {
        self.change(user, allowance, now, |meter| {
            meter.allowance = allowance;
            meter.refusal(is_running).map_or(Ok(()), Err).map(|()| {
                meter.calls += 1.0;
                meter.running += usize::from(is_running);
            })
        })?;
        Ok(Permit { meters: self, user, allowance, is_running, account: None, fleet: None })
    }

    fn change<T>(
        &self,
        user: &str,
        allowance: Allowance,
        now: Instant,
        edit: impl FnOnce(&mut Meter) -> T,
    ) -> T {
        let mut users = lock(&self.users);
        if let Some(meter) = users.get_mut(user) {
            meter.drain(now);
            return edit(meter);
        }
        // Forgetting idle users only when the map would grow keeps this quick.
        if users.len() == users.capacity() {
            users.retain(|_, meter| {
                meter.drain(now);
                !meter.is_empty()
            });
            let remaining = users.len();
            users.reserve(remaining);
        }
        let meter = Meter { allowance, updated: now, calls: 0.0, fuel: 0.0, running: 0 };
        edit(users.entry(user.to_owned()).or_insert(meter))
    }
}

/// One of a user's running calls. Dropping it counts the fuel that the call has used, however it ended.
pub(crate) struct Permit<'a> {
    meters: &'a Meters,
    user: &'a str,
    allowance: Allowance,
    is_running: bool,
    pub account: Option<Account>,
    /// Set if the call has been counted there.
    fleet: Option<Arc<dyn FleetMeters>>,
}

impl Permit<'_> {
    /// Counts the call for all replicas, unless together they have reached one of the user's rates.
    pub async fn join(&mut self, fleet: &Arc<dyn FleetMeters>) -> Result<(), Error> {
        let allowance = Allowance { concurrency: None, ..self.allowance };
        if allowance == Allowance::default() {
            return Ok(());
        }
        let Some(Used { calls, fuel }) = fleet.admit(self.user, allowance).await else { return Ok(()) };
        if let Some(refusal) =
            (Meter { allowance, updated: Instant::now(), calls, fuel, running: 0 }).refusal(false)
        {
            self.refund();
            return Err(refusal);
        }
        self.fleet = Some(fleet.clone());
        Ok(())
    }

    /// Stops counting the call as running, so that the user can make others while it waits.
    pub fn pause(&mut self) {
        self.end_run(0);
    }

    /// Takes the call back from the user's rate, because it will be made again.
    pub fn refund(&self) {
        self.meters.change(self.user, self.allowance, Instant::now(), |meter| {
            meter.calls = (meter.calls - 1.0).max(0.0)
        });
        if let Some(fleet) = &self.fleet {
            fleet.add(self.user, self.allowance, Used { calls: -1.0, fuel: 0.0 });
        }
    }

    /// Waits until the call can count as running again.
    pub async fn resume(&mut self) {
        while !self.is_running {
            let mut ended = pin!(self.meters.call_ended.notified());
            ended.as_mut().enable();
            self.is_running = self.meters.change(self.user, self.allowance, Instant::now(), |meter| {
                let has_room = meter.has_room();
                meter.running += usize::from(has_room);
                has_room
            });
            if !self.is_running {
                ended.await;
            }
        }
    }

    fn end_run(&mut self, fuel: u64) {
        let was_running = std::mem::take(&mut self.is_running);
        self.meters.change(self.user, self.allowance, Instant::now(), |meter| {
            meter.running -= usize::from(was_running);
            meter.fuel += fuel as f64;
        });
        if let Some(fleet) = self.fleet.as_ref().filter(|_| fuel > 0 && self.allowance.fuel.is_some()) {
            fleet.add(self.user, self.allowance, Used { calls: 0.0, fuel: fuel as f64 });
        }
        if self.allowance.concurrency.is_some() {
            self.meters.call_ended.notify_waiters();
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.end_run(self.account.as_ref().map_or(0, Account::fuel));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::admission::Party;

    const HOUR: Duration = Duration::from_secs(3600);

    fn hourly(amount: u64) -> Option<Rate> {
        Some(Rate { amount, period: HOUR })
    }

    #[test]
    fn a_call_is_admitted_once_the_advised_wait_is_over_and_no_sooner() {
        let (meters, start) = (Meters::default(), Instant::now() + HOUR);
        let allowance = Allowance { calls: hourly(4), ..Allowance::default() };
        let at = |seconds| meters.admit_at("ada", allowance, start + Duration::from_secs(seconds));
        let _burst = [0; 4].map(|seconds| at(seconds).ok().unwrap());
        assert_eq!(at(0).err().unwrap().retry_after(), Some(HOUR / 4));
        assert!(meters.admit_at("bob", allowance, start).is_ok());
        assert!(at(898).is_err() && at(901).is_ok());
    }

    #[test]
    fn fuel_beyond_the_budget_must_be_waited_off_unless_the_budget_is_raised() {
        let (meters, account) = (Meters::default(), Account::of(Party::new("a", "p")));
        let budget = |amount| Allowance { fuel: hourly(amount), ..Allowance::default() };
        account.count_fuel(3_000_000);
        meters.admit("ada", budget(1_000_000)).ok().unwrap().account = Some(account);
        let wait = meters.admit("ada", budget(1_000_000)).err().unwrap().retry_after().unwrap();
        assert!(wait > HOUR && wait < 3 * HOUR, "{wait:?}");
        assert!(meters.admit("ada", budget(4_000_000)).is_ok());
    }

    #[test]
    fn a_paused_call_lends_its_place_and_waits_to_get_it_back() {
        let (meters, allowance) =
            (Meters::default(), Allowance { concurrency: Some(1), ..Allowance::default() });
        let mut first = meters.admit("ada", allowance).ok().unwrap();
        assert!(meters.admit("ada", allowance).is_err());
        first.pause();
        let second = meters.admit("ada", allowance).ok().unwrap();
        let mut resuming = Box::pin(first.resume());
        assert!(resuming.as_mut().now_or_never().is_none());
        drop(second);
        assert!(resuming.now_or_never().is_some() && meters.admit("ada", allowance).is_err());
    }

    #[test]
    fn idle_users_are_forgotten() {
        let (meters, allowance) =
            (Meters::default(), Allowance { concurrency: Some(1), ..Allowance::default() });
        for user in 0..10_000 {
            assert!(meters.admit(&user.to_string(), allowance).is_ok());
        }
        assert!(lock(&meters.users).len() < 10);
    }
}
