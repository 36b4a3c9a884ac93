//! Keeps the calls to an MCP server from overwriting each other's files. The server was written to be one
//! process, so any lock that it takes is in its memory, of which each call has its own copy.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::tool::{Error, ErrorKind};

/// A reader takes one permit and a writer takes all, so this need only exceed the calls that can run at once.
const PERMITS: u32 = 1 << 20;

pub(super) struct FileTurns(Semaphore);

impl FileTurns {
    pub fn new() -> FileTurns {
        FileTurns(Semaphore::new(PERMITS as usize))
    }

    /// Read-only calls run together, and any other call runs alone. They go in the order that they came.
    pub async fn wait(&self, is_read_only: bool, limit: Duration) -> Result<SemaphorePermit<'_>, Error> {
        let turn =
            tokio::time::timeout(limit, self.0.acquire_many(if is_read_only { 1 } else { PERMITS })).await;
        let busy = || Error::new(ErrorKind::Busy, "other calls were using the server's files; try again");
        turn.ok().and_then(Result::ok).ok_or_else(busy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn readers_share_and_a_writer_is_alone() {
        let turns = FileTurns::new();
        let wait = |is_read_only| turns.wait(is_read_only, Duration::ZERO);
        let readers = (wait(true).await.unwrap(), wait(true).await.unwrap());
        assert_eq!(wait(false).await.unwrap_err().kind(), ErrorKind::Busy);
        drop(readers);
        let _writer = wait(false).await.unwrap();
        assert!(wait(true).await.is_err() && wait(false).await.is_err());
    }
}
