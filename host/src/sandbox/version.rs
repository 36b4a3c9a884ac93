//! One version of one plugin under the operator's settings, and its tools as the registry calls them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;
use tokio::sync::Semaphore;

use super::capability::state::SharedStore;
use super::file_turns::FileTurns;
use super::guest::{LatestPolicy, Policy, settings_changed};
use super::instance::Run;
use super::loader::{Code, Loader, Source};
use super::revisions::Revisions;
use super::settings::PluginSettings;
use super::shape::{self, Linked};
use super::spare::{SpareMaker, Spares};
use crate::admission::{Account, Held, Patience, Turns, rarely};
use crate::registry::{Execute, Executed, MAX_DEPTH, Nest, Selector};
use crate::telemetry::counts::PLUGIN_FAILURES;
use crate::tool::{BoxFuture, Context, Error, ErrorKind, Problem, ProblemKind, User, lock};

/// The parts of a sandbox that all its plugins share.
#[derive(Clone)]
pub(super) struct Runtime {
    pub loader: Arc<Loader>,
    pub queue: Arc<Turns>,
    /// By depth, the places of the calls that may call other tools. They need one in `queue` too.
    pub callers: Arc<[Turns; MAX_DEPTH]>,
    pub spares: Arc<Spares>,
}

/// What a plugin's tools share.
pub(super) struct Version {
    pub runtime: Runtime,
    pub code: Arc<Code>,
    pub source: Mutex<Source>,
    pub policy: Arc<Policy>,
    pub settings: PluginSettings,
    /// Only for a plugin in a folder.
    pub revisions: OnceLock<Arc<Revisions>>,
    /// The latest revision that is known to have the same settings for this plugin.
    unchanged_at: AtomicU64,
    /// Limits the calls that wait for the code to be loaded or compiled. They are not in the queue,
    /// because one plugin's compile would then fill it.
    awaiting_code: Semaphore,
    /// Only for an MCP server that can write to a directory.
    file_turns: Option<Box<FileTurns>>,
    spares: Arc<SpareMaker>,
}

pub(super) struct PluginTool {
    pub version: Arc<Version>,
    /// The tool's name inside the plugin. The registry may know it by another.
    pub name: String,
    /// The tool's position among the manifest's definitions.
    pub index: usize,
    pub is_read_only: bool,
}

impl Version {
    pub fn new(
        runtime: &Runtime,
        id: &str,
        code: Arc<Code>,
        source: &Source,
        settings: &PluginSettings,
    ) -> Version {
        let is_server = code.manifest().is_some_and(|manifest| manifest.shape.server().is_some());
        let takes_turns = is_server && settings.grants.dirs().iter().any(|dir| dir.is_writable());
        let (running, waiting) = runtime.queue.limits();
        let policy = policy(runtime, id, &code, settings);
        Version {
            runtime: runtime.clone(),
            spares: SpareMaker::new(&runtime.spares, &policy),
            policy,
            code,
            source: Mutex::new(source.clone()),
            settings: settings.clone(),
            revisions: OnceLock::new(),
            unchanged_at: AtomicU64::new(0),
            awaiting_code: Semaphore::new(running.saturating_add(waiting).min(Semaphore::MAX_PERMITS)),
            file_turns: takes_turns.then(|| Box::new(FileTurns::new())),
        }
    }

    pub fn server(&self) -> Option<&shape::Server> {
        self.code.manifest()?.shape.server()
    }

    pub fn source(&self) -> Source {
        lock(&self.source).clone()
    }

    /// Returns the code for a call, and whether it is borrowed from the cache.
    async fn borrow_or_load(self: &Arc<Self>) -> Result<(Arc<Linked>, bool), Error> {
        let _waiting = self.awaiting_code.try_acquire().map_err(|_| {
            Error::new(ErrorKind::Busy, "too many calls are waiting for its code to load; try again shortly")
        })?;
        match self.runtime.loader.borrow(&self.code).await {
            Some(linked) => Ok((linked, true)),
            None => self.load().await.map(|linked| (linked, false)).map_err(|problem| {
                PLUGIN_FAILURES.fetch_add(1, Ordering::Relaxed);
                tracing::error!("{problem:#}");
                not_loaded()
            }),
        }
    }

    pub async fn load(self: &Arc<Self>) -> Result<Arc<Linked>, Problem> {
        // It runs as its own task, so that a cancelled call does not throw away a long compile.
        let this = self.clone();
        let load = tokio::spawn(async move {
            let plugin = &this.policy.plugin;
            this.runtime.loader.load(&plugin.id, &this.code, &this.source(), plugin.limits).await
        });
        load.await
            .unwrap_or_else(|error| {
                Err(Problem::caused_by(ProblemKind::System, "could not be loaded", error))
            })
            .map_err(|problem| problem.with_prefix(format_args!("plugin `{}`", self.policy.plugin.id)))
    }

    /// The policy under the latest settings, or `None` if those are this version's own. It fails if they
    /// pin other code, or no longer allow such a call to `tool`.
    fn revised_policy(&self, tool: Option<&str>) -> Result<Option<Arc<Policy>>, Error> {
        let Some(revisions) = self.revisions.get() else { return Ok(None) };
        let number = revisions.number();
        if number == self.unchanged_at.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let id = &self.policy.plugin.id;
        let latest = revisions.settings(id);
        if latest == self.settings {
            self.unchanged_at.store(number, Ordering::Relaxed);
            return Ok(None);
        }
        if latest.check_pin(self.source().hash).is_err()
            || tool.is_some_and(|tool| !latest.overrides.still_allow(&self.settings.overrides, tool))
        {
            return Err(settings_changed());
        }
        Ok(Some(policy(&self.runtime, id, &self.code, &latest)))
    }
}

fn policy(runtime: &Runtime, id: &str, code: &Code, settings: &PluginSettings) -> Arc<Policy> {
    let imports = code.manifest().map_or(&[][..], |manifest| &manifest.imports);
    let is_server = code.manifest().is_some_and(|manifest| manifest.shape.server().is_some());
    Arc::new(settings.policy(id, imports, is_server, &runtime.queue))
}

fn not_loaded() -> Error {
    Error::new(ErrorKind::Unavailable, "its code could not be loaded")
}

impl LatestPolicy for Version {
    fn latest_policy(&self) -> Result<Arc<Policy>, Error> {
        Ok(self.revised_policy(None)?.unwrap_or_else(|| self.policy.clone()))
    }
}

impl PluginTool {
    async fn run(
        &self,
        arguments: Held<Value>,
        context: &Context,
        account: &Account,
    ) -> Result<Executed, Error> {
        let version = &self.version;
        let Version { runtime: Runtime { loader, queue, callers, .. }, code, file_turns, spares, .. } =
            &**version;
        let shape = &code.manifest().ok_or_else(not_loaded)?.shape;
        let arguments = shape::prepare(shape, arguments, self.max_arguments(), account).await?;
        let (linked, is_borrowed) = match loader.linked(code) {
            Some(linked) => (linked, false),
            None => rarely(|| version.borrow_or_load()).await?,
        };
        let turn = match file_turns {
            Some(turns) => rarely(|| turns.wait(self.is_read_only, account)).await?,
            None => None,
        };
        let caller = match context.value::<Nest>().and_then(|nest| callers.get(nest.depth())) {
            Some(turns) => {
                Some(rarely(|| account.enter(turns, "the host, for plugins that call tools,")).await?)
            }
            None => None,
        };
        let place = account.enter(queue, "the host").await?;
        let mut dirs = None;
        if let count @ 1.. = version.policy.dirs() {
            dirs.insert(account.descriptors()).resize(count).await?;
        }

        let revised = version.revised_policy(Some(&self.name))?;
        let policy = revised.as_ref().unwrap_or(&version.policy);
        let personal = policy.for_user(context.user())?;
        let policy = personal.as_ref().unwrap_or(policy);
        // A spare has this version's own variables and limits, and must not keep borrowed code in use.
        let uses_spares = revised.is_none() && !is_borrowed;
        let mut run = match uses_spares.then(|| spares.take(&linked)).flatten() {
            Some(spare) => spare.adopt(policy, context, account)?,
            None => Run::new(&linked.instance, policy, context, account)?,
        };
        run.store.data_mut().latest = Some(version.clone());
        let call = shape::Call { name: &self.name, index: self.index, arguments };
        let finished = shape::execute(shape, &mut run, &linked, call).await;
        // The instance must give up its slot in the pool before the next call gets its place.
        match uses_spares {
            true => spares.retire(run, &linked),
            false => drop(run),
        }
        account.count_answer();
        drop((dirs, place, caller, turn));
        if is_borrowed {
            loader.copy_soon(code);
        }
        let finished = finished?;
        match finished.is_small() {
            true => finished.convert(&self.name, context),
            false => rarely(|| finished.convert_large(&self.name, context, account)).await,
        }
    }
}

impl Execute for PluginTool {
    fn execute<'a>(
        &'a self,
        arguments: Held<Value>,
        context: &'a Context,
        account: &'a Account,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        // `Box::pin` would build this large future on the stack, and then copy it.
        let run = Box::write(Box::new_uninit(), self.run(arguments, context, account));
        Box::into_pin(run)
    }

    fn max_arguments(&self) -> usize {
        self.version.policy.plugin.limits.arguments
    }

    fn patience(&self) -> Patience {
        let limits = &self.version.policy.plugin.limits;
        Patience::new(Some(limits.timeout), limits.wait)
    }

    fn is_sandboxed(&self) -> bool {
        true
    }

    fn calls(&self) -> &[Selector] {
        self.version.settings.grants.selectors()
    }

    fn instructions(&self) -> Option<&str> {
        self.version.server()?.instructions.as_deref()
    }

    fn sha256(&self) -> Option<String> {
        Some(lock(&self.version.source).hash.to_string())
    }

    fn redact(&self, value: &mut Value, user: Option<&User>) {
        self.version.policy.mask_for(user).value(value);
    }

    fn end_session<'a>(&'a self, session: &'a str) -> Option<(usize, BoxFuture<'a, Result<(), Problem>>)> {
        let SharedStore(store) = self.version.settings.state.as_ref()?;
        Some((Arc::as_ptr(store).addr(), Box::pin(async { store.end_session(session).await })))
    }
}
