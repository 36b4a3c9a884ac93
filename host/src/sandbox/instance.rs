//! One call's store and instance. Nothing here outlives the call.

use std::future::Future;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::{Either, select};
use tokio::task::coop::unconstrained;
use tokio::time::sleep;
use wasmtime::component::{Instance, InstancePre, ResourceTable};
use wasmtime::{CallHook, CallHookHandler, Store, StoreContextMut};
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use super::capability::secrets::Mask;
use super::capability::{context, files, http, state, stdio};
use super::limits::Memory;
use super::{Grants, Limits, Network, PluginSettings, StateStore, engine, failure};
use crate::tool::{Context, Error, Usage};

/// Most resources (files, streams, header sets) that one call may hold. Each lives in host memory,
/// outside the guest's cap.
pub(super) const MAX_RESOURCES: usize = 2048;
/// Most handles, the guest's own resources included. Each takes some 20 bytes of host memory.
pub(super) const MAX_HANDLES: usize = 100_000;
/// Most random bytes in one request, which the host makes without yielding.
pub(super) const MAX_RANDOM_BYTES: usize = 1 << 20;
/// Longest that a guest stays in host calls before it yields. They burn no fuel.
const HOST_TIME_SLICE: Duration = Duration::from_millis(1);

/// What holds for every call of one plugin version.
pub(super) struct Policy {
    pub id: String,
    pub limits: Limits,
    pub grants: Grants,
    pub mask: Mask,
    pub network: Network,
    pub state: Option<Arc<dyn StateStore>>,
}

impl Policy {
    pub fn new(id: &str, settings: &PluginSettings) -> Policy {
        Policy {
            id: id.to_owned(),
            limits: settings.limits.unwrap_or_default(),
            grants: settings.grants.clone(),
            mask: Mask::of(&settings.grants.secrets),
            network: settings.network.clone().unwrap_or_default(),
            state: settings.state.clone().map(|store| store.0),
        }
    }

    /// Most bytes that one host call or result may copy out of the guest.
    pub fn max_copy(&self) -> usize {
        self.limits.output.max(http::MAX_BODY).saturating_add(1 << 20)
    }
}

/// The host's side of one instance.
pub(super) struct Guest {
    pub policy: Arc<Policy>,
    pub context: Context,
    pub table: ResourceTable,
    pub memory: Memory,
    /// Made on first use, since many calls never touch WASI.
    wasi: Option<Box<WasiCtx>>,
    pub stdio: stdio::Capture,
    pub reports: context::Budget,
    pub files: files::Budget,
    pub http: http::Client,
    pub state: state::Pending,
    host_calls: u32,
    last_yield: Instant,
}

fn wasi_builder(policy: &Policy, stdio: &mut stdio::Capture) -> WasiCtxBuilder {
    let mut builder = WasiCtx::builder();
    builder
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .max_random_size(MAX_RANDOM_BYTES as u64);
    for (name, value) in &policy.grants.env {
        builder.env(name, value);
    }
    stdio.attach(&mut builder);
    builder
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx =
            self.wasi.get_or_insert_with(|| Box::new(wasi_builder(&self.policy, &mut self.stdio).build()));
        WasiCtxView { ctx, table: &mut self.table }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.stdio.log(&self.policy);
    }
}

/// A call that is under way.
pub(super) struct Run {
    pub store: Store<Guest>,
    started: Instant,
}

impl Run {
    pub fn new(code: &InstancePre<Guest>, policy: &Arc<Policy>, context: &Context) -> Result<Run, Error> {
        let started = Instant::now();
        let mut guest = Guest {
            policy: policy.clone(),
            context: context.clone(),
            table: ResourceTable::new(),
            memory: Memory::new(policy.limits.memory),
            wasi: None,
            stdio: Default::default(),
            reports: Default::default(),
            files: Default::default(),
            http: Default::default(),
            state: Default::default(),
            host_calls: 0,
            last_yield: started,
        };
        guest.table.set_max_capacity(MAX_RESOURCES);
        if !policy.grants.dirs.is_empty() {
            let mut builder = wasi_builder(policy, &mut guest.stdio);
            files::open_grants(&mut builder, policy)?;
            guest.wasi = Some(Box::new(builder.build()));
        }
        let mut store = Store::new(code.engine(), guest);
        store.limiter(|guest| &mut guest.memory);
        store.set_hostcall_fuel(policy.max_copy());
        store.set_max_component_handles(MAX_HANDLES);
        store.call_hook_async(YieldInHostCalls);
        let fuelled = store
            .fuel_async_yield_interval(Some(engine::YIELD_INTERVAL))
            .and_then(|()| store.set_fuel(policy.limits.fuel));
        fuelled.map_err(|error| failure::explain(&error, store.data())).map(|()| Run { store, started })
    }

    /// Makes the instance and runs `work` on it, under the deadline.
    pub async fn within_limits<T>(
        &mut self,
        code: &InstancePre<Guest>,
        work: impl AsyncFnOnce(&mut Store<Guest>, Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let (limit, started) = (self.store.data().policy.limits.timeout, self.started);
        let outcome = {
            let run = pin!(async {
                let instance = code.instantiate_async(&mut self.store).await?;
                work(&mut self.store, instance).await
            });
            // Unlike `timeout`, this makes no timer for a call that ends before it first yields. It is
            // unconstrained, or a guest that spends all its task's budget would never meet it.
            let deadline =
                pin!(unconstrained(async { sleep(limit.saturating_sub(started.elapsed())).await }));
            match select(run, deadline).await {
                Either::Left((outcome, _)) => Some(outcome),
                Either::Right(_) => None,
            }
        };
        let outcome = match outcome {
            Some(outcome) => outcome.map_err(|error| failure::explain(&error, self.store.data())),
            None => Err(Error::timed_out(limit)),
        };
        outcome.map_err(|error| error.with_usage(Some(self.usage())))
    }

    pub fn usage(&self) -> Usage {
        let guest = self.store.data();
        let fuel = guest.policy.limits.fuel - self.store.get_fuel().unwrap_or_default();
        Usage { fuel, memory: guest.memory.used, time: self.started.elapsed() }
    }
}

/// Lets the deadline and other calls through when a guest's time goes to host calls, not to fuel.
struct YieldInHostCalls;

// Written without `async_trait`, whose box would be an allocation on every host call and `memcpy`.
// A boxed future of no size is not.
impl CallHookHandler<Guest> for YieldInHostCalls {
    fn handle_call_event<'hook, 'store, 'future>(
        &'hook self,
        mut store: StoreContextMut<'store, Guest>,
        event: CallHook,
    ) -> Pin<Box<dyn Future<Output = wasmtime::Result<()>> + Send + 'future>>
    where
        'hook: 'future,
        'store: 'future,
    {
        let guest = store.data_mut();
        if matches!(event, CallHook::CallingHost) {
            guest.host_calls = guest.host_calls.wrapping_add(1);
            if guest.host_calls.is_multiple_of(8) && guest.last_yield.elapsed() > HOST_TIME_SLICE {
                return Box::pin(async move {
                    tokio::task::yield_now().await;
                    store.data_mut().last_yield = Instant::now();
                    Ok(())
                });
            }
        }
        Box::pin(std::future::poll_fn(|_| Poll::Ready(Ok(()))))
    }
}
