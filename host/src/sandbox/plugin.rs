//! A loaded plugin, as the embedder sees it.

use std::fmt;
use std::sync::Arc;

use super::grants::Grants;
use super::hash::Hash;
use super::loader::{Code, Source};
use super::need::Need;
use super::needs;
use super::revisions::Revisions;
use super::settings::PluginSettings;
use super::version::{PluginTool, Runtime, Version};
use crate::registry::{AnyTool, IntoProvider, Provider};
use crate::tool::{Definition, Problem, ProblemKind, lock};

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

        let version = Arc::new(Version::new(runtime, id, code, source, settings));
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
        self.hash().to_string()
    }

    pub(crate) fn hash(&self) -> Hash {
        self.version.source().hash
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
    /// hosts, directories, secrets, variables and calls, in that order, and then limits.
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

    /// Whether its machine code is in the compile cache, where another process can load it. If the cache
    /// could not be written, the log says why.
    pub fn is_cached(&self) -> bool {
        self.version.runtime.loader.is_cached(&self.version.code)
    }

    /// What a server tells a model about all its tools.
    #[cfg(feature = "cli")]
    pub(crate) fn instructions(&self) -> Option<&str> {
        self.version.server()?.instructions.as_deref()
    }

    /// Makes its calls start with whatever settings are then the latest.
    pub(crate) fn follow(&self, revisions: &Arc<Revisions>) {
        self.version.revisions.get_or_init(|| revisions.clone());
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
