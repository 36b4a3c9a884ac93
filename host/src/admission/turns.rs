//! A fixed number of running places, and the queue for them. Both are shared fairly.
//!
//! A free place goes to the party that runs least, and among equals to each in turn. A full queue
//! makes room for a newcomer by refusing the latest call of the party that waits most.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::sync::oneshot;

use super::party::{ByKey, Key, Party};
use super::shares::{Reserve, Shares};
use crate::tool::lock;

pub(crate) struct Turns(Mutex<State>);

/// The queue has no room for the call.
#[derive(Debug)]
pub(crate) struct Full;

/// The right to run, until it is dropped.
pub(crate) struct Place<'a> {
    turns: &'a Turns,
    party: Party,
}

#[derive(Default)]
struct State {
    running: Shares,
    running_reserve: Reserve,
    /// The calls that have [stepped aside](Turns::step_aside).
    aside: Shares,
    /// The maximum of those and the running calls together, and the part of it that stays free.
    max_started: usize,
    started_reserve: Reserve,
    /// The calls that wait to start.
    waiting: Shares,
    lines: ByKey<Party, Line>,
    /// When each waiting session and provider joined the queue, or was last served.
    session_turns: ByKey<Key, u64>,
    provider_turns: ByKey<Key, u64>,
    clock: u64,
}

struct Line {
    turn: u64,
    waiters: VecDeque<Waiter>,
}

struct Waiter {
    ticket: u64,
    has_started: bool,
    /// Dropping it refuses the call.
    admit: oneshot::Sender<()>,
}

impl Turns {
    /// `aside` more calls may have started than there are `places`, if they have stepped aside.
    pub fn new(places: usize, aside: usize, queue: usize) -> Turns {
        let reserve = |places| {
            // A call that is kept from a free place must wait, so that takes room in the queue.
            Some(Reserve::of_places(places))
                .filter(|it| it.session + it.provider <= queue)
                .unwrap_or_default()
        };
        let turns = Turns::with_reserve(places, reserve(places));
        let mut state = lock(&turns.0);
        (state.max_started, state.waiting.total) = (places + aside, queue);
        state.started_reserve = reserve(places + aside);
        drop(state);
        turns
    }

    /// The queue has no limit.
    pub(super) fn with_reserve(places: usize, reserve: Reserve) -> Turns {
        Turns(Mutex::new(State {
            running: Shares::new(places),
            running_reserve: reserve,
            max_started: places,
            waiting: Shares::new(usize::MAX),
            ..State::default()
        }))
    }

    /// The number of places, and the length of the queue.
    pub fn limits(&self) -> (usize, usize) {
        let state = lock(&self.0);
        (state.running.total, state.waiting.total)
    }

    pub fn try_enter(&self, party: Party) -> Option<Place<'_>> {
        let is_admitted = lock(&self.0).try_admit(party, false);
        is_admitted.then(|| Place { turns: self, party })
    }

    pub async fn enter(&self, party: Party) -> Result<Place<'_>, Full> {
        self.admission(party, false).await.map(|()| Place { turns: self, party })
    }

    /// Lets another call use this party's place while `wait` is pending. The party must hold one.
    pub async fn step_aside<T>(&self, party: Party, wait: impl Future<Output = T>) -> T {
        /// Restores the count if the call is cancelled, because its `Place` will give one back.
        struct Aside<'a>(&'a Turns, Party);

        impl Drop for Aside<'_> {
            fn drop(&mut self) {
                lock(&self.0.0).admit(self.1, true);
            }
        }

        self.change(|state| state.release(party, true));
        let aside = Aside(self, party);
        let outcome = wait.await;
        // A call that has started is never refused.
        if self.admission(party, true).await.is_ok() {
            std::mem::forget(aside);
        }
        outcome
    }

    /// Like [`step_aside`](Turns::step_aside), for a call whose instance has room of its own. It then keeps no
    /// other call from starting, which it may be waiting for.
    pub async fn step_outside<T>(&self, party: Party, wait: impl Future<Output = T>) -> T {
        struct Outside<'a>(&'a Turns);

        impl Drop for Outside<'_> {
            fn drop(&mut self) {
                lock(&self.0.0).max_started -= 1;
            }
        }

        lock(&self.0).max_started += 1;
        let _outside = Outside(self);
        self.step_aside(party, wait).await
    }

    async fn admission(&self, party: Party, has_started: bool) -> Result<(), Full> {
        let mut waiting = {
            let mut state = lock(&self.0);
            if state.try_admit(party, has_started) {
                return Ok(());
            }
            if !has_started {
                state.make_room(party)?;
            }
            let (admit, admitted) = oneshot::channel();
            let ticket = state.join(party, has_started, admit);
            Waiting { turns: self, party, ticket, has_started, admitted }
        };
        (&mut waiting.admitted).await.map_err(|_| Full)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.0);
        change(&mut state);
        while let Some(party) = state.next_party() {
            state.serve(party);
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.turns.change(|state| state.release(self.party, false));
    }
}

/// Leaves the queue when the call is cancelled, or returns a place that came too late.
struct Waiting<'a> {
    turns: &'a Turns,
    party: Party,
    ticket: u64,
    has_started: bool,
    admitted: oneshot::Receiver<()>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if self.admitted.is_terminated() {
            return;
        }
        self.turns.change(|state| {
            let line = state.lines.get(&self.party);
            match line.and_then(|line| line.waiters.iter().position(|it| it.ticket == self.ticket)) {
                Some(position) => drop(state.leave(self.party, position)),
                None if self.admitted.try_recv().is_ok() => state.release(self.party, self.has_started),
                None => {}
            }
        });
    }
}

impl State {
    fn allows(&self, party: Party, has_started: bool) -> bool {
        self.running.allows(party, 1, self.running_reserve)
            && (has_started || self.aside.used() == 0 || self.has_room_to_start(party))
    }

    fn has_room_to_start(&self, party: Party) -> bool {
        let (running, aside) = (self.running.held(party), self.aside.held(party));
        let kept_free = self.started_reserve.against(running.0 + aside.0 + 1, running.1 + aside.1 + 1);
        self.running.used() + self.aside.used() + kept_free < self.max_started
    }

    fn try_admit(&mut self, party: Party, has_started: bool) -> bool {
        let is_allowed = self.allows(party, has_started);
        if is_allowed {
            self.admit(party, has_started);
        }
        is_allowed
    }

    fn admit(&mut self, party: Party, has_started: bool) {
        self.running.take(party, 1);
        if has_started {
            self.aside.give_back(party, 1);
        }
    }

    fn release(&mut self, party: Party, stays_started: bool) {
        self.running.give_back(party, 1);
        if stays_started {
            self.aside.take(party, 1);
        }
    }

    fn make_room(&mut self, newcomer: Party) -> Result<(), Full> {
        // Places that are kept free lengthen the queue, so that keeping them refuses no call.
        let kept_free = self.running.free().min(self.running_reserve.session + self.running_reserve.provider);
        if self.waiting.used() < self.waiting.total.saturating_add(kept_free) {
            return Ok(());
        }
        let weight = |party| {
            let (session, provider) = self.waiting.held(party);
            session + provider
        };
        let refusable =
            self.lines.iter().filter(|(_, line)| line.waiters.back().is_some_and(|it| !it.has_started));
        let heaviest = refusable.max_by_key(|(party, _)| weight(**party));
        // The exchange moves two from one weight to the other, so a smaller difference gains nothing.
        let (party, line) =
            heaviest.filter(|(party, _)| weight(**party) > weight(newcomer) + 2).ok_or(Full)?;
        self.leave(*party, line.waiters.len() - 1);
        Ok(())
    }

    /// A call that has started goes to the front of its line, since it may hold a lock.
    fn join(&mut self, party: Party, has_started: bool, admit: oneshot::Sender<()>) -> u64 {
        self.clock += 1;
        let ticket = self.clock;
        let line = self.lines.entry(party).or_insert_with(|| Line { turn: ticket, waiters: VecDeque::new() });
        let position = match has_started {
            true => line.waiters.iter().take_while(|it| it.has_started).count(),
            false => line.waiters.len(),
        };
        line.waiters.insert(position, Waiter { ticket, has_started, admit });
        if !has_started {
            self.waiting.take(party, 1);
            self.session_turns.entry(party.session).or_insert(ticket);
            self.provider_turns.entry(party.provider).or_insert(ticket);
        }
        ticket
    }

    fn leave(&mut self, party: Party, position: usize) -> Option<Waiter> {
        let line = self.lines.get_mut(&party)?;
        let waiter = line.waiters.remove(position)?;
        if line.waiters.is_empty() {
            self.lines.remove(&party);
        }
        if !waiter.has_started {
            self.waiting.give_back(party, 1);
            let (session, provider) = self.waiting.held(party);
            if session == 0 {
                self.session_turns.remove(&party.session);
            }
            if provider == 0 {
                self.provider_turns.remove(&party.provider);
            }
        }
        Some(waiter)
    }

    fn next_party(&self) -> Option<Party> {
        if self.lines.is_empty() || self.running.free() == 0 {
            return None;
        }
        let priority = |(party, line): (&Party, &Line)| {
            let has_started = line.waiters.front()?.has_started;
            let (session, provider) = self.running.held(*party);
            let turn = self.session_turns.get(&party.session).max(self.provider_turns.get(&party.provider));
            let priority = (!has_started, session + provider, turn, line.turn);
            self.allows(*party, has_started).then_some((priority, *party))
        };
        self.lines.iter().filter_map(priority).min_by_key(|(priority, _)| *priority).map(|(_, party)| party)
    }

    fn serve(&mut self, party: Party) {
        let Some(waiter) = self.leave(party, 0) else { return };
        self.try_admit(party, waiter.has_started);
        // The receiver is alive: `Waiting` leaves the line before it drops that.
        let _ = waiter.admit.send(());
        self.clock += 1;
        let turns = [
            self.lines.get_mut(&party).map(|line| &mut line.turn),
            self.session_turns.get_mut(&party.session),
            self.provider_turns.get_mut(&party.provider),
        ];
        turns.into_iter().flatten().for_each(|turn| *turn = self.clock);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::Pin;

    use futures_util::FutureExt;
    use rand::{RngExt, SeedableRng};

    use super::*;

    type Entering<'a> = Pin<Box<dyn Future<Output = Result<Place<'a>, Full>> + 'a>>;

    /// Joins the queue as the session and the plugin that the two letters of `name` stand for.
    fn queued<'a>(turns: &'a Turns, name: &str) -> Entering<'a> {
        let mut entering: Entering = Box::pin(turns.enter(Party::new(&name[..1], &name[1..])));
        assert!(entering.as_mut().now_or_never().is_none(), "{name} did not wait");
        entering
    }

    /// The order in which one place serves these calls.
    fn order(names: &str) -> String {
        let turns = Turns::new(1, 0, 100);
        let mut place = turns.try_enter(Party::new("first", "first"));
        let mut waiting: Vec<_> = names.split(' ').map(|name| (name, queued(&turns, name))).collect();
        let mut order = Vec::new();
        while place.take().is_some() {
            waiting.retain_mut(|(name, entering)| {
                let Some(entered) = entering.as_mut().now_or_never() else { return true };
                order.push(*name);
                place = entered.ok();
                false
            });
        }
        order.join(" ")
    }

    #[test]
    fn sessions_and_plugins_take_turns() {
        assert_eq!(order("ap ap ap bp bp"), "ap bp ap bp ap");
        assert_eq!(order("ap ap ap aq"), "ap aq ap ap");
        assert_eq!(order("ap bp cp dp eq"), "ap eq bp cp dp");
        assert_eq!(order("ap aq ar as bt"), "ap bt aq ar as");
    }

    #[test]
    fn a_full_queue_refuses_the_latest_call_of_the_party_that_waits_most() {
        let turns = Turns::new(1, 0, 4);
        let _running = turns.try_enter(Party::new("a", "p")).unwrap();
        let mut flood = ["ap"; 4].map(|name| queued(&turns, name));
        assert!(turns.enter(Party::new("a", "p")).now_or_never().unwrap().is_err());
        let _quiet = queued(&turns, "bp");
        let refused = flood.each_mut().map(|call| call.as_mut().now_or_never().is_some_and(|it| it.is_err()));
        assert_eq!(refused, [false, false, false, true]);
    }

    #[test]
    fn keeping_places_free_refuses_no_call() {
        let (turns, party) = (Turns::new(64, 0, 1024), Party::new("a", "p"));
        let running: Vec<_> = std::iter::from_fn(|| turns.try_enter(party)).collect();
        let _waiting: Vec<_> = (running.len()..64 + 1024).map(|_| queued(&turns, "ap")).collect();
        assert!(turns.enter(party).now_or_never().unwrap().is_err());
    }

    #[test]
    fn a_call_that_steps_aside_lends_its_place_and_gets_the_next() {
        let (turns, party) = (Turns::new(1, 1, 4), Party::new("a", "p"));
        let _place = turns.try_enter(party).unwrap();
        let (unlock, locked) = oneshot::channel::<()>();
        let mut aside = Box::pin(turns.step_aside(party, locked));
        assert!(aside.as_mut().now_or_never().is_none());
        let borrowed = turns.try_enter(Party::new("b", "q")).unwrap();
        let mut later = queued(&turns, "cr");

        drop(unlock);
        assert!(aside.as_mut().now_or_never().is_none());
        drop(borrowed);
        assert!(aside.now_or_never().is_some() && later.as_mut().now_or_never().is_none());
    }

    #[test]
    fn no_order_of_calls_and_cancellations_exceeds_or_loses_a_place() {
        let mut random = rand::rngs::StdRng::seed_from_u64(18);
        let (turns, running) = (&Turns::new(8, 3, 6), &std::cell::Cell::new(0));
        let mut calls: Vec<Pin<Box<dyn Future<Output = ()>>>> = Vec::new();
        let pause = async |polls: usize| {
            for _ in 0..polls {
                let mut is_paused = false;
                std::future::poll_fn(|_| match std::mem::replace(&mut is_paused, true) {
                    true => std::task::Poll::Ready(()),
                    false => std::task::Poll::Pending,
                })
                .await;
            }
        };
        struct Counted<'a>(&'a std::cell::Cell<usize>);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                self.0.update(|count| count - 1);
            }
        }
        let run = async move |polls| {
            running.update(|count| count + 1);
            let _counted = Counted(running);
            let started = |state: &State| state.running.used() + state.aside.used();
            assert!(running.get() <= 8 && started(&lock(&turns.0)) <= 11);
            pause(polls).await;
        };
        for _ in 0..20_000 {
            let party = Party::new(random.random_range(0..4), ["p", "q"][random.random_range(0..2)]);
            let polls = random.random_range(0..4);
            if random.random_bool(0.3) {
                calls.push(Box::pin(async move {
                    let Ok(_place) = turns.enter(party).await else { return };
                    run(polls).await;
                    turns.step_aside(party, pause(polls)).await;
                    run(polls).await;
                }));
            } else if !calls.is_empty() {
                let index = random.random_range(0..calls.len());
                if random.random_bool(0.1) || calls[index].as_mut().now_or_never().is_some() {
                    drop(calls.swap_remove(index));
                }
            }
        }
        drop(calls);
        let state = lock(&turns.0);
        assert_eq!([&state.running, &state.aside, &state.waiting].map(Shares::used), [0; 3]);
        assert!(state.lines.is_empty() && state.session_turns.is_empty() && state.provider_turns.is_empty());
    }
}
