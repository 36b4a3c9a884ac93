//! The data in a call's wasmtime store: every capability's state, and what they all share.

use std::sync::{Arc, LazyLock};

use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use super::capability::context::CallContext;
use super::capability::contract::{Access, PluginInfo, Provides, Share};
use super::capability::{self, Listed, States, http};
use super::early::EarlyStart;
use super::grants::Grants;
use super::limits::Limits;
use super::mask::Mask;
use super::memory::MemoryLimiter;
use super::need::Need;
use super::time_slice::{Hooked, TimeSlice};
use crate::admission::{Account, Charge, Party, Turns};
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

    /// The policy for a guest that has no call yet. Of its grants, only the variables remain.
    pub fn without_grants(&self, limits: Limits) -> Policy {
        let (env, mut files) = (self.settings.env.clone(), self.settings.files.clone());
        files.dirs.clear();
        Policy::new(&self.plugin.id, limits, capability::Settings { env, files, ..Default::default() }, None)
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
    /// Set while the guest has no call.
    early: Option<EarlyStart>,
}

impl Guest {
    pub fn new(policy: &Arc<Policy>, context: &Context, account: &Account) -> Result<Guest, Error> {
        let memory = MemoryLimiter::new(policy.plugin.limits.memory, Some(account.memory()));
        let mut guest = Guest::unstarted(policy, context.clone(), account, memory);
        guest.start_call()?;
        Ok(guest)
    }

    /// A guest that has no call yet.
    pub fn early(policy: &Arc<Policy>) -> Guest {
        static NOBODY: LazyLock<(Context, Account)> =
            LazyLock::new(|| (Context::default(), Account::of(Party::new((), ""))));
        let memory = MemoryLimiter::new(policy.plugin.limits.memory, None);
        let mut guest = Guest::unstarted(policy, NOBODY.0.clone(), &NOBODY.1, memory);
        guest.early = Some(EarlyStart::default());
        // A guest that logs is started again in its call, and would log twice.
        guest.capabilities.context = CallContext::muted();
        guest
    }

    fn unstarted(policy: &Arc<Policy>, context: Context, account: &Account, memory: MemoryLimiter) -> Guest {
        let (share, mut table) = (Share::starting_now(account), ResourceTable::new());
        table.set_max_capacity(MAX_RESOURCES);
        Guest {
            policy: policy.clone(),
            context,
            capabilities: States::default(),
            memory,
            time_slice: TimeSlice::starting_at(share.started),
            share,
            latest: None,
            resources: None,
            table,
            wasi: None,
            early: None,
        }
    }

    fn start_call(&mut self) -> Result<(), Error> {
        let mut wasi = None;
        capability::start_call(&self.policy.settings, &self.policy.plugin, &mut wasi)?;
        if let Some(builder) = &mut wasi {
            self.wasi = Some(build_wasi(builder, &mut self.capabilities, &self.policy));
        }
        Ok(())
    }

    /// Ends an [`early`](Guest::early) guest's start-up. If a call might have started it differently, the error
    /// says what its start-up code does.
    pub fn wait_for_call(&mut self, has_dirs: bool) -> Result<(), &'static str> {
        if self.early.as_ref().inspect(|early| early.pause()).is_none_or(EarlyStart::is_spoiled) {
            Err("uses something that only a call has, such as the date, the log, a file or the network")
        } else if self.table.iter_mut().any(|resource| resource.is::<DynPollable>()) {
            Err("keeps a timer running")
        } else if has_dirs && self.wasi.is_some() {
            // Directories cannot be added to a WASI context that is in use.
            Err("asks the system for something, and the plugin has a directory grant")
        } else if self.memory.was_refused {
            Err("asks for more memory than a spare may have")
        } else {
            Ok(())
        }
    }

    /// Gives an early guest its call. `policy` must have the variables that the guest started with.
    pub fn adopt(&mut self, policy: &Arc<Policy>, context: &Context, account: &Account) -> Result<(), Error> {
        self.early.take().inspect(EarlyStart::resume);
        self.capabilities.context = CallContext::default();
        (self.policy, self.context, self.share) =
            (policy.clone(), context.clone(), Share::starting_now(account));
        (self.time_slice, self.resources) = (TimeSlice::starting_at(self.share.started), None);
        self.memory.adopt(policy.plugin.limits.memory, account.memory());
        self.start_call()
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
        self.early.as_ref().inspect(|early| early.spoil());
        self.access_for_any_call()
    }

    fn access_for_any_call(&mut self) -> Access<'_, C> {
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
        let build = || {
            let mut builder = WasiCtxBuilder::new();
            self.early.as_ref().inspect(|early| early.set_clocks(&mut builder));
            build_wasi(&mut builder, &mut self.capabilities, &self.policy)
        };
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
        // What a guest prints belongs to its call, so one that never got a call logs nothing.
        if self.early.is_some() {
            self.capabilities.stdio = Default::default();
        }
        self.capabilities.end_call(&self.policy.plugin);
    }
}
