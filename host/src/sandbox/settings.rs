//! All that the operator decides about one plugin.

use std::fmt;
use std::sync::Arc;

use super::inspect::problem;
use super::{Grants, Hash, Limits, Network, StateStore};
use crate::registry::Overrides;
use crate::tool::{Problem, ProblemKind};

/// One plugin's limits, grants and overrides. What is not set here comes from its
/// [`Folder`](crate::Folder), and otherwise is the default.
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
    pub(crate) pin: Option<Hash>,
    pub(crate) state: Option<SharedStore>,
    pub(crate) network: Option<Network>,
}

/// A store that is equal only to itself.
#[derive(Clone)]
pub(crate) struct SharedStore(pub Arc<dyn StateStore>);

impl PluginSettings {
    /// The default limits, and no grants.
    pub fn new() -> PluginSettings {
        PluginSettings::default()
    }

    /// What each call may use. These replace all of the folder's limits, not only those that differ.
    pub fn limits(self, limits: Limits) -> PluginSettings {
        PluginSettings { limits: Some(limits), ..self }
    }

    /// What the plugin may reach.
    pub fn grants(self, grants: Grants) -> PluginSettings {
        PluginSettings { grants, ..self }
    }

    /// Changes to its tools' names, descriptions, traits and arguments.
    pub fn overrides(self, overrides: Overrides) -> PluginSettings {
        PluginSettings { overrides, ..self }
    }

    /// Loads only the bytes with this SHA-256 digest, in hexadecimal.
    pub fn sha256(self, digest: &str) -> Result<PluginSettings, Problem> {
        let hex = digest.trim();
        let pin = hex.strip_prefix("sha256:").unwrap_or(hex).parse().map_err(|()| {
            Problem::new(ProblemKind::Config, "sha256 must be 64 hexadecimal digits")
                .with_help("`toolcrib check` prints each plugin's")
        })?;
        Ok(PluginSettings { pin: Some(pin), ..self })
    }

    /// Where its state is kept. A plugin loaded from bytes has none without this.
    pub fn state(self, store: Arc<dyn StateStore>) -> PluginSettings {
        PluginSettings { state: Some(SharedStore(store)), ..self }
    }

    /// The proxy and certificates for its requests.
    pub fn network(self, network: Network) -> PluginSettings {
        PluginSettings { network: Some(network), ..self }
    }

    /// These settings, with what they leave open taken from `defaults`.
    pub(crate) fn or(mut self, defaults: &PluginSettings) -> PluginSettings {
        self.limits = self.limits.or(defaults.limits);
        self.state = self.state.or_else(|| defaults.state.clone());
        self.network = self.network.or_else(|| defaults.network.clone());
        self
    }

    pub(crate) fn check_pin(&self, hash: Hash) -> Result<(), Problem> {
        match self.pin {
            Some(pin) if pin != hash => Err(problem(
                format_args!("does not match its sha256 pin: it is {hash}, not {pin}"),
                "restore the file, or if you trust these bytes, change the pin",
            )),
            _ => Ok(()),
        }
    }
}

impl PartialEq for SharedStore {
    fn eq(&self, other: &SharedStore) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for SharedStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StateStore")
    }
}
