//! Skips a guest's yields until it has had the thread for a slice of time.
//!
//! Tokio answers a yield by waking another thread to share the work. An interpreter burns fuel so fast that
//! this would slow it by a fifth. A longer interval of fuel would not do, as other code burns it slowly.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::AcqRel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;

/// Long enough for a small call in an interpreter, which then ends without leaving its thread.
const FIRST_SLICE: Duration = Duration::from_micros(500);
const SLICE: Duration = Duration::from_micros(75);

const POLLING: u8 = 0;
const WAITING: u8 = 1;
const WOKEN: u8 = 2;

/// Passes a wake-up on to the task, unless it comes while the guest is being polled.
#[derive(Default)]
struct Relay {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, AcqRel) == WAITING {
            self.task.wake();
        }
    }
}

pub(super) fn in_slices<F: Future>(mut guest: Pin<&mut F>) -> impl Future<Output = F::Output> {
    let relay = Arc::new(Relay::default());
    let (waker, mut next_slice) = (Waker::from(relay.clone()), FIRST_SLICE);
    poll_fn(move |task| {
        let (started, slice) = (Instant::now(), std::mem::replace(&mut next_slice, SLICE));
        loop {
            relay.state.swap(POLLING, AcqRel);
            if let Poll::Ready(output) = guest.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Poll::Ready(output);
            }
            relay.task.register(task.waker());
            if relay.state.swap(WAITING, AcqRel) != WOKEN {
                return Poll::Pending;
            }
            if started.elapsed() > slice {
                task.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
    })
}

/// Sends the task to the back of its thread's queue. Tokio's `yield_now` would not: on a runtime that checks for I/O
/// after every poll, as the command's does, it runs the task again before all that are waiting.
pub(super) fn let_others_run() -> impl Future<Output = ()> {
    let mut has_yielded = false;
    poll_fn(move |task| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
}
