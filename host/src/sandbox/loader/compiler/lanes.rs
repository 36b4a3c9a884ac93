//! Limits how many compiles run at once, so that compiling cannot use all the memory.
//!
//! There are two lanes. A compile may stay in the main lane until it ends. The express lane is for
//! compiles that end quickly, so that a few slow files cannot hold up every other reload.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAIN_PLACES: usize = 3;
const EXPRESS_PLACES: usize = 2;
/// How long a compile that can be stopped may stay in the express lane.
const EXPRESS_TIME: Duration = Duration::from_secs(3);
/// The largest input that may use the express lane if its compile cannot be stopped.
const EXPRESS_SIZE: usize = 1 << 20;

pub struct Lanes {
    main: Arc<Semaphore>,
    express: Arc<Semaphore>,
}

impl Lanes {
    pub fn new() -> Lanes {
        Lanes { main: Semaphore::new(MAIN_PLACES).into(), express: Semaphore::new(EXPRESS_PLACES).into() }
    }

    /// Waits for a place for a compile of `size` bytes that cannot be stopped.
    pub async fn enter(&self, size: usize) -> Option<OwnedSemaphorePermit> {
        tokio::select! {
            biased;
            place = self.main.clone().acquire_owned() => place.ok(),
            place = self.express.clone().acquire_owned(), if size <= EXPRESS_SIZE => place.ok(),
        }
    }

    /// Runs a compile that stops when its future is dropped. If it outstays the express lane, it is
    /// dropped, and `start` is called again when the main lane has room.
    pub async fn run<F: Future>(&self, start: impl Fn() -> F) -> F::Output {
        // One future for the whole wait, so that the compile keeps its position in the queue.
        let mut main = pin!(self.main.acquire());
        let express = tokio::select! {
            biased;
            _place = &mut main => return start().await,
            place = self.express.acquire() => place,
        };
        {
            let mut compile = pin!(start());
            tokio::select! {
                biased;
                outcome = &mut compile => return outcome,
                _place = &mut main => {
                    drop(express);
                    return compile.await;
                }
                () = tokio::time::sleep(EXPRESS_TIME) => drop(express),
            }
        }
        let _place = main.await;
        start().await
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::{pending, ready};

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_small_compile_does_not_wait_for_large_ones() {
        let lanes = Lanes::new();
        let enter = |size| lanes.enter(size).now_or_never();
        let _compiling: Vec<_> = (0..MAIN_PLACES).map(|_| enter(EXPRESS_SIZE + 1).unwrap()).collect();
        assert!(enter(EXPRESS_SIZE + 1).is_none());
        assert!(enter(EXPRESS_SIZE).is_some());
    }

    #[tokio::test]
    async fn a_slow_compile_leaves_the_express_lane_and_starts_again_later() {
        let lanes = Lanes::new();
        let main = lanes.main.acquire_many(MAIN_PLACES as u32).await;
        let starts = Cell::new(0);
        let slow = || {
            lanes.run(|| {
                starts.set(starts.get() + 1);
                pending::<()>()
            })
        };
        let mut slow = pin!(futures_util::future::join_all((0..EXPRESS_PLACES).map(|_| slow())));
        tokio::select! {
            biased;
            _ = &mut slow => unreachable!(),
            () = lanes.run(|| ready(())) => assert_eq!(starts.get(), EXPRESS_PLACES),
        }
        while lanes.express.available_permits() < EXPRESS_PLACES {
            assert!(slow.as_mut().now_or_never().is_none());
            tokio::task::yield_now().await;
        }
        drop(main);
        assert!(slow.now_or_never().is_none());
        assert_eq!(starts.get(), 2 * EXPRESS_PLACES);
    }
}
