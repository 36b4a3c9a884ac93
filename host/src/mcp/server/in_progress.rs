//! Shares a transport's room for requests. Each one in progress takes a connection over HTTP, and on
//! stdio a place in what is read, whatever kind of tool it is for.

use std::sync::{Arc, Mutex};

use crate::admission::{Budget, Party, Reserve, Shares};
use crate::tool::{Error, ErrorKind, lock};

pub struct InProgress(Arc<Mutex<Shares>>);

/// Counts a request until it is dropped.
pub struct Admitted(Arc<Mutex<Shares>>, Party);

impl InProgress {
    /// Some of the transport's `capacity` stays unused, so that it can always take a request and refuse it.
    pub fn new(capacity: usize) -> InProgress {
        InProgress(Arc::new(Mutex::new(Shares::new(capacity - capacity / 32))))
    }

    pub fn admit(&self, party: Party) -> Result<Admitted, Error> {
        let mut shares = lock(&self.0);
        if !shares.allows(party, 1, Reserve::of_places(shares.total))
            || is_short_of_descriptors(&shares, party)
        {
            let cause =
                format_args!("the server has {} requests in progress; try again shortly", shares.used());
            return Err(Error::new(ErrorKind::Busy, cause));
        }
        shares.take(party, 1);
        Ok(Admitted(self.0.clone(), party))
    }
}

/// Running calls may have taken the descriptors that further connections would need. Then whoever has many
/// requests is refused, while there are still some for others to connect with.
fn is_short_of_descriptors(shares: &Shares, party: Party) -> bool {
    let (session, provider) = shares.held(party);
    session + provider > 0 && {
        let total = Budget::current().descriptors;
        let kept_free = session.min(total / 32) + provider.min(total / 32);
        total.saturating_sub(Budget::in_use().descriptors) < kept_free
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        lock(&self.0).give_back(self.1, 1);
    }
}
