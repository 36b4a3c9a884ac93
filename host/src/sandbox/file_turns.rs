//! Keeps the calls to an MCP server from overwriting each other's files. The server was written to be one
//! process, so any lock that it takes is in its memory, of which each call has its own copy.

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::admission::{Account, Turnstile};
use crate::tool::Error;

/// A reader takes one permit and a writer takes all, so this need only exceed the calls that can run at once.
const PERMITS: u32 = 1 << 20;

pub(super) struct FileTurns {
    permits: Semaphore,
    sessions: Turnstile,
}

impl FileTurns {
    pub fn new() -> FileTurns {
        FileTurns { permits: Semaphore::new(PERMITS as usize), sessions: Turnstile::default() }
    }

    /// Read-only calls run together, and any other call runs alone. Sessions take turns, and one session's
    /// calls go in the order that they came.
    pub async fn wait(
        &self,
        is_read_only: bool,
        account: &Account,
    ) -> Result<Option<SemaphorePermit<'_>>, Error> {
        let permits = self.permits.acquire_many(if is_read_only { 1 } else { PERMITS });
        let turn = self.sessions.pass(account.party().session, permits);
        Ok(account.wait_in_line("other calls to finish with the server's files", turn).await?.ok())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::admission::{Party, Patience};
    use crate::tool::ErrorKind;

    #[tokio::test]
    async fn readers_share_and_a_writer_is_alone() {
        let turns = FileTurns::new();
        let account = Account::new(Party::new("a", "p"), Patience::new(None, Some(Duration::ZERO)), None);
        let wait = |is_read_only| turns.wait(is_read_only, &account);
        let readers = (wait(true).await.unwrap(), wait(true).await.unwrap());
        assert_eq!(wait(false).await.unwrap_err().kind(), ErrorKind::Busy);
        drop(readers);
        let _writer = wait(false).await.unwrap();
        assert!(wait(true).await.is_err() && wait(false).await.is_err());
    }
}
