//! The work that a guest has started and not yet collected, such as requests and calls.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

use crate::admission::{Account, Charge};
use crate::tool::Error;

/// The maximum total size of one call's outstanding work of one kind. The host holds each until it is sent.
const MAX_BYTES: usize = 128 << 20;
/// The maximum number of ids that one wait looks at. No guest can have more outstanding.
pub(super) const MAX_IDS: usize = 10_000;

/// Dropping it cancels the work.
pub(super) struct Outstanding<T> {
    tasks: HashMap<u32, Started<T>>,
    last_id: u32,
    /// Counts the total, because many small tasks would each be too small to count.
    charge: Option<Charge>,
}

struct Started<T> {
    size: usize,
    task: AbortOnDropHandle<T>,
}

impl<T> Default for Outstanding<T> {
    fn default() -> Self {
        Outstanding { tasks: HashMap::new(), last_id: 0, charge: None }
    }
}

impl<T: Send + 'static> Outstanding<T> {
    /// Starts `work`, which holds `size` bytes. There may be at most `limit` of `what`, such as "requests".
    pub fn start(
        &mut self,
        (what, limit): (&str, usize),
        account: &Account,
        size: usize,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<u32, Error> {
        if self.tasks.len() >= limit {
            return Err(Error::too_many(&format!("outstanding {what}"), limit));
        }
        let total = self.tasks.values().map(|started| started.size).sum::<usize>() + size;
        if total > MAX_BYTES {
            return Err(Error::too_large(&format!("the size of its outstanding {what}"), MAX_BYTES));
        }
        self.charge.get_or_insert_with(|| account.memory()).resize_now(total)?;
        self.last_id = self.last_id.wrapping_add(1);
        self.tasks.insert(self.last_id, Started { size, task: AbortOnDropHandle::new(tokio::spawn(work)) });
        Ok(self.last_id)
    }

    /// Returns the first of `ids` to finish, or `None` if the time is up or none of them is outstanding.
    pub async fn wait(
        &mut self,
        mut ids: Vec<u32>,
        timeout_ms: Option<u32>,
    ) -> Option<(u32, Result<T, JoinError>)> {
        ids.truncate(MAX_IDS);
        ids.retain(|id| self.tasks.contains_key(id));
        if ids.is_empty() {
            return None;
        }
        let first = poll_fn(|waker| {
            let finished =
                ids.iter().find_map(|id| match Pin::new(&mut self.tasks.get_mut(id)?.task).poll(waker) {
                    Poll::Ready(outcome) => Some((*id, outcome)),
                    Poll::Pending => None,
                });
            finished.map_or(Poll::Pending, Poll::Ready)
        });
        let finished = match timeout_ms {
            Some(limit) => tokio::time::timeout(Duration::from_millis(limit.into()), first).await.ok()?,
            None => first.await,
        };
        self.cancel(finished.0);
        Some(finished)
    }

    pub fn cancel(&mut self, id: u32) {
        self.tasks.remove(&id);
    }
}
