//! One version of one plugin under the operator's settings, and its tools as the registry calls them.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::file_turns::FileTurns;
use super::grants::Grants;
use super::guest::Policy;
use super::loader::{Code, Loader, Source};
use super::need::Need;
use super::needs;
use super::queue::Queue;
use super::settings::PluginSettings;
use super::shape::{self, Linked};
use crate::registry::{AnyTool, IntoProvider, Provider};
use crate::tool::{
    BoxFuture, Context, Definition, Error, ErrorKind, Execute, Executed, Problem, ProblemKind, lock,
};

/// A loaded plugin, whose tools are ready for [`Registry::add_provider`](crate::Registry::add_provider).
/// It is cheap to clone.
///
/// ```no_run
/// use toolcrib::{PluginSettings, Sandbox};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let plugin = Sandbox::shared()?.load("text", std::fs::read("text.wasm")?, &PluginSettings::new()).await?;
/// for tool in plugin.tools() {
///     println!("{} offers {}", plugin.id(), tool.name());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Plugin {
    version: Arc<Version>,
    provider: Provider,
    warnings: Vec<Problem>,
}

/// The parts of a sandbox that all its plugins share.
#[derive(Clone)]
pub(super) struct Runtime {
    pub loader: Arc<Loader>,
    pub queue: Arc<Queue>,
}

/// What a plugin's tools share.
struct Version {
    runtime: Runtime,
    code: Arc<Code>,
    source: Mutex<Source>,
    policy: Arc<Policy>,
    settings: PluginSettings,
    /// Only for an MCP server that can write to a directory.
    file_turns: Option<Box<FileTurns>>,
}

struct PluginTool {
    version: Arc<Version>,
    /// The tool's name inside the plugin. The registry may know it by another.
    name: String,
    /// The tool's position among the manifest's definitions.
    index: usize,
    is_read_only: bool,
}

impl Plugin {
    pub(super) fn new(
        runtime: &Runtime,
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
            serde_json::from_str(&manifest.definitions).map_err(|error| unreadable().with_source(error))?;
        let left_out =
            |reason| Problem::new(ProblemKind::Definition, format_args!("plugin `{id}` leaves out {reason}"));
        let mut warnings: Vec<_> = manifest.left_out.iter().map(left_out).collect();

        let is_server = manifest.shape.server().is_some();
        let policy = Arc::new(settings.policy(id, &manifest.imports, is_server));
        let takes_turns = is_server && settings.grants.dirs().iter().any(|dir| dir.is_writable());
        let version = Arc::new(Version {
            runtime: runtime.clone(),
            code,
            source: Mutex::new(source.clone()),
            policy,
            settings: settings.clone(),
            file_turns: takes_turns.then(|| Box::new(FileTurns::new())),
        });
        let tools = definitions.into_iter().enumerate().map(|(index, definition)| {
            let (name, is_read_only) = (definition.name.clone(), definition.traits.read_only);
            let tool = PluginTool { version: version.clone(), name, index, is_read_only };
            AnyTool::already_checked(definition, Arc::new(tool))
        });
        let mismatch = |problem: Problem| problem.with_prefix("does not fit its settings:");
        let provider = Provider::new(id, tools).map_err(mismatch)?;
        warnings.extend(settings.overrides.unmatched(&provider));
        let provider = settings.overrides.apply_quietly(provider).map_err(mismatch)?;
        Ok(Plugin { version, provider, warnings })
    }

    /// The id under which the plugin's settings are looked up and its state is stored.
    pub fn id(&self) -> &str {
        self.provider.id()
    }

    /// The plugin's tools, with any overrides applied.
    pub fn tools(&self) -> &[AnyTool] {
        self.provider.tools()
    }

    /// The SHA-256 digest of the plugin's bytes, in hexadecimal.
    pub fn sha256(&self) -> String {
        self.version.source().hash.to_string()
    }

    /// The interfaces that the plugin imports. An import gives no access without a grant.
    pub fn imports(&self) -> &[String] {
        self.version.code.manifest().map_or(&[], |manifest| &manifest.imports)
    }

    /// What the plugin has been granted.
    pub fn grants(&self) -> &Grants {
        &self.version.settings.grants
    }

    /// The settings that the plugin was loaded with, including those that came from its folder.
    pub fn settings(&self) -> &PluginSettings {
        &self.version.settings
    }

    /// What the plugin's tools ask to be granted, without duplicates. It lists at most 64 each of
    /// hosts, directories, secrets and variables, in that order, and then limits.
    pub fn needs(&self) -> Vec<Need> {
        let of_tools = self.tools().iter().filter_map(|tool| tool.definition().traits.needs.as_ref());
        needs::collect(of_tools.chain(self.version.server().map(|server| &server.needs)))
    }

    /// Those of its [`needs`](Plugin::needs) that its grants and limits do not meet.
    pub fn unmet_needs(&self) -> Vec<Need> {
        let mut needs = self.needs();
        needs.retain(|need| !need.is_met(self.grants(), &self.version.policy.plugin.limits));
        needs
    }

    /// Warnings about functions that could not become tools, and overrides that match no tool.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    /// Loads the plugin's machine code now, rather than on its first call. If its cache entry is
    /// missing or damaged, the plugin is compiled again.
    ///
    /// # Errors
    ///
    /// If it must be compiled again and that fails, for example because its file has changed or the
    /// sandbox is [`precompiled_only`](crate::SandboxBuilder::precompiled_only).
    pub async fn prepare(&self) -> Result<(), Problem> {
        self.version.load().await.map(drop)
    }

    /// Returns a plugin with the same code and other settings.
    pub(crate) fn with_settings(&self, settings: &PluginSettings) -> Result<Plugin, Problem> {
        let source = self.version.source();
        settings.check_pin(source.hash)?;
        Plugin::new(&self.version.runtime, self.id(), self.version.code.clone(), &source, settings)
    }

    /// Returns whether `other` has the same code in the same sandbox. If so, this plugin reads its
    /// bytes from `other`'s source from now on, because the file may have moved.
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
    fn server(&self) -> Option<&shape::Server> {
        self.code.manifest()?.shape.server()
    }

    fn source(&self) -> Source {
        lock(&self.source).clone()
    }

    /// Returns the code for a call, and whether it is borrowed from the cache.
    async fn borrow_or_load(self: &Arc<Self>) -> Result<(Arc<Linked>, bool), Problem> {
        match self.runtime.loader.borrow(&self.code).await {
            Some(linked) => Ok((linked, true)),
            None => Ok((self.load().await?, false)),
        }
    }

    async fn load(self: &Arc<Self>) -> Result<Arc<Linked>, Problem> {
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
}

impl Execute for PluginTool {
    fn execute<'a>(
        &'a self,
        arguments: Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let Version { runtime: Runtime { loader, queue }, code, policy, file_turns, .. } = &*self.version;
            let unavailable = || Error::new(ErrorKind::Unavailable, "its code could not be loaded");
            let (linked, is_borrowed) = match loader.linked(code) {
                Some(linked) => (linked, false),
                None => {
                    let _waiter = queue.wait_for_code()?;
                    Box::pin(self.version.borrow_or_load()).await.map_err(|problem| {
                        tracing::error!("{problem:#}");
                        unavailable()
                    })?
                }
            };
            let _turn = match file_turns {
                Some(turns) => {
                    Some(Box::pin(turns.wait(self.is_read_only, policy.plugin.limits.timeout)).await?)
                }
                None => None,
            };
            let _permit = queue.enter().await?;
            let shape = &code.manifest().ok_or_else(unavailable)?.shape;
            let call = shape::Call { name: &self.name, index: self.index, arguments };
            let outcome = shape::execute(shape, &linked, policy, context, call).await;
            if is_borrowed {
                loader.copy_soon(code);
            }
            outcome
        })
    }

    fn max_arguments(&self) -> usize {
        self.version.policy.plugin.limits.arguments
    }

    fn is_sandboxed(&self) -> bool {
        true
    }

    fn instructions(&self) -> Option<&str> {
        self.version.server()?.instructions.as_deref()
    }

    fn redact(&self, value: &mut Value) {
        self.version.policy.plugin.mask.value(value);
    }
}
