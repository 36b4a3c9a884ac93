//! A configuration that has been applied, and the task that reloads it when its file changes.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::options::Options;
use super::resolve::{Document, Settings, read_text};
use crate::folder::hints::Hints;
use crate::folder::{FolderEvent, ResolvedFolder, Watch, report};
use crate::registry::Registry;
use crate::sandbox::{Plugin, Sandbox, StateStore};
use crate::tool::{Problem, lock};

/// How often the file, and the secrets that it names, are read again even if no change was signalled.
const RESCAN: Duration = Duration::from_secs(1);
/// How long the file must stay unchanged before an edit is applied. A half-written file is often valid
/// TOML, but may lack a restriction such as `only` or `sha256`.
const STABLE_FOR: Duration = Duration::from_millis(25);
/// The same wait for an empty or missing file, which an editor is usually about to write.
const EMPTY_STABLE_FOR: Duration = Duration::from_millis(500);

/// A [`Config`](crate::Config) that has been applied to a registry.
///
/// Dropping it stops the reloading, unmounts its servers and closes its journal. Its plugins stay in
/// the registry, as they do when a [`Watch`] is dropped.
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

struct Shared {
    options: Options,
    registry: Registry,
    watch: Watch,
    /// Locked during a reload, so that two reloads cannot interleave.
    current: tokio::sync::Mutex<(Settings, Sandbox)>,
    services: Mutex<Services>,
    /// Why the latest version of the file could not be applied.
    problem: Mutex<Option<Problem>>,
}

/// What a configuration runs besides the plugin folder.
#[derive(Default)]
struct Services {
    #[cfg(feature = "storage")]
    journal: Option<Arc<crate::storage::Journal>>,
    #[cfg(feature = "mcp")]
    mounted: std::collections::BTreeMap<String, (crate::mcp::Mount, crate::mcp::Mounted)>,
}

impl Applied {
    pub(super) fn start(
        options: Options,
        registry: &Registry,
        follows_changes: bool,
    ) -> Result<Applied, Problem> {
        let settings = Document::read(&options)?.settings()?;
        let sandbox = settings.sandbox.clone().build()?;
        let folder = ResolvedFolder::new(settings.folder(&options, sandbox.clone()), None)?;
        let journal = open_journal(&settings)?;
        let mut services = Services::default();
        services.set_mounts(registry, &settings)?;
        let watch = Watch::start(folder, registry, follows_changes)?;
        services.set_journal(registry, journal);
        let shared = Arc::new(Shared {
            watch,
            registry: registry.clone(),
            current: (settings, sandbox).into(),
            services: services.into(),
            problem: Mutex::default(),
            options,
        });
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
    /// As for [`Config::watch`](crate::Config::watch). The last good settings then stay in force.
    pub async fn reload(&self) -> Result<(), Problem> {
        self.shared.reload().await?;
        self.shared.watch.rescan().await;
        Ok(())
    }

    /// The plugins that are loaded, sorted by id.
    pub fn plugins(&self) -> Vec<Plugin> {
        self.shared.watch.plugins()
    }

    /// See [`Watch::state`].
    pub fn state(&self) -> Option<Arc<dyn StateStore>> {
        self.shared.watch.state()
    }

    /// The current problems with the file, the plugins and the servers.
    pub fn problems(&self) -> Vec<Problem> {
        let of_file = lock(&self.shared.problem).clone();
        of_file
            .into_iter()
            .chain(self.shared.watch.problems())
            .chain(lock(&self.shared.services).problems())
            .collect()
    }

    /// Like dropping this, but gives each mounted server a moment to exit by itself.
    pub async fn stop(self) {
        #[cfg(feature = "mcp")]
        {
            let mounted = std::mem::take(&mut lock(&self.shared.services).mounted);
            futures_util::future::join_all(mounted.into_values().map(|(_, mounted)| mounted.stop())).await;
        }
    }

    /// See [`Watch::warnings`].
    pub fn warnings(&self) -> Vec<Problem> {
        self.shared.watch.warnings()
    }
}

impl Drop for Applied {
    // This cannot wait for `Shared` to drop: the aborted task holds it until the task is next polled.
    fn drop(&mut self) {
        let mut services = std::mem::take(&mut *lock(&self.shared.services));
        services.set_journal(&self.shared.registry, None);
        self.shared.watch.set_watched(false);
    }
}

impl Drop for Shared {
    // A reload that was under way may have opened a journal since `Applied` was dropped.
    fn drop(&mut self) {
        lock(&self.services).set_journal(&self.registry, None);
    }
}

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Applied").field("file", &self.shared.options.file).finish_non_exhaustive()
    }
}

async fn reload_on_change(shared: Arc<Shared>) {
    let Some(path) = shared.options.file.as_ref().and_then(|path| std::path::absolute(path).ok()) else {
        return;
    };
    let mut hints = Hints::new(path.parent().unwrap_or(&path), true, RESCAN);
    let mut seen = None;
    loop {
        seen = Some(stable_text(&path, seen).await);
        let before = lock(&shared.problem).clone();
        if let Err(problem) = shared.reload().await
            && before.as_ref() != Some(&problem)
        {
            let problem = problem.with_consequence("the last good configuration stays in force");
            report(shared.options.on_event.as_ref(), FolderEvent::Problem { problem: &problem });
        }
        hints.next().await;
    }
}

/// Returns the file's text once two reads in a row agree. The text is `None` if it cannot be read.
async fn stable_text(path: &Path, mut earlier: Option<Option<String>>) -> Option<String> {
    loop {
        let text = read_text(path).ok();
        if earlier.as_ref() == Some(&text) {
            return text;
        }
        tokio::time::sleep(if text.as_ref().is_none_or(String::is_empty) {
            EMPTY_STABLE_FOR
        } else {
            STABLE_FOR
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
        let settings = Document::read(&self.options)?.settings()?;
        let (earlier, sandbox) = &*current;
        if settings == *earlier {
            return Ok(());
        }
        // The sandbox and the journal are prepared first, so that a failure in either changes nothing.
        let sandbox = if settings.sandbox == earlier.sandbox {
            sandbox.clone()
        } else {
            settings.sandbox.clone().build()?
        };
        let has_new_journal =
            (settings.journal, settings.places.journal()) != (earlier.journal, earlier.places.journal());
        let journal = has_new_journal.then(|| open_journal(&settings)).transpose()?;
        self.watch.reconfigure(settings.folder(&self.options, sandbox.clone())).await?;

        let mut services = lock(&self.services);
        if let Some(journal) = journal {
            services.set_journal(&self.registry, journal);
        }
        services.set_mounts(&self.registry, &settings)?;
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
    let Some(keep) = settings.journal else { return Ok(None) };
    let Some(path) = settings.places.journal() else {
        return Err(Problem::config("the journal needs a data directory").with_help("set `data_dir`"));
    };
    Ok(Some(Arc::new(crate::storage::Journal::open(path, keep)?)))
}

#[cfg(not(feature = "storage"))]
fn open_journal(_: &Settings) -> Result<OpenJournal, Problem> {
    Ok(None)
}

#[cfg_attr(not(all(feature = "mcp", feature = "storage")), allow(unused_variables))]
impl Services {
    fn set_journal(&mut self, registry: &Registry, journal: OpenJournal) {
        #[cfg(feature = "storage")]
        {
            if let Some(journal) = &journal {
                registry.observe_shared(journal);
            }
            if let Some(earlier) = std::mem::replace(&mut self.journal, journal) {
                registry.stop_observing(&earlier);
                earlier.flush();
            }
        }
    }

    /// A server whose settings have not changed keeps running.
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
