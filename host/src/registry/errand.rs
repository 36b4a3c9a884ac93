//! Runs a future on the caller's own task, but outside its guest.
//!
//! A host function is polled on the guest's stack, of which the guest may have used nearly all, so an inner call must
//! not run there. A task of its own would be safe, but waking another thread takes longer than a small call does.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Mutex;

use tokio::sync::oneshot;

use crate::tool::{BoxFuture, lock};

/// Holds the future that a guest is waiting for, until [`Errand::drive`] takes it.
#[derive(Default)]
pub(crate) struct Errand(Mutex<Option<BoxFuture<'static, ()>>>);

impl Errand {
    /// Has `work` run by the [`drive`](Errand::drive) around this call. It gives `None` if that has ended.
    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Option<T> {
        let (sender, outcome) = oneshot::channel();
        *lock(&self.0) = Some(Box::pin(async { drop(sender.send(work.await)) }));
        outcome.await.ok()
    }

    /// Polls `call`, and any work that it waits for. That work is dropped when this ends.
    pub(super) async fn drive<T>(&self, mut call: Pin<&mut impl Future<Output = T>>) -> T {
        let mut work = None;
        poll_fn(|task| {
            loop {
                let outcome = call.as_mut().poll(task);
                work = lock(&self.0).take().or(work.take());
                if outcome.is_ready() || work.take_if(|work| work.as_mut().poll(task).is_ready()).is_none() {
                    return outcome;
                }
            }
        })
        .await
    }
}
