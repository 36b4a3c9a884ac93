//! The task that keeps one folder current, and the handle to it.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::hints::Hints;
use super::scan::{Job, State, Status};
use super::{Folder, FolderEvent, Settled};
use crate::registry::{Loading, Registry, Scope};
use crate::sandbox::{Plugin, StateStore};
use crate::tool::{Problem, lock};

/// A folder that is being served. Dropping it stops the reloading. Its tools stay as they are,
/// unless or until another watch serves the same folder in the same registry.
#[must_use = "dropping a Watch stops reloading"]
pub struct Watch {
    requests: mpsc::UnboundedSender<Request>,
    /// `None` until the first scan is complete.
    status: watch::Receiver<Option<Status>>,
    settled: Mutex<Arc<Settled>>,
    registry: Registry,
    scope: Scope,
    _task: AbortOnDropHandle<()>,
}

/// The sender is dropped when the request has been met.
enum Request {
    Rescan(oneshot::Sender<()>),
    Reconfigure(Arc<Settled>, oneshot::Sender<()>),
}

impl Watch {
    pub(crate) fn start(
        settled: Settled,
        registry: &Registry,
        follows_changes: bool,
    ) -> Result<Watch, Problem> {
        let runtime = crate::tool::runtime("loading a folder")?;
        let ((requests, inbox), (publisher, status)) = (mpsc::unbounded_channel(), watch::channel(None));
        let (settled, scope) = (Arc::new(settled), registry.new_scope());
        registry.set_origin(scope, &settled.dir, true);
        let task = runtime.spawn(run(
            State::new(settled.clone(), registry, scope),
            inbox,
            publisher,
            registry.begin_loading(),
            follows_changes,
        ));
        let (settled, registry) = (Mutex::new(settled), registry.clone());
        Ok(Watch { requests, status, settled, registry, scope, _task: AbortOnDropHandle::new(task) })
    }

    /// Waits until every file of the first scan has loaded or failed.
    pub async fn ready(&self) {
        let _ = self.status.clone().wait_for(Option::is_some).await;
    }

    /// Looks at the folder now, and waits until every file has loaded or failed.
    pub async fn rescan(&self) {
        let (done, wait) = oneshot::channel();
        let _ = self.requests.send(Request::Rescan(done));
        let _ = wait.await;
    }

    /// Replaces the folder's settings. Every call that starts after this returns has the new grants
    /// and limits. On an error, the old settings stay.
    pub async fn reconfigure(&self, folder: Folder) -> Result<(), Problem> {
        let (done, wait) = oneshot::channel();
        {
            let mut current = lock(&self.settled);
            *current = Arc::new(folder.settle(Some(&current))?);
            let _ = self.requests.send(Request::Reconfigure(current.clone(), done));
        }
        self.set_kept(true);
        let _ = wait.await;
        Ok(())
    }

    /// The store of plugins that have none of their own, as for [`StateStore::delete_session`].
    pub fn state(&self) -> Option<Arc<dyn StateStore>> {
        lock(&self.settled).folder.defaults.state.clone().map(|store| store.0)
    }

    pub(crate) fn set_kept(&self, is_kept: bool) {
        let settled = lock(&self.settled).clone();
        self.registry.set_origin(self.scope, &settled.dir, is_kept);
    }

    /// The plugins that are serving, by id.
    pub fn plugins(&self) -> Vec<Plugin> {
        self.read(|status| &status.plugins)
    }

    /// Why some files are not serving, or serve an older version.
    pub fn problems(&self) -> Vec<Problem> {
        self.read(|status| &status.problems)
    }

    /// What is odd but stops nothing from loading: an empty folder, settings that match nothing.
    pub fn warnings(&self) -> Vec<Problem> {
        self.read(|status| &status.warnings)
    }

    fn read<T: Clone>(&self, part: fn(&Status) -> &Vec<T>) -> Vec<T> {
        self.status.borrow().as_ref().map(part).cloned().unwrap_or_default()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.set_kept(false);
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Watch").field(&lock(&self.settled).dir).finish()
    }
}

async fn run(
    mut state: State,
    mut requests: mpsc::UnboundedReceiver<Request>,
    status: watch::Sender<Option<Status>>,
    loading: Loading,
    follows_changes: bool,
) {
    let hints_for = |Settled { dir, folder, .. }: &Settled| {
        follows_changes.then(|| Hints::new(dir, folder.uses_events, folder.rescan))
    };
    let (mut hints, mut loading, mut waiting) = (hints_for(&state.settled), Some(loading), Vec::new());
    let mut jobs = JoinSet::<(Job, Result<Plugin, Problem>)>::new();
    let mut must_scan = true;
    loop {
        if must_scan {
            let scan = tokio::task::spawn_blocking(move || (state.scan(), state));
            let Ok((found, scanned)) = scan.await else { return };
            state = scanned;
            for job in found {
                state.tell(FolderEvent::Compiling { file: &job.file });
                jobs.spawn(async move {
                    let outcome = job.run().await;
                    (job, outcome)
                });
            }
        }
        let is_awaited = loading.is_some() || !waiting.is_empty();
        state.report(is_awaited);
        if jobs.is_empty() || loading.is_none() {
            status.send_replace(Some(state.status()));
        }
        if jobs.is_empty() {
            (loading, waiting) = (None, Vec::new());
        }

        let report_at = state.next_report().map(|at: Instant| tokio::time::sleep_until(at.into()));
        must_scan = tokio::select! {
            Some(finished) = jobs.join_next() => {
                if let Ok((job, outcome)) = finished {
                    state.tell(FolderEvent::Compiled { file: &job.file });
                    state.finish(&job, outcome);
                }
                false
            }
            Some(()) = OptionFuture::from(hints.as_mut().map(Hints::next)) => true,
            // A last look, in case the copy has just ended.
            Some(()) = OptionFuture::from(report_at) => true,
            request = requests.recv() => {
                match request {
                    None => return,
                    Some(Request::Rescan(done)) => waiting.push(done),
                    Some(Request::Reconfigure(settled, _done)) => {
                        hints = hints_for(&settled);
                        state.reconfigure(settled);
                    }
                }
                true
            }
        };
    }
}
