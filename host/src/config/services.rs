//! What a configuration runs besides the plugin folder: the database, the journal and the mounted servers.

use std::path::PathBuf;
use std::sync::Arc;

use super::database::Server;
use super::resolve::Settings;
use crate::registry::Registry;
use crate::results::ResultCap;
use crate::sandbox::StateStore;
use crate::tool::Problem;

#[derive(Default)]
pub(super) struct Services {
    pub database: Option<Server>,
    cap: Option<ResultCap>,
    /// The ids of the plugins and the servers that the configuration names.
    #[cfg(feature = "mcp")]
    pub named: [Vec<String>; 2],
    #[cfg(feature = "storage")]
    journal: Option<Arc<crate::storage::Journal>>,
    #[cfg(feature = "mcp")]
    pub mounted: std::collections::BTreeMap<String, (crate::mcp::Mount, crate::mcp::Mounted)>,
}

/// How many calls the journal keeps, and where.
pub(super) type JournalSettings = Option<(usize, Option<Server>, Option<PathBuf>)>;

pub(super) fn journal_of(settings: &Settings) -> JournalSettings {
    settings.journal.map(|keep| (keep, settings.database.clone(), settings.places.journal()))
}

#[cfg(feature = "storage")]
pub(super) fn database(
    server: &Option<Server>,
    places: &super::resolve::Places,
) -> Result<crate::storage::Database, Problem> {
    match (server, &places.data_dir) {
        #[cfg(feature = "postgres")]
        (Some(server), _) => Ok(server.clone()),
        (_, Some(dir)) => Ok(crate::storage::Database::sqlite(dir)),
        (_, None) => {
            Err(Problem::config("state and the journal need a data directory").with_help("set `data_dir`"))
        }
    }
}

/// Blocks until the journal has written its entries.
#[cfg_attr(not(feature = "storage"), allow(unused_variables))]
pub(super) fn flush(journal: OpenJournal) {
    #[cfg(feature = "storage")]
    if let Some(journal) = journal {
        journal.flush();
    }
}

#[cfg(feature = "storage")]
pub(super) type OpenJournal = Option<Arc<crate::storage::Journal>>;
#[cfg(not(feature = "storage"))]
pub(super) type OpenJournal = Option<std::convert::Infallible>;

#[cfg(feature = "storage")]
pub(super) fn open_journal(settings: &Settings) -> Result<OpenJournal, Problem> {
    let Some(keep) = settings.journal else { return Ok(None) };
    Ok(Some(Arc::new(database(&settings.database, &settings.places)?.journal(keep)?)))
}

#[cfg(not(feature = "storage"))]
pub(super) fn open_journal(_: &Settings) -> Result<OpenJournal, Problem> {
    Ok(None)
}

#[cfg_attr(not(all(feature = "mcp", feature = "storage")), allow(unused_variables))]
impl Services {
    /// Returns the earlier journal, to be flushed.
    pub fn set_journal(&mut self, registry: &Registry, journal: OpenJournal) -> OpenJournal {
        #[cfg(feature = "storage")]
        {
            if let Some(journal) = &journal {
                registry.observe_shared(journal, false);
            }
            std::mem::replace(&mut self.journal, journal)
                .inspect(|earlier| registry.stop_observing(earlier, false))
        }
        #[cfg(not(feature = "storage"))]
        None
    }

    /// A configuration that never had a cap leaves alone what the embedder has set.
    pub fn set_cap(&mut self, registry: &Registry, settings: &Settings, store: Option<Arc<dyn StateStore>>) {
        let results = settings.results;
        let cap = results.max.zip(store).and_then(|(max, store)| ResultCap::new(max, store).ok());
        let cap = cap.map(|cap| results.expiry.into_iter().fold(cap, ResultCap::expiry));
        let cap = cap.map(|cap| results.quota.into_iter().fold(cap, ResultCap::quota));
        if cap != self.cap {
            self.cap.clone_from(&cap);
            registry.cap_results(cap);
        }
    }

    /// A mounted server whose settings have not changed keeps running.
    pub fn set_servers(&mut self, registry: &Registry, settings: &Settings) -> Result<(), Problem> {
        self.database.clone_from(&settings.database);
        #[cfg(feature = "postgres")]
        if let Some(server) = self.database.as_ref().and_then(Server::server) {
            registry.set_fleet(Arc::new(server.clone()));
        }
        #[cfg(feature = "mcp")]
        {
            self.named = [settings.plugins.keys().cloned().collect(), settings.named_servers.clone()];
            self.mounted.retain(|id, (mount, _)| settings.mounts.get(id) == Some(mount));
            for (id, mount) in &settings.mounts {
                if !self.mounted.contains_key(id) {
                    self.mounted.insert(id.clone(), (mount.clone(), mount.clone().start(id, registry)?));
                }
            }
        }
        Ok(())
    }

    pub fn problems(&self) -> Vec<Problem> {
        #[cfg(feature = "mcp")]
        return self.mounted.values().flat_map(|(_, mounted)| mounted.problems()).collect();
        #[cfg(not(feature = "mcp"))]
        Vec::new()
    }
}
