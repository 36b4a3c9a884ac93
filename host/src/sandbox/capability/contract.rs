//! What a capability provides, and what it is given in return.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::poll_immediate;
use wasmtime::component::{HasData, Linker, ResourceTable};
use wasmtime_wasi::{WasiCtxBuilder, WasiView};

use crate::admission::{Account, Charge, Turns};
use crate::sandbox::limits::Limits;
use crate::sandbox::mask::Mask;
use crate::telemetry::counts::LOCK_WAITS;
use crate::tool::{Context, Error};

/// Something that a guest may import. The implementing type is the capability's state for one call.
///
/// Every call creates that state with `Default`, whether or not the guest uses the capability, so
/// the default value must not allocate.
pub trait Capability: Default + Send + 'static {
    /// What the operator decides for one plugin. The default grants nothing.
    type Settings: Clone + Debug + Default + PartialEq + Send + Sync;

    /// Prefixes of the names of the interfaces that it links, such as `wasi:http/`. They serve only
    /// error messages: when a plugin fails to link, the error names its imports that match no prefix.
    const INTERFACES: &[&str];

    /// Defines the functions that a guest can import. Runs once for each sandbox.
    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()>;

    /// Runs before the guest does, and an error fails the call. Use `wasi` only for set-up that can
    /// fail, such as opening a directory, and create it if it is `None`. Other set-up belongs in
    /// [`configure_wasi`](Self::configure_wasi), which most calls skip.
    fn start_call(
        _settings: &Self::Settings,
        _plugin: &PluginInfo,
        _wasi: &mut Option<WasiCtxBuilder>,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Adds to the call's WASI context. Many calls never use WASI, and for them this never runs.
    fn configure_wasi(&mut self, _settings: &Self::Settings, _wasi: &mut WasiCtxBuilder) {}

    /// Runs when the call ends for any reason, including cancellation.
    fn end_call(&mut self, _plugin: &PluginInfo) {}
}

/// What every capability knows about the plugin that it serves.
pub struct PluginInfo {
    pub id: String,
    pub limits: Limits,
    /// Text from the guest must go through this before it reaches a log or a client.
    pub mask: Mask,
    /// The queue in which its calls hold their places. The run that lists its tools has none.
    pub queue: Option<Arc<Turns>>,
}

/// A lock that is free is taken well within this time, even from a store on another machine.
const QUICK_LOCK: Duration = Duration::from_millis(2);

/// One call's share of the host.
pub struct Share {
    /// Whatever a guest makes the host hold must be charged to this.
    pub account: Account,
    /// The memory of what the call has sent to its client, which may hold it until it has the answer.
    pub sent: Charge,
    /// Is set after a wait for a lock or for another call, during which the plugin's grants may have changed.
    pub has_waited: bool,
    /// When the call got its instance.
    pub started: Instant,
}

impl Share {
    pub fn starting_now(account: &Account) -> Share {
        Share { account: account.clone(), sent: account.memory(), has_waited: false, started: Instant::now() }
    }

    /// Waits for a lock that another call may hold, and meanwhile lets a third have the running place.
    pub async fn wait_for_lock<T>(&mut self, plugin: &PluginInfo, lock: impl Future<Output = T>) -> T {
        let mut lock = pin!(lock);
        if let Ok(taken) = tokio::time::timeout(QUICK_LOCK, &mut lock).await {
            return taken;
        }
        self.has_waited = true;
        let _counted = LOCK_WAITS.begin();
        match &plugin.queue {
            Some(queue) => queue.step_aside(self.account.party(), lock).await,
            None => lock.await,
        }
    }

    /// Waits for the calls that this one has made, and meanwhile lets those have the running place. It must
    /// have a place among the sandbox's callers.
    pub async fn wait_for_calls<T>(&mut self, plugin: &PluginInfo, calls: impl Future<Output = T>) -> T {
        let mut calls = pin!(calls);
        if let Some(outcome) = poll_immediate(&mut calls).await {
            return outcome;
        }
        self.has_waited = true;
        let _stalled = self.account.stall();
        match &plugin.queue {
            Some(queue) => queue.step_outside(self.account.party(), calls).await,
            None => calls.await,
        }
    }
}

/// Everything that a capability's host functions may touch during a call.
pub struct Access<'a, C: Capability> {
    pub state: &'a mut C,
    pub settings: &'a C::Settings,
    pub plugin: &'a PluginInfo,
    pub context: &'a Context,
    pub share: &'a mut Share,
    pub table: &'a mut ResourceTable,
}

/// The data of a wasmtime store, as capability `C` sees it.
pub trait Provides<C: Capability>: WasiView + 'static {
    fn access(&mut self) -> Access<'_, C>;

    /// For a function whose answer is as good for one call as for another. A guest's start-up code may use
    /// those before its call has begun. If it uses any other, the plugin gets no spare instances.
    fn access_for_any_call(&mut self) -> Access<'_, C>;
}

/// Tells a generated `add_to_linker` that the `Host` trait is implemented on `Access<'_, C>`.
pub struct HasAccess<C>(PhantomData<C>);

impl<C: Capability> HasData for HasAccess<C> {
    type Data<'a> = Access<'a, C>;
}
