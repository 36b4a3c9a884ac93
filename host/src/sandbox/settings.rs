//! Everything that the operator decides about one plugin.

use std::sync::Arc;

use super::capability::http::{Network, Pool, Secret, placeholder_for};
use super::capability::state::{SharedStore, StateStore};
use super::grants::Grants;
use super::guest::Policy;
use super::hash::Hash;
use super::limits::Limits;
use crate::admission::Turns;
use crate::registry::Overrides;
use crate::tool::Problem;

/// One plugin's limits, grants and overrides. Anything that is not set here comes from the plugin's
/// [`Folder`](crate::Folder), or else from the defaults.
///
/// ```
/// use toolcrib::{Grants, Overrides, PluginSettings};
///
/// let settings = PluginSettings::new()
///     .grants(Grants::new().host("api.example.com".parse()?))
///     .overrides(Overrides::new().prefix("api_"));
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct PluginSettings {
    pub(crate) limits: Option<Limits>,
    pub(crate) grants: Grants,
    pub(crate) overrides: Overrides,
    /// With none, any bytes will load.
    pub(crate) pins: Vec<Hash>,
    pub(crate) state: Option<SharedStore>,
    shares_state: bool,
    pub(crate) network: Option<Arc<Network>>,
}

impl PluginSettings {
    /// Creates settings with the default limits and no grants.
    pub fn new() -> PluginSettings {
        PluginSettings::default()
    }

    /// Sets what each call may use. These replace all of the folder's limits, not only those that differ.
    pub fn limits(self, limits: Limits) -> PluginSettings {
        PluginSettings { limits: Some(limits), ..self }
    }

    /// Sets what the plugin may access.
    pub fn grants(self, grants: Grants) -> PluginSettings {
        PluginSettings { grants, ..self }
    }

    /// Changes its tools' names, descriptions, traits and arguments.
    pub fn overrides(self, overrides: Overrides) -> PluginSettings {
        PluginSettings { overrides, ..self }
    }

    /// Pins the plugin: only bytes with this SHA-256 digest, in hexadecimal, will load.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if `digest` is not 64 hexadecimal digits.
    pub fn sha256(self, digest: &str) -> Result<PluginSettings, Problem> {
        self.sha256_any_of([digest])
    }

    /// Like [`sha256`](PluginSettings::sha256), but bytes with any of these digests will load. During a rollout, the
    /// pins can then name both the old version and the new.
    ///
    /// # Errors
    ///
    /// As for [`sha256`](PluginSettings::sha256), or if there are no digests.
    pub fn sha256_any_of(
        self,
        digests: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<PluginSettings, Problem> {
        let parse = |hex: &str| Hash::from_hex(hex.strip_prefix("sha256:").unwrap_or(hex));
        let pins: Option<Vec<_>> = digests.into_iter().map(|digest| parse(digest.as_ref().trim())).collect();
        let pins = pins.filter(|pins| !pins.is_empty()).ok_or_else(|| {
            Problem::config("sha256 must be 64 hexadecimal digits, or a list of one or more such digests")
                .with_help("`toolcrib check` prints each plugin's digest")
        })?;
        Ok(PluginSettings { pins, ..self })
    }

    /// Sets where its state is kept. Without this, a plugin that is loaded from bytes has no state.
    pub fn state(self, store: Arc<dyn StateStore>) -> PluginSettings {
        PluginSettings { state: Some(SharedStore(store)), ..self }
    }

    /// Sets whether all users share the plugin's own scope, and its quota. By default each [`User`](crate::User) has
    /// their own. A session's state always belongs to its user.
    pub fn shared_state(self, is_shared: bool) -> PluginSettings {
        PluginSettings { shares_state: is_shared, ..self }
    }

    /// Sets the proxy and certificates for its requests.
    pub fn network(self, network: Network) -> PluginSettings {
        PluginSettings { network: Some(Arc::new(network)), ..self }
    }

    /// Fills in whatever is not set here from `defaults`.
    pub(crate) fn with_defaults(mut self, defaults: &PluginSettings) -> PluginSettings {
        self.limits = self.limits.or(defaults.limits);
        self.state = self.state.or_else(|| defaults.state.clone());
        self.network = self.network.or_else(|| defaults.network.clone());
        self
    }

    pub(super) fn policy(&self, id: &str, imports: &[String], is_server: bool, queue: &Arc<Turns>) -> Policy {
        let mut capabilities = self.grants.0.clone();
        capabilities.state.store = self.state.clone();
        capabilities.state.is_shared = self.shares_state;
        capabilities.http.network = self.network.clone();
        capabilities.http.pool = Some(Pool::default());
        capabilities.files.serve(imports);
        // An MCP server sends no key, or does not start, unless it finds one in its variable.
        for name in self.grants.secrets().iter().filter_map(Secret::variable).filter(|_| is_server) {
            capabilities.env.variables.entry(name.to_owned()).or_insert_with(|| placeholder_for(name));
        }
        Policy::new(id, self.limits.unwrap_or_default(), capabilities, Some(queue.clone()))
    }

    pub(crate) fn check_pin(&self, hash: Hash) -> Result<(), Problem> {
        if self.pins.is_empty() || self.pins.contains(&hash) {
            return Ok(());
        }
        let pins = Vec::from_iter(self.pins.iter().map(Hash::to_string)).join(" or ");
        Err(Problem::plugin(
            format_args!("does not match its sha256 pin: it is {hash}, not {pins}"),
            "restore the file, or if you trust these bytes, change the pin; `sha256` may be a list",
        ))
    }
}
