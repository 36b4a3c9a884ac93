//! Makes a guest yield when its time goes to host calls.
//!
//! A guest normally yields after a fixed amount of fuel, but host calls use no fuel. Without this, a
//! loop of slow host calls would hold up other calls, and its own deadline.

use std::future::Future;
use std::pin::Pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use wasmtime::{CallHook, CallHookHandler, StoreContextMut};

use super::yields::let_others_run;
use crate::tool::Error;

const TIME_SLICE: Duration = Duration::from_millis(1);
/// Reading the clock on every host call would slow the quick ones.
const CALLS_PER_CHECK: u32 = 8;

pub(super) struct TimeSlice {
    started: Instant,
    host_calls: u32,
}

impl TimeSlice {
    pub fn starting_at(started: Instant) -> TimeSlice {
        TimeSlice { started, host_calls: 0 }
    }

    /// Counts a host call, and returns whether the guest should yield before it.
    fn count_host_call(&mut self) -> bool {
        self.host_calls = self.host_calls.wrapping_add(1);
        self.host_calls.is_multiple_of(CALLS_PER_CHECK) && self.started.elapsed() > TIME_SLICE
    }
}

/// The data of a store, as the hook sees it.
pub(super) trait Hooked: Send {
    fn time_slice(&mut self) -> &mut TimeSlice;

    /// Counts what host calls have made the host hold, and waits if the budget has no room for it.
    fn count_resources(&mut self) -> impl Future<Output = Result<(), Error>> + Send;

    /// Runs after every host call, so it must be quick.
    fn after_host_call(&mut self) -> Result<(), Error>;
}

pub(super) struct YieldInHostCalls;

// `async_trait` would allocate a future on every host call and every `memcpy`. Written by hand, the
// usual future has no size, so boxing it allocates nothing.
impl<T: Hooked> CallHookHandler<T> for YieldInHostCalls {
    fn handle_call_event<'hook, 'store, 'future>(
        &'hook self,
        mut store: StoreContextMut<'store, T>,
        event: CallHook,
    ) -> Pin<Box<dyn Future<Output = wasmtime::Result<()>> + Send + 'future>>
    where
        'hook: 'future,
        'store: 'future,
    {
        match event {
            CallHook::CallingHost if store.data_mut().time_slice().count_host_call() => {
                return Box::pin(async move {
                    store.data_mut().count_resources().await?;
                    let_others_run().await;
                    store.data_mut().time_slice().started = Instant::now();
                    Ok(())
                });
            }
            CallHook::ReturningFromHost => {
                if let Err(error) = store.data_mut().after_host_call() {
                    return Box::pin(async { Err(error.into()) });
                }
            }
            _ => {}
        }
        Box::pin(std::future::poll_fn(|_| Poll::Ready(Ok(()))))
    }
}
