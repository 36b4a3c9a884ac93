//! The public way to fill in the capabilities' settings.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::capability;
use super::capability::files::Dir;
use super::capability::http::{HostGrant, Secret};
use crate::registry::Selector;
use crate::tool::Problem;

/// What a plugin may access. With no grants, it can still compute, read the clock and draw random
/// numbers. It can also keep its own state, if it has a [`StateStore`](crate::StateStore).
///
/// ```no_run
/// use toolcrib::{Dir, Grants, HostGrant, Secret};
///
/// let api: HostGrant = "api.example.com".parse()?;
/// let grants = Grants::new()
///     .dir(Dir::new("notes", "/notes")?.writable())
///     .host(api.clone().methods(["GET"])?)
///     .secret(Secret::from_env("API_TOKEN", api)?.in_header("Authorization", "Bearer ")?)
///     .env("LANG", "en");
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Grants(pub(super) capability::Settings);

// The compiler cannot derive these, because the settings have fields for a state store, a network and a
// pool. They are always empty here: `PluginSettings` fills them in on its own copy.
impl UnwindSafe for Grants {}
impl RefUnwindSafe for Grants {}

impl Grants {
    /// Grants nothing.
    pub fn new() -> Grants {
        Grants::default()
    }

    /// Grants a directory.
    pub fn dir(mut self, dir: Dir) -> Grants {
        self.0.files.dirs.push(dir);
        self
    }

    /// Grants HTTP requests to a host.
    pub fn host(mut self, host: HostGrant) -> Grants {
        self.0.http.hosts.push(host);
        self
    }

    /// Lets a granted host name resolve to a private, loopback or link-local address. A host that is
    /// granted by its IP address does not need this.
    pub fn allow_private(mut self, allow: bool) -> Grants {
        self.0.http.allow_private = allow;
        self
    }

    /// Sets an environment variable, which the plugin can also read through `wasi:config`. A plugin
    /// sees no other variables.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Grants {
        self.0.env.variables.insert(name.into(), value.into());
        self
    }

    /// Has the host add a secret to the plugin's requests. This does not grant the secret's host.
    pub fn secret(mut self, secret: Secret) -> Grants {
        self.0.http.secrets.push(secret);
        self
    }

    /// Lets the plugin call other tools, as far as its own caller may. `entry` picks them as an entry of a role
    /// does: by a name, a pattern such as `*`, `plugin:ID`, `mcp:ID`, `capability:NAME` or `trait:NAME`.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if `entry` is empty, or of an unknown kind.
    pub fn call(self, entry: &str) -> Result<Grants, Problem> {
        Ok(self.call_selected(entry.parse().map_err(Problem::config)?))
    }

    pub(crate) fn call_selected(mut self, tools: Selector) -> Grants {
        Arc::make_mut(self.0.tools.grant.get_or_insert_default()).tools.push(tools);
        self
    }

    /// The entries that pick the tools which the plugin may call.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.selectors().iter().map(Selector::as_str)
    }

    pub(super) fn selectors(&self) -> &[Selector] {
        self.0.tools.grant.as_ref().map_or(&[], |grant| &grant.tools)
    }

    pub(crate) fn dirs_mut(&mut self) -> &mut [Dir] {
        &mut self.0.files.dirs
    }

    /// The granted directories.
    pub fn dirs(&self) -> &[Dir] {
        &self.0.files.dirs
    }

    /// The granted hosts.
    pub fn hosts(&self) -> &[HostGrant] {
        &self.0.http.hosts
    }

    /// The secrets. Their values cannot be read back.
    pub fn secrets(&self) -> &[Secret] {
        &self.0.http.secrets
    }

    /// The names of the environment variables.
    pub fn env_names(&self) -> impl Iterator<Item = &str> {
        self.0.env.variables.keys().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_debug_form_shows_no_variables_value_and_no_secret() {
        let secret = Secret::new("s3cret", "api.test".parse().unwrap()).unwrap();
        let shown = format!("{:?}", Grants::new().env("NAME", "private-value").secret(secret));
        assert!(shown.contains("NAME") && shown.contains("api.test"), "{shown}");
        assert!(!shown.contains("private-value") && !shown.contains("s3cret"), "{shown}");
    }
}
