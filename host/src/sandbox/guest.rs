//! The data in a call's wasmtime store: every capability's state, and what they all share.

use std::sync::Arc;

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use super::capability::contract::{Access, PluginInfo, Provides};
use super::capability::{self, Listed, States, http};
use super::grants::Grants;
use super::limits::Limits;
use super::memory::MemoryLimiter;
use super::need::Need;
use super::time_slice::TimeSlice;
use crate::tool::{Context, Error};

/// The maximum number of resources (files, streams, header sets) that one call may hold. Each lives
/// in host memory, which the guest's memory limit does not cover.
pub(super) const MAX_RESOURCES: usize = 2048;
/// The maximum number of handles, including those of the guest's own resources. Each takes about
/// 20 bytes of host memory.
pub(super) const MAX_HANDLES: usize = 100_000;

/// What stays the same for every call of one version of a plugin.
pub(super) struct Policy {
    pub plugin: PluginInfo,
    settings: capability::Settings,
}

impl Policy {
    pub fn new(id: &str, limits: Limits, settings: capability::Settings) -> Policy {
        let mask = http::mask_for(&settings.http.secrets);
        Policy { plugin: PluginInfo { id: id.to_owned(), limits, mask }, settings }
    }

    pub fn meets(&self, need: &Need) -> bool {
        need.is_met(&Grants(self.settings.clone()), &self.plugin.limits)
    }

    /// The maximum number of bytes that one host call or one result may copy out of the guest.
    pub fn max_copy(&self) -> usize {
        self.plugin.limits.output.max(http::MAX_BODY).saturating_add(1 << 20)
    }
}

/// The host's side of one instance.
pub(super) struct Guest {
    pub policy: Arc<Policy>,
    pub context: Context,
    pub capabilities: States,
    pub memory: MemoryLimiter,
    time_slice: TimeSlice,
    table: ResourceTable,
    /// Built on first use, because many calls never use WASI.
    wasi: Option<Box<WasiCtx>>,
}

impl Guest {
    pub fn new(policy: &Arc<Policy>, context: &Context, time_slice: TimeSlice) -> Result<Guest, Error> {
        let mut guest = Guest {
            policy: policy.clone(),
            context: context.clone(),
            capabilities: States::default(),
            memory: MemoryLimiter::new(policy.plugin.limits.memory),
            time_slice,
            table: ResourceTable::new(),
            wasi: None,
        };
        guest.table.set_max_capacity(MAX_RESOURCES);
        let mut wasi = None;
        capability::start_call(&policy.settings, &policy.plugin, &mut wasi)?;
        if let Some(builder) = &mut wasi {
            guest.wasi = Some(build_wasi(builder, &mut guest.capabilities, policy));
        }
        Ok(guest)
    }
}

fn build_wasi(builder: &mut WasiCtxBuilder, capabilities: &mut States, policy: &Policy) -> Box<WasiCtx> {
    capabilities.configure_wasi(&policy.settings, builder);
    Box::new(builder.build())
}

impl<C: Listed> Provides<C> for Guest {
    fn access(&mut self) -> Access<'_, C> {
        let (state, settings) = C::select(&mut self.capabilities, &self.policy.settings);
        Access {
            state,
            settings,
            plugin: &self.policy.plugin,
            context: &self.context,
            table: &mut self.table,
        }
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let build = || build_wasi(&mut WasiCtxBuilder::new(), &mut self.capabilities, &self.policy);
        WasiCtxView { ctx: self.wasi.get_or_insert_with(build), table: &mut self.table }
    }
}

impl AsMut<TimeSlice> for Guest {
    fn as_mut(&mut self) -> &mut TimeSlice {
        &mut self.time_slice
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.capabilities.end_call(&self.policy.plugin);
    }
}
