//! Runs a guest in a new store, under its fuel, memory and time limits. A store serves only one call.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};
use tokio::task::coop::unconstrained;
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use super::guest::{Guest, MAX_HANDLES, Policy};
use super::time_slice::YieldInHostCalls;
use super::{engine, failure, yields};
use crate::admission::Account;
use crate::tool::{Context, Error, Usage};

/// A call in progress.
pub(super) struct Run {
    pub store: Store<Guest>,
    /// Set if it was made before the call.
    instance: Option<Instance>,
}

impl Run {
    pub fn new(
        code: &InstancePre<Guest>,
        policy: &Arc<Policy>,
        context: &Context,
        account: &Account,
    ) -> Result<Run, Error> {
        Run::of(code, Guest::new(policy, context, account)?)
    }

    /// Makes an instance for a later call, which may have directories. The inner error says why the guest's
    /// start-up code would have gone differently in that call.
    pub async fn early(
        code: &InstancePre<Guest>,
        policy: &Arc<Policy>,
        has_dirs: bool,
    ) -> Result<Result<Run, &'static str>, Error> {
        let mut run = Run::of(code, Guest::early(policy))?;
        run.instance = Some(run.within_limits(code, async |_, instance| Ok(instance)).await?);
        Ok(run.store.data_mut().wait_for_call(has_dirs).map(|()| run))
    }

    /// Gives an [`early`](Run::early) instance its call, which pays for the fuel that starting it took.
    pub fn adopt(mut self, policy: &Arc<Policy>, context: &Context, account: &Account) -> Result<Run, Error> {
        let fuel = policy.plugin.limits.fuel.saturating_sub(self.fuel_used());
        self.store.data_mut().adopt(policy, context, account)?;
        self.store.set_fuel(fuel).map_err(|error| failure::explain(&error, self.store.data()))?;
        Ok(self)
    }

    /// Ends the call, and leaves only its instance to be freed.
    pub fn replace_guest(&mut self, guest: Guest) {
        self.count_fuel();
        *self.store.data_mut() = guest;
    }

    fn of(code: &InstancePre<Guest>, guest: Guest) -> Result<Run, Error> {
        let (max_copy, fuel) = (guest.policy.max_copy(), guest.policy.plugin.limits.fuel);
        let mut store = Store::new(code.engine(), guest);
        store.limiter_async(|guest| &mut guest.memory);
        store.set_hostcall_fuel(max_copy);
        store.set_max_component_handles(MAX_HANDLES);
        store.call_hook_async(YieldInHostCalls);
        store
            .fuel_async_yield_interval(Some(engine::YIELD_INTERVAL))
            .and_then(|()| store.set_fuel(fuel))
            .map_err(|error| failure::explain(&error, store.data()))?;
        Ok(Run { store, instance: None })
    }

    pub fn policy(&self) -> &Policy {
        &self.store.data().policy
    }

    pub fn memory(&self) -> usize {
        self.store.data().memory.used
    }

    /// Instantiates `code` if necessary, and runs `work` on the instance, until the call's deadline.
    pub async fn within_limits<T>(
        &mut self,
        code: &InstancePre<Guest>,
        work: impl AsyncFnOnce(&mut Store<Guest>, Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let timeout = self.policy().plugin.limits.timeout;
        let share = &self.store.data().share;
        let (started, account) = (share.started, share.account.clone());
        let outcome = {
            let run = pin!(async {
                let instance = match self.instance.take() {
                    Some(instance) => self.store.data_mut().memory.count().await.map(|()| instance)?,
                    None => code.instantiate_async(&mut self.store).await?,
                };
                work(&mut self.store, instance).await
            });
            // Unlike `tokio::time::timeout`, this creates no timer for a call that never yields. It is
            // unconstrained because a guest that uses up its task's budget would otherwise starve it.
            let deadline =
                pin!(unconstrained(async { account.sleep(account.time_left(timeout, started)).await }));
            match select(yields::in_slices(run), deadline).await {
                Either::Left((outcome, _)) => Ok(outcome),
                Either::Right(_) => Err(account.shortage().unwrap_or_else(|| Error::timed_out(timeout))),
            }
        };
        let outcome =
            outcome.and_then(|run| run.map_err(|error| failure::explain(&error, self.store.data())));
        outcome.map_err(|error| error.with_usage(Some(self.usage())))
    }

    pub fn usage(&self) -> Usage {
        let guest = self.store.data();
        Usage { fuel: self.fuel_used(), memory: guest.memory.used, time: guest.share.started.elapsed() }
    }

    fn fuel_used(&self) -> u64 {
        self.policy().plugin.limits.fuel.saturating_sub(self.store.get_fuel().unwrap_or_default())
    }

    fn count_fuel(&self) {
        self.store.data().share.account.count_fuel(self.fuel_used());
    }
}

impl Drop for Run {
    // A call that is cancelled has no result to report its fuel in, but must still count against its user.
    fn drop(&mut self) {
        self.count_fuel();
    }
}
