//! Subscriptions to changes in the tools that a handle lists.

use std::collections::HashMap;

use tokio::sync::watch;

use super::Registry;

/// How the listed tools have changed since the subscriber last checked. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Names that are new.
    pub added: Vec<String>,
    /// Names whose code, settings or definition changed.
    pub updated: Vec<String>,
    /// Names that are gone.
    pub removed: Vec<String>,
}

/// A subscription from [`Registry::subscribe`].
///
/// ```
/// use toolcrib::{Registry, tool};
///
/// /// Answers.
/// #[tool]
/// fn ping() -> &'static str {
///     "pong"
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let registry = Registry::new();
/// let mut changes = registry.subscribe();
/// registry.register(ping)?;
/// assert_eq!(changes.next().await.added, ["ping"]);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Changes {
    registry: Registry,
    changed: watch::Receiver<()>,
    versions: HashMap<String, u64>,
}

impl Changes {
    /// Waits for the next change. Changes made between two calls are merged into one, so a slow
    /// subscriber misses nothing and blocks nobody. It is cancel safe: dropping the future loses no
    /// change.
    pub async fn next(&mut self) -> Change {
        loop {
            // The sender lives in the registry that `self` holds, so this cannot fail.
            let _ = self.changed.changed().await;
            let mut before = std::mem::replace(&mut self.versions, self.registry.versions());
            let mut change = Change::default();
            for (name, version) in &self.versions {
                match before.remove(name) {
                    None => change.added.push(name.clone()),
                    Some(earlier) if earlier != *version => change.updated.push(name.clone()),
                    Some(_) => {}
                }
            }
            change.removed.extend(before.into_keys());
            if change != Change::default() {
                change.added.sort();
                change.updated.sort();
                change.removed.sort();
                return change;
            }
        }
    }
}

impl Registry {
    /// Subscribes to later changes in the tools that this handle lists.
    #[must_use]
    pub fn subscribe(&self) -> Changes {
        let changed = self.shared().subscribe();
        Changes { registry: self.clone(), changed, versions: self.versions() }
    }

    fn versions(&self) -> HashMap<String, u64> {
        self.listed(&self.shared().snapshot()).map(|tool| (tool.name().to_owned(), tool.version())).collect()
    }
}
