//! Enforces a call's memory limit, and counts the instance against the process's budget.

use std::future::poll_fn;
use std::task::Poll;

use wasmtime::ResourceLimiterAsync;

use super::engine::KEEP_RESIDENT;
use crate::admission::Charge;
use crate::tool::{BoxFuture, Error};

/// Limits the sum of an instance's memories and tables. wasmtime's own limiter applies to each memory
/// separately, and to no table.
pub(super) struct MemoryLimiter {
    limit: usize,
    pub used: usize,
    /// A guest sees a refusal only as -1, and then fails in its own way. This keeps the real cause.
    pub was_refused: bool,
    /// An instance is not counted until it has a call.
    charge: Option<Charge>,
}

impl MemoryLimiter {
    pub fn new(limit: usize, charge: Option<Charge>) -> MemoryLimiter {
        MemoryLimiter { limit, used: 0, was_refused: false, charge }
    }

    /// Puts an instance that exists already under its call's limit. [`count`](Self::count) must follow.
    pub fn adopt(&mut self, limit: usize, charge: Charge) {
        (self.limit, self.charge) = (limit, Some(charge));
    }

    pub async fn count(&mut self) -> Result<(), Error> {
        self.resize(self.used).await
    }

    async fn resize(&mut self, size: usize) -> Result<(), Error> {
        if let Some(charge) = &mut self.charge {
            charge.resize(size.saturating_sub(KEEP_RESIDENT)).await?;
        }
        self.used = size;
        Ok(())
    }

    /// The usual futures have no size, so boxing them allocates nothing.
    fn grow(&mut self, bytes: usize) -> BoxFuture<'_, wasmtime::Result<bool>> {
        let wanted = self.used.saturating_add(bytes);
        if wanted > self.limit {
            self.was_refused = true;
            return Box::pin(poll_fn(|_| Poll::Ready(Ok(false))));
        }
        // The pool keeps this much for each slot whether or not a call uses it.
        if wanted <= KEEP_RESIDENT {
            self.used = wanted;
            return Box::pin(poll_fn(|_| Poll::Ready(Ok(true))));
        }
        Box::pin(async move { Ok(self.resize(wanted).await.map(|()| true)?) })
    }
}

impl ResourceLimiterAsync for MemoryLimiter {
    fn memory_growing<'limiter: 'future, 'future>(
        &'limiter mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> BoxFuture<'future, wasmtime::Result<bool>> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing<'limiter: 'future, 'future>(
        &'limiter mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> BoxFuture<'future, wasmtime::Result<bool>> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    // Nothing is subtracted from `used` here. wasmtime also calls this for a request so large that it
    // skipped `memory_growing`, and refunding an earlier request then would let a guest exceed its limit.
    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.was_refused = true;
        Ok(())
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admission::{Account, Party};

    fn limiter(limit: usize) -> MemoryLimiter {
        MemoryLimiter::new(limit, Some(Account::of(Party::new("a", "p")).memory()))
    }

    #[tokio::test]
    async fn memories_and_tables_share_one_limit() {
        let mut limiter = limiter(1000 + size_of::<usize>());
        assert!(limiter.memory_growing(0, 600, None).await.unwrap());
        assert!(limiter.memory_growing(0, 400, None).await.unwrap());
        assert!(limiter.table_growing(0, 1, None).await.unwrap() && !limiter.was_refused);
        assert!(!limiter.table_growing(1, 2, None).await.unwrap() && limiter.was_refused);
        assert_eq!(limiter.used, limiter.limit);
    }

    #[tokio::test]
    async fn a_failed_growth_is_not_refunded() {
        let mut limiter = limiter(1000);
        assert!(limiter.memory_growing(0, 1000, None).await.unwrap());
        limiter.memory_grow_failed(wasmtime::format_err!("too large")).unwrap();
        assert!(!limiter.memory_growing(1000, 1001, None).await.unwrap());
    }
}
