//! Limits how many calls run at once, and how many wait. wasmtime's pool of instances returns an
//! error when it is full, so calls wait here instead.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::tool::{Error, ErrorKind};

pub(super) struct Queue {
    running: Semaphore,
    waiting_to_run: AtomicUsize,
    waiting_for_code: AtomicUsize,
    max_running: usize,
    max_waiting: usize,
}

impl Queue {
    pub fn new(max_running: usize, max_waiting: usize) -> Queue {
        Queue {
            running: Semaphore::new(max_running),
            waiting_to_run: AtomicUsize::new(0),
            waiting_for_code: AtomicUsize::new(0),
            max_running,
            max_waiting,
        }
    }

    /// Waits for a permit to run, or fails with `busy` if too many calls are waiting already.
    pub async fn enter(&self) -> Result<SemaphorePermit<'_>, Error> {
        if let Ok(permit) = self.running.try_acquire() {
            return Ok(permit);
        }
        let _waiter = self.add_waiter(&self.waiting_to_run, self.max_waiting)?;
        self.running.acquire().await.map_err(|_| self.busy())
    }

    /// Counts a call whose code is being loaded or compiled. Such a call takes no permit to run,
    /// because one plugin's compile would then block every other plugin.
    pub fn wait_for_code(&self) -> Result<Waiter<'_>, Error> {
        self.add_waiter(&self.waiting_for_code, self.max_running.saturating_add(self.max_waiting))
    }

    fn add_waiter<'a>(&self, count: &'a AtomicUsize, limit: usize) -> Result<Waiter<'a>, Error> {
        let waiter = Waiter(count);
        if count.fetch_add(1, Ordering::Relaxed) < limit { Ok(waiter) } else { Err(self.busy()) }
    }

    fn busy(&self) -> Error {
        let Queue { max_running, max_waiting, .. } = self;
        let cause = format_args!(
            "the host is at its limit of {max_running} running and {max_waiting} waiting calls; try again shortly"
        );
        Error::new(ErrorKind::Busy, cause)
    }
}

/// Counts a call as waiting until it is dropped, which also covers a call that is cancelled.
pub(super) struct Waiter<'a>(&'a AtomicUsize);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_full_queue_is_busy_until_a_waiting_call_is_cancelled() {
        let queue = Queue::new(1, 1);
        let running = queue.enter().now_or_never().unwrap().unwrap();
        let mut cancelled = Box::pin(queue.enter());
        assert!(cancelled.as_mut().now_or_never().is_none());
        assert_eq!(queue.enter().now_or_never().unwrap().unwrap_err().kind(), ErrorKind::Busy);

        drop(cancelled);
        let mut waiting = Box::pin(queue.enter());
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(running);
        assert!(waiting.now_or_never().unwrap().is_ok());
    }

    #[test]
    fn calls_that_wait_for_code_are_bounded_and_block_no_other_call() {
        let queue = Queue::new(1, 1);
        let _waiters = [queue.wait_for_code().unwrap(), queue.wait_for_code().unwrap()];
        assert!(queue.wait_for_code().is_err());
        assert!(queue.enter().now_or_never().unwrap().is_ok());
    }
}
