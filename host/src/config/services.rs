//! What a configuration runs besides the plugin folder: the journal and the mounted servers.

use std::path::PathBuf;
#[cfg(feature = "storage")]
use std::sync::Arc;

use super::resolve::Settings;
use crate::registry::Registry;
use crate::tool::Problem;

#[derive(Default)]
pub(super) struct Services {
    #[cfg(feature = "storage")]
    journal: Option<Arc<crate::storage::Journal>>,
    #[cfg(feature = "mcp")]
    pub mounted: std::collections::BTreeMap<String, (crate::mcp::Mount, crate::mcp::Mounted)>,
}

pub(super) fn journal_of(settings: &Settings) -> Option<(usize, Option<PathBuf>)> {
    settings.journal.map(|keep| (keep, settings.places.journal()))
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
    let Some(path) = settings.places.journal() else {
        return Err(Problem::config("the journal needs a data directory").with_help("set `data_dir`"));
    };
    Ok(Some(Arc::new(crate::storage::Journal::open(path, keep)?)))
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

    /// A server whose settings have not changed keeps running.
    pub fn set_mounts(&mut self, registry: &Registry, settings: &Settings) -> Result<(), Problem> {
        #[cfg(feature = "mcp")]
        {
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
