//! A configuration in force, and the task that follows its file.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::Config;
use super::resolve::{Document, Settings};
use crate::folder::hints::Hints;
use crate::folder::{FolderEvent, Watch};
use crate::registry::Registry;
use crate::sandbox::{Plugin, Sandbox, StateStore};
use crate::tool::{Problem, lock, shielded};

/// How often the file, and the secrets that it names, are read without an event.
const RESCAN: Duration = Duration::from_secs(1);
/// How long an edit must stay the same before it counts. The first half of a file is often valid,
/// and may lack an `only` or a pin.
const STEADY: Duration = Duration::from_millis(25);
/// The same for an empty file, which is most often one that an editor is about to fill.
const STEADY_WHEN_EMPTY: Duration = Duration::from_millis(500);

/// A [`Config`] in force. Dropping it stops the reloading, unmounts its servers and closes its journal.
/// Its plugins stay, as a dropped [`Watch`]'s do.
#[must_use = "dropping this stops reloading, and unmounts the servers"]
pub struct Applied {
    shared: Arc<Shared>,
    _follower: Option<AbortOnDropHandle<()>>,
}

struct Shared {
    config: Config,
    registry: Registry,
    watch: Watch,
    /// Held across a reload, so that two cannot cross.
    current: tokio::sync::Mutex<(Settings, Sandbox)>,
    extras: Mutex<Extras>,
    /// Why the file as it stands is not in force.
    problem: Mutex<Option<Problem>>,
}

/// What a configuration runs beside the folder.
#[derive(Default)]
struct Extras {
    #[cfg(feature = "storage")]
    journal: Option<Arc<crate::storage::Journal>>,
    #[cfg(feature = "mcp")]
    mounted: std::collections::BTreeMap<String, (crate::mcp::Mount, crate::mcp::Mounted)>,
}

impl Applied {
    pub(super) fn start(
        config: Config,
        registry: &Registry,
        follows_changes: bool,
    ) -> Result<Applied, Problem> {
        let settings = config.read()?.settings(&config)?;
        let sandbox = settings.sandbox.clone().build()?;
        let folder = settings.folder(&config, sandbox.clone()).settle(None)?;
        let (journal, mut extras) = (open_journal(&settings)?, Extras::default());
        extras.set_mounts(registry, &settings)?;
        let watch = Watch::start(folder, registry, follows_changes)?;
        extras.set_journal(registry, journal);
        let shared = Arc::new(Shared {
            watch,
            registry: registry.clone(),
            current: (settings, sandbox).into(),
            extras: extras.into(),
            problem: Mutex::default(),
            config,
        });
        let follows = follows_changes && shared.config.file.is_some();
        Ok(Applied {
            _follower: follows.then(|| AbortOnDropHandle::new(tokio::spawn(follow(shared.clone())))),
            shared,
        })
    }

    pub(super) async fn when_ready(self) -> Applied {
        self.shared.registry.ready().await;
        self
    }

    /// Reads the file and the folder again now, and waits for the outcome. On an error the last good settings stay.
    pub async fn reload(&self) -> Result<(), Problem> {
        self.shared.reload().await?;
        self.shared.watch.rescan().await;
        Ok(())
    }

    /// The plugins that are serving, by id.
    pub fn plugins(&self) -> Vec<Plugin> {
        self.shared.watch.plugins()
    }

    /// See [`Watch::state`].
    pub fn state(&self) -> Option<Arc<dyn StateStore>> {
        self.shared.watch.state()
    }

    /// What is wrong now with the file, the plugins and the servers.
    pub fn problems(&self) -> Vec<Problem> {
        let of_file = lock(&self.shared.problem).clone();
        of_file
            .into_iter()
            .chain(self.shared.watch.problems())
            .chain(lock(&self.shared.extras).problems())
            .collect()
    }

    /// Like dropping it, but gives each mounted server a moment to end by itself.
    pub async fn stop(self) {
        #[cfg(feature = "mcp")]
        {
            let mounted = std::mem::take(&mut lock(&self.shared.extras).mounted);
            futures_util::future::join_all(mounted.into_values().map(|(_, mounted)| mounted.stop())).await;
        }
    }

    /// See [`Watch::warnings`].
    pub fn warnings(&self) -> Vec<Problem> {
        self.shared.watch.warnings()
    }
}

impl Drop for Applied {
    // The follower's task holds `shared` until it is next polled, which may be never.
    fn drop(&mut self) {
        let mut extras = std::mem::take(&mut *lock(&self.shared.extras));
        extras.set_journal(&self.shared.registry, None);
        self.shared.watch.set_kept(false);
    }
}

impl Drop for Shared {
    // A reload that was under way may have opened a journal since `Applied` was dropped.
    fn drop(&mut self) {
        lock(&self.extras).set_journal(&self.registry, None);
    }
}

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Applied").field(&self.shared.config).finish()
    }
}

async fn follow(shared: Arc<Shared>) {
    let Some(path) = shared.config.file.as_ref().and_then(|path| std::path::absolute(path).ok()) else {
        return;
    };
    let mut hints = Hints::new(path.parent().unwrap_or(&path), true, RESCAN);
    let mut seen = None;
    loop {
        seen = Some(steady_text(&path, seen).await);
        let before = lock(&shared.problem).clone();
        if let Err(problem) = shared.reload().await
            && before.as_ref() != Some(&problem)
        {
            let problem = problem.with_consequence("the last good configuration stays in force");
            match &shared.config.on_event {
                Some(callback) => {
                    shielded("a folder's callback", || callback(FolderEvent::Problem { problem: &problem }));
                }
                None => tracing::error!("{problem:#}"),
            }
        }
        hints.next().await;
    }
}

/// The file's text, once two reads in a row agree.
async fn steady_text(path: &Path, mut earlier: Option<Option<String>>) -> Option<String> {
    loop {
        let text = Document::text(path).ok();
        if earlier.as_ref() == Some(&text) {
            return text;
        }
        tokio::time::sleep(if text.as_ref().is_none_or(String::is_empty) {
            STEADY_WHEN_EMPTY
        } else {
            STEADY
        })
        .await;
        earlier = Some(text);
    }
}

impl Shared {
    async fn reload(&self) -> Result<(), Problem> {
        let outcome = self.apply().await;
        *lock(&self.problem) = outcome.clone().err();
        outcome
    }

    async fn apply(&self) -> Result<(), Problem> {
        let mut current = self.current.lock().await;
        let (settings, (earlier, sandbox)) = (self.config.read()?.settings(&self.config)?, &*current);
        if settings == *earlier {
            return Ok(());
        }
        // All that can fail comes before anything changes.
        let sandbox = if settings.sandbox == earlier.sandbox {
            sandbox.clone()
        } else {
            settings.sandbox.clone().build()?
        };
        let has_new_journal =
            (settings.journal, settings.places.journal()) != (earlier.journal, earlier.places.journal());
        let journal = has_new_journal.then(|| open_journal(&settings)).transpose()?;
        self.watch.reconfigure(settings.folder(&self.config, sandbox.clone())).await?;

        let mut extras = lock(&self.extras);
        journal.into_iter().for_each(|journal| extras.set_journal(&self.registry, journal));
        extras.set_mounts(&self.registry, &settings)?;
        *current = (settings, sandbox);
        tracing::info!("applied the changed configuration");
        Ok(())
    }
}

#[cfg(feature = "storage")]
type OpenJournal = Option<Arc<crate::storage::Journal>>;
#[cfg(not(feature = "storage"))]
type OpenJournal = Option<std::convert::Infallible>;

#[cfg(feature = "storage")]
fn open_journal(settings: &Settings) -> Result<OpenJournal, Problem> {
    let homeless = || {
        Problem::new(crate::tool::ProblemKind::Config, "the journal needs a data directory")
            .with_help("set `data_dir`")
    };
    settings
        .journal
        .map(|keep| {
            crate::storage::Journal::open(settings.places.journal().ok_or_else(homeless)?, keep).map(Arc::new)
        })
        .transpose()
}

#[cfg(not(feature = "storage"))]
fn open_journal(_: &Settings) -> Result<OpenJournal, Problem> {
    Ok(None)
}

#[cfg_attr(not(all(feature = "mcp", feature = "storage")), allow(unused_variables))]
impl Extras {
    fn set_journal(&mut self, registry: &Registry, journal: OpenJournal) {
        #[cfg(feature = "storage")]
        {
            journal.iter().for_each(|journal| registry.observe_shared(journal));
            if let Some(earlier) = std::mem::replace(&mut self.journal, journal) {
                registry.stop_observing(&earlier);
                earlier.flush();
            }
        }
    }

    /// A server whose settings are the same keeps running.
    fn set_mounts(&mut self, registry: &Registry, settings: &Settings) -> Result<(), Problem> {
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

    fn problems(&self) -> Vec<Problem> {
        #[cfg(feature = "mcp")]
        return self.mounted.values().flat_map(|(_, mounted)| mounted.problems()).collect();
        #[cfg(not(feature = "mcp"))]
        Vec::new()
    }
}
