//! The data in a call's wasmtime store: every capability's state, and what they all share.

use std::sync::Arc;
use std::time::Instant;

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use super::capability::contract::{Access, PluginInfo, Provides, Share};
use super::capability::{self, Listed, States, http};
use super::grants::Grants;
use super::limits::Limits;
use super::mask::Mask;
use super::memory::MemoryLimiter;
use super::need::Need;
use super::time_slice::{Hooked, TimeSlice};
use crate::admission::{Account, Charge, Turns};
use crate::tool::{Context, Error, ErrorKind, User};

/// The maximum number of resources (files, streams, header sets) that one call may hold. Each lives
/// in host memory, which the guest's memory limit does not cover.
pub(super) const MAX_RESOURCES: usize = 2048;
/// The maximum number of handles, including those of the guest's own resources. Each takes about
/// 20 bytes of host memory.
pub(super) const MAX_HANDLES: usize = 100_000;
/// What one resource can hold in host memory, as a stream's buffer or a set of headers does.
const RESOURCE_SIZE: usize = 64 << 10;
/// Every guest has a few resources, such as its standard streams, and most of those are small.
const UNCOUNTED_RESOURCES: usize = 16;

/// Knows a plugin's latest settings.
pub(super) trait LatestPolicy: Send + Sync {
    fn latest_policy(&self) -> Result<Arc<Policy>, Error>;
}

/// What stays the same for every call of one version of a plugin.
pub(super) struct Policy {
    pub plugin: PluginInfo,
    settings: capability::Settings,
}

impl Policy {
    pub fn new(
        id: &str,
        limits: Limits,
        settings: capability::Settings,
        queue: Option<Arc<Turns>>,
    ) -> Policy {
        let mask = http::mask_for(&settings.http.secrets);
        Policy { plugin: PluginInfo { id: id.to_owned(), limits, mask, queue }, settings }
    }

    /// The policy with the user's own directories and secrets, or `None` if it is the same for everyone.
    pub fn for_user(&self, user: Option<&User>) -> Result<Option<Arc<Policy>>, Error> {
        let has_dirs = self.settings.files.dirs.iter().any(|dir| dir.is_per_user());
        let user = match user {
            Some(user) if has_dirs || self.has_user_secrets() => user,
            None if has_dirs => return Err(Error::needs_user("its plugin has a directory for each user")),
            _ => return Ok(None),
        };
        let (mut settings, PluginInfo { id, limits, queue, .. }) = (self.settings.clone(), &self.plugin);
        settings.http.secrets.iter_mut().for_each(|secret| secret.take_from(user));
        for dir in settings.files.dirs.iter_mut().filter(|dir| dir.is_per_user()) {
            dir.narrow_to(user).map_err(|error| {
                tracing::error!("cannot create {} for plugin `{id}`: {error}", dir.host().display());
                Error::new(
                    ErrorKind::Unavailable,
                    format_args!("its directory {} cannot be created", dir.guest()),
                )
            })?;
        }
        Ok(Some(Arc::new(Policy::new(id, *limits, settings, queue.clone()))))
    }

    pub fn mask_for(&self, user: Option<&User>) -> Mask {
        let Some(user) = user.filter(|_| self.has_user_secrets()) else { return self.plugin.mask.clone() };
        let mut secrets = self.settings.http.secrets.clone();
        secrets.iter_mut().for_each(|secret| secret.take_from(user));
        http::mask_for(&secrets)
    }

    fn has_user_secrets(&self) -> bool {
        self.settings.http.secrets.iter().any(|secret| secret.name_for_users().is_some())
    }

    pub fn meets(&self, need: &Need) -> bool {
        need.is_met(&Grants(self.settings.clone()), &self.plugin.limits)
    }

    /// The number of directories that each call keeps open.
    pub fn dirs(&self) -> usize {
        self.settings.files.dirs.len()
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
    pub share: Share,
    pub latest: Option<Arc<dyn LatestPolicy>>,
    /// The memory of the resources in `table`.
    resources: Option<Charge>,
    time_slice: TimeSlice,
    table: ResourceTable,
    /// Built on first use, because many calls never use WASI.
    wasi: Option<Box<WasiCtx>>,
}

impl Guest {
    pub fn new(policy: &Arc<Policy>, context: &Context, account: &Account) -> Result<Guest, Error> {
        let started = Instant::now();
        let mut guest = Guest {
            policy: policy.clone(),
            context: context.clone(),
            capabilities: States::default(),
            memory: MemoryLimiter::new(policy.plugin.limits.memory, account.memory()),
            share: Share { account: account.clone(), sent: account.memory(), has_waited: false, started },
            latest: None,
            resources: None,
            time_slice: TimeSlice::starting_at(started),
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

    /// Gives a call that has waited the plugin's latest grants. It keeps the limits that it started with.
    fn renew_grants(&mut self) -> Result<(), Error> {
        let Some(latest) = self.latest.as_ref().map(|it| it.latest_policy()).transpose()? else {
            return Ok(());
        };
        if Arc::ptr_eq(&latest, &self.policy) {
            return Ok(());
        }
        let latest = latest.for_user(self.context.user())?.unwrap_or(latest);
        // The guest may have these already, and they cannot be taken from it.
        let (before, now) = (&self.policy.settings, &latest.settings);
        let has_variable = |(name, value)| now.env.variables.get(name) == Some(value);
        if !before.files.dirs.iter().all(|dir| now.files.dirs.contains(dir))
            || !before.env.variables.iter().all(has_variable)
            || before.state.is_shared != now.state.is_shared
        {
            return Err(settings_changed());
        }
        let mut settings = before.clone();
        (settings.http, settings.tools) = (now.http.clone(), now.tools.clone());
        let PluginInfo { id, limits, queue, .. } = &self.policy.plugin;
        self.policy = Arc::new(Policy::new(id, *limits, settings, queue.clone()));
        self.capabilities.http.renew_gate(&self.policy.settings.http, &self.policy.plugin);
        Ok(())
    }
}

pub(super) fn settings_changed() -> Error {
    Error::new(ErrorKind::NotAllowed, "its plugin's settings changed while the call was waiting")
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
            share: &mut self.share,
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

impl Hooked for Guest {
    fn time_slice(&mut self) -> &mut TimeSlice {
        &mut self.time_slice
    }

    async fn count_resources(&mut self) -> Result<(), Error> {
        let size = self.table.iter_mut().count().saturating_sub(UNCOUNTED_RESOURCES) * RESOURCE_SIZE;
        self.resources.get_or_insert_with(|| self.share.account.memory()).resize(size).await
    }

    fn after_host_call(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.share.has_waited) { self.renew_grants() } else { Ok(()) }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.capabilities.end_call(&self.policy.plugin);
    }
}
