//! What a plugin may reach.

use std::collections::BTreeMap;
use std::fmt;

use super::{Dir, HostGrant, Secret};

/// What a plugin may reach. With none, it can compute, read the clock, draw random numbers and keep
/// its own state.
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
#[derive(Clone, Default, PartialEq)]
#[must_use]
pub struct Grants {
    pub(crate) dirs: Vec<Dir>,
    pub(crate) hosts: Vec<HostGrant>,
    pub(crate) allow_private: bool,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) secrets: Vec<Secret>,
}

impl Grants {
    /// Nothing granted.
    pub fn new() -> Grants {
        Grants::default()
    }

    /// Grants a directory.
    pub fn dir(mut self, dir: Dir) -> Grants {
        self.dirs.push(dir);
        self
    }

    /// Grants HTTP requests to a host.
    pub fn host(mut self, host: HostGrant) -> Grants {
        self.hosts.push(host);
        self
    }

    /// Lets a granted name resolve to a private, loopback or link-local address. A granted literal
    /// address always may be one.
    pub fn allow_private(self, allow: bool) -> Grants {
        Grants { allow_private: allow, ..self }
    }

    /// Sets a variable, which the guest also finds through `wasi:config`. It sees no others.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Grants {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Has the host add a secret to requests. It grants no host by itself.
    pub fn secret(mut self, secret: Secret) -> Grants {
        self.secrets.push(secret);
        self
    }

    /// The granted directories.
    pub fn dirs(&self) -> &[Dir] {
        &self.dirs
    }

    /// The granted hosts.
    pub fn hosts(&self) -> &[HostGrant] {
        &self.hosts
    }

    /// The secrets, without their values.
    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    /// The names of the variables.
    pub fn env_names(&self) -> impl Iterator<Item = &str> {
        self.env.keys().map(String::as_str)
    }
}

// A variable's value may be as private as a secret.
impl fmt::Debug for Grants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grants")
            .field("dirs", &self.dirs)
            .field("hosts", &self.hosts)
            .field("allow_private", &self.allow_private)
            .field("env", &self.env.keys())
            .field("secrets", &self.secrets)
            .finish()
    }
}
