//! Passes a call to the thread that has just finished one.
//!
//! Waking a sleeping thread takes several times as long as a small call. So a thread stays awake briefly
//! after each call, in case the embedder is making one after another.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::runtime::Runtime;

/// How long a thread waits for the next call. Only one waits at a time.
const WAIT: Duration = Duration::from_micros(100);

type Work = BoxFuture<'static, ()>;

#[derive(Clone, Default)]
pub struct Relay(Arc<Mutex<Slot>>);

#[derive(Default)]
struct Slot {
    is_watched: bool,
    work: Option<Work>,
}

impl Relay {
    pub fn run(&self, runtime: &Runtime, work: Work) {
        let mut slot = self.slot();
        if slot.is_watched && slot.work.is_none() {
            slot.work = Some(work);
            return;
        }
        drop(slot);
        let (relay, mut next) = (self.clone(), Some(work));
        runtime.spawn(async move {
            while let Some(work) = next {
                work.await;
                next = relay.watch().await;
            }
        });
    }

    async fn watch(&self) -> Option<Work> {
        if std::mem::replace(&mut self.slot().is_watched, true) {
            return None;
        }
        // An endless series of calls must leave this thread time for the runtime's other work.
        tokio::task::yield_now().await;
        let started = Instant::now();
        loop {
            let mut slot = self.slot();
            if slot.work.is_some() || started.elapsed() > WAIT {
                slot.is_watched = false;
                return slot.work.take();
            }
            drop(slot);
            std::thread::yield_now();
        }
    }

    fn slot(&self) -> MutexGuard<'_, Slot> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
