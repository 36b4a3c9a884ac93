//! Who holds how much of one resource, and how much of it they must leave for others.
//!
//! Nothing can be taken back from a call that sleeps, so a fair order alone would leave a newcomer
//! waiting for a timeout. Instead, whoever holds much must leave as much free, up to a [`Reserve`].
//! Someone who holds little can then always have some at once.

use std::collections::hash_map::Entry;

use super::party::{ByKey, Key, Party};

/// The maximum that one session, and one provider, must leave free. A party leaves the sum.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reserve {
    pub session: usize,
    pub provider: usize,
}

impl Reserve {
    /// About an eighth of some places. Fewer than eight are too few to keep any free.
    pub fn of_places(places: usize) -> Reserve {
        match places {
            ..8 => Reserve::default(),
            _ => Reserve { session: (places * 5).div_ceil(64), provider: (places * 3).div_ceil(64) },
        }
    }

    /// How much must stay free once a session and a provider hold these amounts. Their first unit
    /// is not counted, so that the last place can be used.
    pub(super) fn against(self, session: usize, provider: usize) -> usize {
        session.saturating_sub(1).min(self.session) + provider.saturating_sub(1).min(self.provider)
    }
}

#[derive(Default)]
pub(crate) struct Shares {
    pub total: usize,
    used: usize,
    /// What one party holds that is not in the maps. A host with one call at a time never needs them.
    first: Option<(Party, usize)>,
    sessions: ByKey<Key, usize>,
    providers: ByKey<Key, usize>,
}

impl Shares {
    pub fn new(total: usize) -> Shares {
        Shares { total, ..Shares::default() }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn free(&self) -> usize {
        self.total.saturating_sub(self.used)
    }

    /// What the party's session holds in all, and what its provider does.
    pub fn held(&self, party: Party) -> (usize, usize) {
        let of = |holders: &ByKey<Key, usize>, key| holders.get(&key).copied().unwrap_or(0);
        let (first, amount) = self.first.unwrap_or((party, 0));
        (
            of(&self.sessions, party.session) + if first.session == party.session { amount } else { 0 },
            of(&self.providers, party.provider) + if first.provider == party.provider { amount } else { 0 },
        )
    }

    pub fn allows(&self, party: Party, amount: usize, reserve: Reserve) -> bool {
        let Some(left) = self.free().checked_sub(amount) else { return false };
        left >= reserve.session + reserve.provider || {
            let (session, provider) = self.held(party);
            left >= reserve.against(session + amount, provider + amount)
        }
    }

    pub fn take(&mut self, party: Party, amount: usize) {
        self.used += amount;
        if self.first.is_none() {
            self.first = Some((party, amount));
            return;
        }
        *self.sessions.entry(party.session).or_default() += amount;
        *self.providers.entry(party.provider).or_default() += amount;
    }

    pub fn give_back(&mut self, party: Party, mut amount: usize) {
        self.used -= amount;
        if let Some((_, held)) = self.first.take_if(|(first, _)| *first == party) {
            if held >= amount {
                self.first = Some((party, held - amount)).filter(|_| held > amount);
                return;
            }
            amount -= held;
        }
        for (holders, key) in [(&mut self.sessions, party.session), (&mut self.providers, party.provider)] {
            if let Entry::Occupied(mut held) = holders.entry(key) {
                *held.get_mut() -= amount;
                if *held.get() == 0 {
                    held.remove();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lets each party in turn take a place, until none can.
    fn flooded_by(places: usize, parties: &[Party]) -> Shares {
        let mut shares = Shares::new(places);
        for party in parties.iter().cycle().take(places * parties.len()) {
            if shares.allows(*party, 1, Reserve::of_places(places)) {
                shares.take(*party, 1);
            }
        }
        shares
    }

    #[test]
    fn one_sessions_flood_of_one_plugin_leaves_a_place_for_any_other_party() {
        for places in 8..200 {
            let shares = flooded_by(places, &[Party::new("a", "p")]);
            for other in [Party::new("b", "p"), Party::new("a", "q"), Party::new("b", "q")] {
                assert!(shares.allows(other, 1, Reserve::of_places(places)), "{places} places");
            }
        }
        assert_eq!(
            [1, 7, 8, 64].map(|places| flooded_by(places, &[Party::new("a", "p")]).used()),
            [1, 7, 6, 56]
        );
    }

    #[test]
    fn a_flood_from_many_sessions_leaves_a_place_for_another_plugin() {
        let sessions: Vec<_> = (0..100).map(|session| Party::new(session, "p")).collect();
        assert!(flooded_by(64, &sessions).allows(Party::new("b", "q"), 1, Reserve::of_places(64)));
    }

    #[test]
    fn a_flood_of_many_plugins_leaves_another_session_a_place_in_each() {
        for plugins in [2, 10, 100] {
            let parties: Vec<_> = (0..plugins).map(|plugin| Party::new("a", &format!("{plugin}"))).collect();
            assert!(flooded_by(64, &parties).allows(Party::new("b", "0"), 1, Reserve::of_places(64)));
        }
    }

    #[test]
    fn nothing_is_remembered_of_a_party_that_holds_nothing() {
        let (mut shares, party) = (Shares::new(10), Party::new("a", "p"));
        shares.take(party, 2);
        shares.take(party, 2);
        shares.give_back(party, 1);
        assert_eq!((shares.held(party), shares.free()), ((3, 3), 7));
        shares.give_back(party, 3);
        assert!(shares.first.is_none() && shares.sessions.is_empty() && shares.providers.is_empty());
    }
}
