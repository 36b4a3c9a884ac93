//! Enforces a call's memory limit.

use wasmtime::ResourceLimiter;

/// Limits the sum of an instance's memories and tables. wasmtime's own limiter applies to each memory
/// separately, and to no table.
pub(super) struct MemoryLimiter {
    limit: usize,
    pub used: usize,
    /// A guest sees a refusal only as -1, and then fails in its own way. This keeps the real cause.
    pub was_refused: bool,
}

impl MemoryLimiter {
    pub fn new(limit: usize) -> MemoryLimiter {
        MemoryLimiter { limit, used: 0, was_refused: false }
    }

    fn grow(&mut self, bytes: usize) -> bool {
        let fits = self.used.saturating_add(bytes) <= self.limit;
        if fits {
            self.used += bytes;
        } else {
            self.was_refused = true;
        }
        fits
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(desired.saturating_sub(current)))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>())))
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

    #[test]
    fn memories_and_tables_share_one_limit() {
        let mut limiter = MemoryLimiter::new(1000 + size_of::<usize>());
        assert!(
            limiter.memory_growing(0, 600, None).unwrap() && limiter.memory_growing(0, 400, None).unwrap()
        );
        assert!(limiter.table_growing(0, 1, None).unwrap() && !limiter.was_refused);
        assert!(!limiter.table_growing(1, 2, None).unwrap() && limiter.was_refused);
        assert_eq!(limiter.used, limiter.limit);
    }

    #[test]
    fn a_failed_growth_is_not_refunded() {
        let mut limiter = MemoryLimiter::new(1000);
        assert!(limiter.memory_growing(0, 1000, None).unwrap());
        limiter.memory_grow_failed(wasmtime::format_err!("too large")).unwrap();
        assert!(!limiter.memory_growing(1000, 1001, None).unwrap());
    }
}
