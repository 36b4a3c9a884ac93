//! Starts and runs the task that keeps one folder up to date. [`Watch`] is the handle to it.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::event::FolderEvent;
use super::hints::Hints;
use super::job::Job;
use super::resolved::ResolvedFolder;
use super::scan::{Scanner, Status};
use super::settings::Folder;
use crate::registry::{Loading, Pending, Registry, Scope};
use crate::sandbox::{Plugin, StateStore};
use crate::tool::{Problem, lock};

impl Folder {
    /// Loads the plugins into `registry`, and reloads them as they change until the [`Watch`] is dropped.
    ///
    /// # Errors
    ///
    /// - [`Config`](crate::ProblemKind::Config) if a grant would expose the host's own files, or if
    ///   the data directory is inside the plugin folder.
    /// - [`System`](crate::ProblemKind::System) if the sandbox cannot start, or there is no Tokio runtime.
    ///
    /// A file that does not load is not an error here: see [`Watch::problems`].
    pub async fn watch(self, registry: &Registry) -> Result<Watch, Problem> {
        let watch = self.start(registry)?;
        watch.ready().await;
        Ok(watch)
    }

    /// Like [`watch`](Folder::watch), but returns before anything has loaded.
    ///
    /// # Errors
    ///
    /// As for [`watch`](Folder::watch).
    pub fn start(self, registry: &Registry) -> Result<Watch, Problem> {
        Watch::start(ResolvedFolder::new(self, None)?, registry, true)
    }

    /// Like [`watch`](Folder::watch), but ignores later changes until [`Watch::rescan`] is called.
    ///
    /// # Errors
    ///
    /// As for [`watch`](Folder::watch).
    pub async fn load(self, registry: &Registry) -> Result<Watch, Problem> {
        let watch = Watch::start(ResolvedFolder::new(self, None)?, registry, false)?;
        watch.ready().await;
        Ok(watch)
    }
}

/// A folder that has been loaded into a registry.
///
/// Dropping it stops the reloading. Its tools stay in the registry, unless another watch loads the
/// same folder into that registry, in which case only that watch's tools remain.
///
/// ```no_run
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let watch = toolcrib::Folder::new("plugins").watch(&toolcrib::Registry::new()).await?;
/// for problem in watch.problems() {
///     eprintln!("{problem:#}");
/// }
/// # Ok(()) }
/// ```
#[must_use = "dropping a Watch stops reloading"]
pub struct Watch {
    requests: mpsc::UnboundedSender<Request>,
    /// `None` until the first scan is complete.
    status: watch::Receiver<Option<Status>>,
    resolved: Mutex<Arc<ResolvedFolder>>,
    registry: Registry,
    scope: Scope,
    _task: AbortOnDropHandle<()>,
}

/// The task drops the sender when it has carried out the request.
enum Request {
    Rescan(oneshot::Sender<()>),
    Reconfigure(Arc<ResolvedFolder>, oneshot::Sender<()>),
}

impl Watch {
    pub(crate) fn start(
        resolved: ResolvedFolder,
        registry: &Registry,
        follows_changes: bool,
    ) -> Result<Watch, Problem> {
        let runtime = crate::tool::runtime("loading a folder")?;
        let (requests, inbox) = mpsc::unbounded_channel();
        let (publisher, status) = watch::channel(None);
        let resolved = Arc::new(resolved);
        let scope = registry.new_scope();
        registry.set_origin(scope, &resolved.dir, true);
        let task = runtime.spawn(run(
            Scanner::new(resolved.clone(), registry, scope),
            inbox,
            publisher,
            [Pending::Start, Pending::Unlisted].map(|pending| registry.begin_loading(pending)),
            follows_changes,
        ));
        let (resolved, registry) = (Mutex::new(resolved), registry.clone());
        Ok(Watch { requests, status, resolved, registry, scope, _task: AbortOnDropHandle::new(task) })
    }

    /// Waits until every file of the first scan has loaded or failed.
    pub async fn ready(&self) {
        let _ = self.status.clone().wait_for(Option::is_some).await;
    }

    /// Scans the folder now, and waits until every file has loaded or failed.
    pub async fn rescan(&self) {
        let (done, wait) = oneshot::channel();
        let _ = self.requests.send(Request::Rescan(done));
        let _ = wait.await;
    }

    /// Replaces the folder's settings. Every call that starts to run after this returns has the new
    /// grants and limits, even if it was already waiting.
    ///
    /// # Errors
    ///
    /// As for [`Folder::watch`]. The old settings then stay in force.
    pub async fn reconfigure(&self, folder: Folder) -> Result<(), Problem> {
        self.replace(self.resolve(folder)?).await;
        Ok(())
    }

    /// Checks the settings for [`Watch::replace`].
    pub(crate) fn resolve(&self, folder: Folder) -> Result<ResolvedFolder, Problem> {
        let current = lock(&self.resolved).clone();
        ResolvedFolder::new(folder, Some(&current))
    }

    pub(crate) async fn replace(&self, resolved: ResolvedFolder) {
        let (done, wait) = oneshot::channel();
        {
            let mut current = lock(&self.resolved);
            *current = Arc::new(resolved);
            let _ = self.requests.send(Request::Reconfigure(current.clone(), done));
        }
        self.set_watched(true);
        let _ = wait.await;
    }

    /// The folder's state store, which plugins use unless they have their own. Use it, for example, to
    /// call [`StateStore::delete_session`].
    pub fn state(&self) -> Option<Arc<dyn StateStore>> {
        lock(&self.resolved).folder.defaults.state.clone().map(|store| store.0)
    }

    pub(crate) fn set_watched(&self, is_watched: bool) {
        let resolved = lock(&self.resolved).clone();
        self.registry.set_origin(self.scope, &resolved.dir, is_watched);
    }

    /// The plugins that are loaded, sorted by id.
    pub fn plugins(&self) -> Vec<Plugin> {
        self.read(|status| &status.plugins)
    }

    /// Why some files are not loaded, or why an older version of them is still in use.
    pub fn problems(&self) -> Vec<Problem> {
        self.read(|status| &status.problems)
    }

    /// Likely mistakes that stop nothing from loading, such as an empty folder or settings that match no plugin.
    pub fn warnings(&self) -> Vec<Problem> {
        self.read(|status| &status.warnings)
    }

    fn read<T: Clone>(&self, part: fn(&Status) -> &Vec<T>) -> Vec<T> {
        self.status.borrow().as_ref().map(part).cloned().unwrap_or_default()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.set_watched(false);
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Watch").field(&lock(&self.resolved).dir).finish()
    }
}

async fn run(
    mut scanner: Scanner,
    mut requests: mpsc::UnboundedReceiver<Request>,
    status: watch::Sender<Option<Status>>,
    [starting, unlisted]: [Loading; 2],
    follows_changes: bool,
) {
    let hints_for = |ResolvedFolder { dir, folder, .. }: &ResolvedFolder| {
        follows_changes.then(|| Hints::new(dir, folder.uses_events, folder.rescan))
    };
    let (mut hints, mut waiting) = (hints_for(&scanner.resolved), Vec::new());
    let mut jobs = JoinSet::<(Job, Option<Result<Plugin, Problem>>)>::new();
    let (mut starting, mut unlisted, mut finished_job) = (Some(starting), Some(unlisted), None);
    let mut must_scan = true;
    loop {
        if must_scan {
            let scan = tokio::task::spawn_blocking(move || (scanner.scan(), scanner));
            let Ok((found, scanned)) = scan.await else { return };
            scanner = scanned;
            for job in found {
                scanner.report(FolderEvent::Compiling { file: &job.file });
                jobs.spawn(async move {
                    let outcome = job.run().await;
                    (job, outcome)
                });
            }
        }
        // Someone who waits for the scan gets its problems at once, with no grace period.
        scanner.report_problems(starting.is_some() || !waiting.is_empty());
        if jobs.is_empty() || starting.is_none() {
            status.send_replace(Some(scanner.status()));
        }
        // Dropping these wakes whoever waits, so it comes after the problems have been reported.
        drop((unlisted.take(), finished_job.take()));
        if jobs.is_empty() {
            starting = None;
            waiting.clear();
        }

        let report_at = scanner.next_report().map(|at: Instant| tokio::time::sleep_until(at.into()));
        must_scan = tokio::select! {
            Some(finished) = jobs.join_next() => {
                if let Ok((job, outcome)) = finished {
                    scanner.report(FolderEvent::Compiled { file: &job.file });
                    outcome.into_iter().for_each(|outcome| scanner.finish(&job, outcome));
                    finished_job = Some(job);
                }
                false
            }
            Some(()) = OptionFuture::from(hints.as_mut().map(Hints::next)) => true,
            // Scan once more before reporting a problem, in case a copy has just finished.
            Some(()) = OptionFuture::from(report_at) => true,
            request = requests.recv() => {
                match request {
                    None => return,
                    Some(Request::Rescan(done)) => waiting.push(done),
                    Some(Request::Reconfigure(resolved, _done)) => {
                        hints = hints_for(&resolved);
                        let change = tokio::task::spawn_blocking(move || {
                            scanner.reconfigure(resolved);
                            scanner
                        });
                        let Ok(changed) = change.await else { return };
                        scanner = changed;
                    }
                }
                true
            }
        };
    }
}
