//! A configuration that has been applied to a registry.

use std::fmt;
use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;

use super::options::Options;
use super::reload::{Shared, reload_on_change};
use super::services::flush;
use crate::registry::Registry;
use crate::sandbox::{Plugin, StateStore};
use crate::tool::{Problem, lock};

/// A [`Config`](crate::Config) that has been applied to a registry.
///
/// Dropping it stops the reloading, unmounts its servers and closes its journal. Its plugins stay in
/// the registry, as they do when a [`Watch`](crate::Watch) is dropped, and so do its roles and approval rule.
///
/// ```no_run
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let applied = toolcrib::Config::new().file("toolcrib.toml").load(&toolcrib::Registry::new()).await?;
/// for problem in applied.problems() {
///     eprintln!("{problem:#}");
/// }
/// applied.stop().await;
/// # Ok(()) }
/// ```
#[must_use = "dropping this stops reloading, and unmounts the servers"]
pub struct Applied {
    shared: Arc<Shared>,
    _reloader: Option<AbortOnDropHandle<()>>,
}

impl Applied {
    pub(super) fn start(
        options: Options,
        registry: &Registry,
        follows_changes: bool,
    ) -> Result<Applied, Problem> {
        let shared = Shared::start(options, registry, follows_changes)?;
        #[cfg(feature = "mcp")]
        super::readiness::report_to_server(&shared);
        let follows = follows_changes && shared.options.file.is_some();
        Ok(Applied {
            _reloader: follows
                .then(|| AbortOnDropHandle::new(tokio::spawn(reload_on_change(shared.clone())))),
            shared,
        })
    }

    pub(super) async fn when_ready(self) -> Applied {
        self.shared.registry.ready().await;
        self
    }

    /// Reads the file and the plugin folder again now, and waits until the changes have taken effect.
    ///
    /// # Errors
    ///
    /// As for [`Config::watch`](crate::Config::watch). If the file is invalid, the last good settings stay in
    /// force. If something that it names is missing, such as a directory or a secret, that is withheld and
    /// the rest is applied.
    pub async fn reload(&self) -> Result<(), Problem> {
        let problems = self.shared.reload().await;
        self.shared.watch.rescan().await;
        problems.into_iter().next().map_or(Ok(()), Err)
    }

    /// The plugins that are loaded, sorted by id.
    pub fn plugins(&self) -> Vec<Plugin> {
        self.shared.watch.plugins()
    }

    /// See [`Watch::state`](crate::Watch::state).
    pub fn state(&self) -> Option<Arc<dyn StateStore>> {
        self.shared.watch.state()
    }

    /// The current problems with the file, the plugins and the servers.
    pub fn problems(&self) -> Vec<Problem> {
        let of_file = lock(&self.shared.problems).clone();
        of_file
            .into_iter()
            .chain(self.shared.watch.problems())
            .chain(lock(&self.shared.services).problems())
            .collect()
    }

    /// Like dropping this, but gives each mounted server a moment to exit by itself, and releases any locks
    /// in the database, which would otherwise have to expire.
    pub async fn stop(self) {
        #[cfg(feature = "mcp")]
        {
            let mounted = std::mem::take(&mut lock(&self.shared.services).mounted);
            futures_util::future::join_all(mounted.into_values().map(|(_, mounted)| mounted.stop())).await;
        }
        #[cfg(feature = "postgres")]
        {
            let database = lock(&self.shared.services).database.clone();
            if let Some(server) = database.as_ref().and_then(crate::storage::Database::server) {
                server.settle().await;
            }
        }
    }

    /// The [folder's warnings](crate::Watch::warnings), each entry of a role, `[approval]` or `calls` that matches no
    /// tool, and each token that an HTTP server could not use.
    pub fn warnings(&self) -> Vec<Problem> {
        let warnings = [self.shared.watch.warnings(), self.shared.registry.unmatched_entries()].concat();
        #[cfg(feature = "mcp")]
        let warnings = [warnings, self.shared.live.problems()].concat();
        warnings
    }
}

#[cfg(feature = "mcp")]
impl crate::mcp::HttpOptions {
    /// Authenticates the configuration's users, and follows its changes. Questions for approval are then kept in its
    /// state store, so that any replica can take the answer. `/ready` also needs its plugins, servers and database.
    ///
    /// ```no_run
    /// use toolcrib::mcp::{HttpOptions, Server};
    /// use toolcrib::{Config, Registry};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let registry = Registry::new();
    /// let applied = Config::new().file("toolcrib.toml").watch(&registry).await?;
    /// let listener = tokio::net::TcpListener::bind("127.0.0.1:8000").await?;
    /// let options = HttpOptions::default().configuration(&applied);
    /// Server::new(registry).http(listener, options, std::future::pending()).await?;
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn configuration(mut self, applied: &Applied) -> crate::mcp::HttpOptions {
        self.live = Some(applied.shared.live.clone());
        self
    }
}

impl Drop for Applied {
    // This cannot wait for `Shared` to drop: the aborted task holds it until the task is next polled.
    fn drop(&mut self) {
        let mut services = std::mem::take(&mut *lock(&self.shared.services));
        flush(services.set_journal(&self.shared.registry, None));
        self.shared.watch.set_watched(false);
    }
}

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Applied").field("file", &self.shared.options.file).finish_non_exhaustive()
    }
}
