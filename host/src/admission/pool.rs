//! One resource of the budget, which calls take in any amounts, and wait for.
//!
//! A call holds what it has while it waits for more, so all may end up waiting for each other. Then
//! one may use half of the reserve. If that is not enough, the call that holds most is rescued: others
//! are refused until it fits, and meanwhile no large claim may take what they free.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::oneshot;

use super::party::Party;
use super::shares::{Reserve, Shares};
use crate::tool::lock;

pub(super) struct Pool(Mutex<State>);

#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub party: Party,
    pub amount: usize,
    /// Tells one call from another.
    pub call: usize,
    /// What the call has already.
    pub held: usize,
}

#[derive(Debug, PartialEq)]
pub(super) enum Shortage {
    /// Others have it.
    Now,
    /// It would not fit even if the call were alone.
    Always,
}

struct State {
    shares: Shares,
    /// The oldest first.
    waiters: Vec<Waiter>,
    /// The part in use that no amount of waiting here will free.
    stalled: usize,
    last_ticket: u64,
    /// The ticket of the waiter that is being rescued, if it still waits.
    rescued: u64,
}

struct Waiter {
    ticket: u64,
    claim: Claim,
    /// Dropping it refuses the claim.
    grant: oneshot::Sender<()>,
}

impl Pool {
    pub fn new(total: usize) -> Pool {
        Pool(Mutex::new(State {
            shares: Shares::new(total),
            waiters: Vec::new(),
            stalled: 0,
            last_ticket: 0,
            rescued: 0,
        }))
    }

    pub fn total(&self) -> usize {
        lock(&self.0).shares.total
    }

    pub fn used(&self) -> usize {
        lock(&self.0).shares.used()
    }

    pub fn set_total(&self, total: usize) {
        self.change(|state| state.shares.total = total);
    }

    pub async fn take(&self, claim: Claim) -> Result<(), Shortage> {
        let mut waiting = {
            let mut state = lock(&self.0);
            let reserve = state.reserve();
            match state.try_take(claim, reserve) {
                Err(Shortage::Now) => {}
                outcome => return outcome,
            }
            let (grant, granted) = oneshot::channel();
            state.last_ticket += 1;
            let ticket = state.last_ticket;
            state.waiters.push(Waiter { ticket, claim, grant });
            state.settle();
            Waiting { pool: self, ticket, claim, granted }
        };
        (&mut waiting.granted).await.map_err(|_| Shortage::Now)
    }

    /// For what cannot wait. It may use half of the reserve.
    pub fn take_now(&self, claim: Claim) -> Result<(), Shortage> {
        let mut state = lock(&self.0);
        let reserve = state.half_reserve();
        state.try_take(claim, reserve)
    }

    /// Counts what is in use already, whether or not it fits.
    pub fn force(&self, party: Party, amount: usize) {
        lock(&self.0).shares.take(party, amount);
    }

    pub fn give_back(&self, party: Party, amount: usize) {
        self.change(|state| state.shares.give_back(party, amount));
    }

    /// Whether the party's session or provider holds more than is free.
    pub fn is_crowded_by(&self, party: Party) -> bool {
        let shares = &lock(&self.0).shares;
        let (session, provider) = shares.held(party);
        session.max(provider) > shares.free()
    }

    /// Marks an amount as held by something that is idle, or that waits for another call.
    pub fn stall(&self, amount: usize) -> Stalled<'_> {
        self.change(|state| state.stalled += amount);
        Stalled(self, amount)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.0);
        change(&mut state);
        state.settle();
    }
}

pub(crate) struct Stalled<'a>(&'a Pool, usize);

impl Drop for Stalled<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).stalled -= self.1;
    }
}

/// Withdraws the claim when its call is cancelled, or returns an amount that came too late.
struct Waiting<'a> {
    pool: &'a Pool,
    ticket: u64,
    claim: Claim,
    granted: oneshot::Receiver<()>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if !self.granted.is_terminated() {
            self.pool.change(|state| {
                state.waiters.retain(|waiter| waiter.ticket != self.ticket);
                if self.granted.try_recv().is_ok() {
                    state.shares.give_back(self.claim.party, self.claim.amount);
                }
            });
        }
    }
}

impl State {
    fn reserve(&self) -> Reserve {
        Reserve { session: self.shares.total / 8, provider: self.shares.total / 16 }
    }

    fn half_reserve(&self) -> Reserve {
        Reserve { session: self.shares.total / 16, provider: self.shares.total / 32 }
    }

    /// Whether one party could hold this much, if nothing else were in use.
    fn could_hold(&self, amount: usize, reserve: Reserve) -> bool {
        amount.saturating_add(reserve.against(amount, amount)) <= self.shares.total
    }

    fn rescued(&self) -> Option<usize> {
        self.waiters.binary_search_by_key(&self.rescued, |waiter| waiter.ticket).ok()
    }

    fn allows(&self, claim: Claim, reserve: Reserve) -> bool {
        self.shares.allows(claim.party, claim.amount, reserve)
            && (claim.amount <= self.shares.total / 32 || self.rescued().is_none())
    }

    fn try_take(&mut self, claim: Claim, reserve: Reserve) -> Result<(), Shortage> {
        if self.allows(claim, reserve) {
            self.shares.take(claim.party, claim.amount);
            Ok(())
        } else if self.could_hold(claim.held.saturating_add(claim.amount), self.half_reserve()) {
            Err(Shortage::Now)
        } else {
            Err(Shortage::Always)
        }
    }

    fn settle(&mut self) {
        while let Some(index) = self.next_waiter() {
            let Waiter { claim, grant, .. } = self.waiters.remove(index);
            self.shares.take(claim.party, claim.amount);
            // The receiver is alive: `Waiting` withdraws the claim before it drops that.
            let _ = grant.send(());
        }
        if self.is_deadlocked(self.half_reserve()) {
            self.refuse_one();
        }
    }

    /// Refuses the newest call of the session that holds most. Its end settles the pool again.
    fn refuse_one(&mut self) {
        if self.rescued().is_none() {
            let could_finish = |Waiter { claim, .. }: &&Waiter| {
                self.could_hold(self.stalled + claim.held + claim.amount, self.half_reserve())
            };
            let nearest = self.waiters.iter().rev().filter(could_finish).max_by_key(|it| it.claim.held);
            self.rescued = nearest.map_or(0, |waiter| waiter.ticket);
        }
        let holders = self.waiters.iter().enumerate().filter(|(_, waiter)| waiter.claim.held > 0);
        let order = |it: &Waiter| (it.ticket != self.rescued, self.shares.held(it.claim.party).0);
        if let Some((index, _)) = holders.max_by_key(|(_, waiter)| order(waiter)) {
            self.waiters.remove(index);
        }
    }

    fn next_waiter(&self) -> Option<usize> {
        let fits = |index: &usize| {
            let Claim { party, amount, .. } = self.waiters[*index].claim;
            self.shares.allows(party, amount, self.half_reserve())
        };
        if let Some(rescued) = self.rescued().filter(fits) {
            return Some(rescued);
        }
        let allowed = |reserve| {
            let claims = self.waiters.iter().map(|waiter| waiter.claim).enumerate();
            claims.filter(move |(_, claim)| self.allows(*claim, reserve))
        };
        // The session that holds least goes first. Within it, the call that is nearest to its end does.
        let order =
            |(_, claim): &(usize, Claim)| (self.shares.held(claim.party).0, std::cmp::Reverse(claim.held));
        let next = allowed(self.reserve()).min_by_key(order).or_else(|| {
            self.is_deadlocked(self.reserve()).then(|| allowed(self.half_reserve()).min_by_key(order))?
        });
        next.map(|(index, _)| index)
    }

    /// Whether no claim would fit even after every call that is not waiting had ended. During a rescue,
    /// only that claim counts.
    fn is_deadlocked(&self, reserve: Reserve) -> bool {
        if self.waiters.is_empty() {
            return false;
        }
        let calls: HashMap<_, _> = self.waiters.iter().map(|it| (it.claim.call, it.claim.held)).collect();
        let stuck = self.stalled + calls.values().sum::<usize>();
        let hopeful = self.rescued().map_or(&self.waiters[..], |index| &self.waiters[index..=index]);
        !hopeful.iter().any(|waiter| self.could_hold(stuck.saturating_add(waiter.claim.amount), reserve))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::join_all;

    use super::*;

    fn claim(session: &str, amount: usize) -> Claim {
        Claim { party: Party::new(session, "p"), amount, call: 0, held: 0 }
    }

    /// Has each call grow by `step` to `size` and then end. Returns how many did, and the peak use.
    async fn grow_together(total: usize, calls: usize, step: usize, size: usize) -> (usize, usize) {
        let (pool, peak) = (&Pool::new(total), &std::cell::Cell::new(0));
        let grow = async |call| {
            let mut claim = Claim { call, ..claim("a", step) };
            while claim.held < size && pool.take(claim).await.is_ok() {
                claim.held += step;
                peak.update(|peak| peak.max(pool.used()));
                tokio::task::yield_now().await;
            }
            pool.give_back(claim.party, claim.held);
            claim.held == size
        };
        let finished = join_all((0..calls).map(grow)).await.into_iter().filter(|it| *it).count();
        assert_eq!(pool.used(), 0);
        (finished, peak.get())
    }

    #[tokio::test]
    async fn calls_that_each_fit_all_finish_by_waiting() {
        assert_eq!(grow_together(1000, 32, 200, 200).await, (32, 800));
        let (finished, peak) = grow_together(512, 17, 1, 60).await;
        assert!(finished == 17 && peak <= 512, "{finished} {peak}");
    }

    #[tokio::test]
    async fn a_deadlock_refuses_calls_until_the_rest_fit() {
        let (finished, peak) = grow_together(1000, 8, 10, 400).await;
        assert!(finished == 4 && peak <= 1000, "{finished} {peak}");
    }

    /// Each request is its own party while it is parsed, and so must leave less free than the calls do.
    #[tokio::test]
    async fn a_stream_of_new_requests_does_not_starve_the_calls_that_need_more() {
        let pool = &Pool::new(500);
        let request = async |call| {
            let parsing = Claim { party: Party::new(call, "incoming"), amount: 80, call, held: 0 };
            pool.take(parsing).await.unwrap();
            tokio::task::yield_now().await;
            let copying = Claim { call, held: 80, ..claim("a", 80) };
            pool.force(copying.party, 80);
            pool.give_back(parsing.party, 80);
            let is_done = pool.take(copying).await.is_ok();
            tokio::task::yield_now().await;
            pool.give_back(copying.party, if is_done { 160 } else { 80 });
            is_done.then_some(call)
        };
        let done: Vec<_> = join_all((0..100).map(request)).await.into_iter().flatten().collect();
        assert!(done.len() >= 30 && done[10] < 50, "{done:?}");
    }

    #[test]
    fn a_session_that_has_its_fill_waits_and_another_does_not() {
        let pool = Pool::new(1600);
        while pool.take(claim("a", 10)).now_or_never().is_some() {}
        assert_eq!(pool.used(), 1300);
        assert_eq!(pool.take(claim("b", 100)).now_or_never(), Some(Ok(())));
    }

    #[test]
    fn what_can_never_fit_is_refused_at_once() {
        let pool = Pool::new(3200);
        assert_eq!(pool.take(claim("a", 2901)).now_or_never(), Some(Err(Shortage::Always)));
        assert_eq!(pool.take(claim("a", usize::MAX)).now_or_never(), Some(Err(Shortage::Always)));
        assert_eq!(pool.take(claim("a", 2900)).now_or_never(), Some(Ok(())));
    }

    #[test]
    fn an_amount_that_comes_after_its_call_was_cancelled_is_returned() {
        let pool = Pool::new(1000);
        pool.force(claim("a", 0).party, 1000);
        let mut waiting = Box::pin(pool.take(claim("b", 100)));
        assert!(waiting.as_mut().now_or_never().is_none());
        pool.give_back(claim("a", 0).party, 1000);
        assert_eq!(pool.used(), 100);
        drop(waiting);
        assert_eq!(pool.used(), 0);
    }
}
