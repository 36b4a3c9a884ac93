//! One version of one plugin, under one operator's settings.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::code::{Code, Loaded, Source};
use super::compile::on_own_thread;
use super::instance::Policy;
use super::{Grants, PluginSettings, Protected, Sandbox, inspect, shape};
use crate::registry::{AnyTool, IntoProvider, Provider};
use crate::tool::{
    BoxFuture, Context, Definition, Error, ErrorKind, Execute, Executed, Problem, ProblemKind, lock,
};

/// A loaded plugin: its tools, ready for [`Registry::add_provider`](crate::Registry::add_provider).
/// It is cheap to clone.
#[derive(Clone)]
pub struct Plugin {
    version: Arc<Version>,
    provider: Provider,
    warnings: Vec<Problem>,
}

/// What a plugin's tools share.
struct Version {
    sandbox: Sandbox,
    code: Arc<Code>,
    source: Mutex<Source>,
    policy: Arc<Policy>,
}

struct PluginTool {
    version: Arc<Version>,
    /// Its name inside the plugin, whatever the registry calls it.
    name: String,
    place: usize,
}

impl Sandbox {
    /// Loads a plugin from its bytes, compiling them unless the cache has them. `id` keys its state.
    pub async fn load(
        &self,
        id: &str,
        bytes: impl Into<Vec<u8>>,
        settings: &PluginSettings,
    ) -> Result<Plugin, Problem> {
        let (sandbox, bytes) = (self.clone(), Arc::new(bytes.into()));
        let load = async {
            let source = on_own_thread(move || {
                inspect::check_header(&bytes)?;
                let source = Source::new(&bytes.clone(), move || Ok(bytes.to_vec()));
                Ok((sandbox.known_code(source.hash), source))
            });
            let (_known, source) = source.await?;
            self.protected().check(&settings.grants)?;
            self.load_source(id, &source, settings).await
        };
        load.await.map_err(|problem| problem.with_prefix(format_args!("plugin `{id}`")))
    }

    /// Each problem completes a sentence that starts with the file's name.
    pub(crate) async fn load_source(
        &self,
        id: &str,
        source: &Source,
        settings: &PluginSettings,
    ) -> Result<Plugin, Problem> {
        settings.check_pin(source.hash)?;
        let code = self.compiled_code(id, source, settings.limits.unwrap_or_default()).await?;
        Plugin::new(self, id, code, source, settings)
    }

    /// Like `load_source`, if that needs no compiling. It reads a file.
    pub(crate) fn load_known(
        &self,
        id: &str,
        source: &Source,
        settings: &PluginSettings,
    ) -> Option<Result<Plugin, Problem>> {
        match settings.check_pin(source.hash) {
            Ok(()) => Some(Plugin::new(self, id, self.known_code(source.hash)?, source, settings)),
            Err(problem) => Some(Err(problem)),
        }
    }

    pub(crate) fn protected(&self) -> Protected {
        let mut protected = Protected::default();
        self.cache_dir().inspect(|dir| protected.keep_unwritten("the compile cache", dir));
        protected
    }
}

impl Plugin {
    fn new(
        sandbox: &Sandbox,
        id: &str,
        code: Arc<Code>,
        source: &Source,
        settings: &PluginSettings,
    ) -> Result<Plugin, Problem> {
        let unreadable = || {
            Problem::new(ProblemKind::System, "has an unreadable cache entry")
                .with_help("delete the cache directory")
        };
        let manifest = code.manifest().ok_or_else(unreadable)?;
        let definitions: Vec<Definition> =
            serde_json::from_str(&manifest.definitions).map_err(|_| unreadable())?;
        let left_out =
            |reason| Problem::new(ProblemKind::Definition, format_args!("plugin `{id}` leaves out {reason}"));
        let mut warnings: Vec<_> = manifest.left_out.iter().map(left_out).collect();

        let policy = Arc::new(Policy::new(id, settings));
        let version =
            Arc::new(Version { sandbox: sandbox.clone(), code, source: source.clone().into(), policy });
        let tools = definitions.into_iter().enumerate().map(|(place, definition)| {
            let tool = PluginTool { version: version.clone(), name: definition.name.clone(), place };
            AnyTool::already_checked(definition, Arc::new(tool))
        });
        let misfit = |problem: Problem| problem.with_prefix("does not fit its settings:");
        let provider = Provider::new(id, tools).map_err(misfit)?;
        warnings.extend(settings.overrides.unmatched(&provider));
        Ok(Plugin {
            provider: settings.overrides.apply_quietly(provider).map_err(misfit)?,
            version,
            warnings,
        })
    }

    /// The id that keys its grants and its state.
    pub fn id(&self) -> &str {
        self.provider.id()
    }

    /// Its tools, after any overrides.
    pub fn tools(&self) -> &[AnyTool] {
        self.provider.tools()
    }

    /// The SHA-256 digest of its bytes, in hexadecimal.
    pub fn sha256(&self) -> String {
        self.version.source().hash.to_string()
    }

    /// The interfaces that it imports. An import gives no access without a grant.
    pub fn imports(&self) -> &[String] {
        self.version.code.manifest().map_or(&[], |manifest| &manifest.imports)
    }

    /// What it has been granted.
    pub fn grants(&self) -> &Grants {
        &self.version.policy.grants
    }

    /// Functions that could not become tools, and overrides that match no tool.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// Loads its machine code now rather than on its first call, and mends a damaged cache entry.
    pub async fn prepare(&self) -> Result<(), Problem> {
        self.version.load().await.map(drop)
    }

    /// The same code under other settings.
    pub(crate) fn with_settings(&self, settings: &PluginSettings) -> Result<Plugin, Problem> {
        let Version { sandbox, code, .. } = &*self.version;
        let source = self.version.source();
        settings.check_pin(source.hash)?;
        Plugin::new(sandbox, self.id(), code.clone(), &source, settings)
    }

    /// If `other` is the same code in the same sandbox, takes its way to the bytes, which may have moved.
    pub(crate) fn adopt_source(&self, other: &Plugin) -> bool {
        let is_same = Arc::ptr_eq(&self.version.code, &other.version.code);
        if is_same {
            *lock(&self.version.source) = other.version.source();
        }
        is_same
    }
}

impl IntoProvider<Plugin> for Plugin {
    fn into_provider(self) -> Result<Provider, Problem> {
        Ok(self.provider)
    }
}

impl From<&Plugin> for Provider {
    fn from(plugin: &Plugin) -> Provider {
        plugin.provider.clone()
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin").field("id", &self.id()).field("tools", &self.tools()).finish_non_exhaustive()
    }
}

impl Version {
    fn source(&self) -> Source {
        lock(&self.source).clone()
    }

    async fn load(self: &Arc<Self>) -> Result<Arc<Loaded>, Problem> {
        // A task of its own, so that a caller who gives up does not throw away a long compile.
        let this = self.clone();
        let load = tokio::spawn(async move {
            this.sandbox.load_code(&this.policy.id, &this.code, &this.source(), this.policy.limits).await
        });
        let outcome = load.await.unwrap_or_else(|error| {
            Err(Problem::new(ProblemKind::System, format_args!("could not be loaded: {error}")))
        });
        outcome.map_err(|problem| problem.with_prefix(format_args!("plugin `{}`", self.policy.id)))
    }
}

impl Execute for PluginTool {
    fn execute<'a>(
        &'a self,
        arguments: Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let Version { sandbox, code, policy, .. } = &*self.version;
            let unavailable = || Error::new(ErrorKind::Unavailable, "its code could not be loaded");
            let loaded = match sandbox.if_loaded(code) {
                Some(loaded) => loaded,
                None => {
                    let _place = sandbox.0.queue.await_code()?;
                    self.version
                        .load()
                        .await
                        .inspect_err(|problem| tracing::error!("{problem:#}"))
                        .map_err(|_| unavailable())?
                }
            };
            let _slot = sandbox.0.queue.enter().await?;
            let shape = &code.manifest().ok_or_else(unavailable)?.shape;
            let call = shape::Call { name: &self.name, place: self.place, arguments };
            shape::execute(shape, &loaded, policy, context, call).await
        })
    }

    fn max_arguments(&self) -> usize {
        self.version.policy.limits.arguments
    }

    fn is_sandboxed(&self) -> bool {
        true
    }

    fn redact(&self, value: &mut Value) {
        self.version.policy.mask.value(value);
    }
}
