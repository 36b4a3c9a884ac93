//! When to look at a directory again. An event is only a hint, whatever it says: names mislead
//! (a ConfigMap changes by its `..data` link), queues overflow, and some file systems send none.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// A copy or a save is a burst of events, and one look serves them all.
const SETTLE: Duration = Duration::from_millis(8);

pub(crate) struct Hints {
    dir: PathBuf,
    watcher: Option<RecommendedWatcher>,
    signals: Arc<Signals>,
    interval: Duration,
}

#[derive(Default)]
struct Signals {
    changed: Notify,
    /// Cleared when the directory itself is replaced, since a watch stays with the old one.
    is_attached: AtomicBool,
}

impl Hints {
    /// `dir` is absolute.
    pub fn new(dir: &Path, uses_events: bool, interval: Duration) -> Hints {
        let signals = Arc::new(Signals::default());
        let (shared, watched) = (signals.clone(), dir.to_owned());
        let handle = move |event: notify::Result<notify::Event>| {
            let paths = event.map(|event| event.paths).unwrap_or_default();
            if paths.contains(&watched) {
                shared.is_attached.store(false, Ordering::Relaxed);
            }
            if paths.is_empty() || paths.iter().any(|path| path.starts_with(&watched)) {
                shared.changed.notify_one();
            }
        };
        // The default mask includes opens, so reading a file would hint at itself.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let unavailable = |error: &notify::Error| {
            tracing::warn!("changes in {} will be noticed late: {error}", dir.display())
        };
        let watcher = uses_events
            .then(|| RecommendedWatcher::new(handle, config).inspect_err(unavailable).ok())
            .flatten();
        let mut hints = Hints { dir: dir.to_owned(), watcher, signals, interval };
        hints.attach();
        hints
    }

    /// Waits for an event, or for the interval. No event is lost if the future is dropped while it
    /// waits, and the next interval makes up for one that is dropped later.
    pub async fn next(&mut self) {
        if tokio::time::timeout(self.interval, self.signals.changed.notified()).await.is_ok() {
            // Kept until the pause is over, in case this future is dropped during it.
            self.signals.changed.notify_one();
            tokio::time::sleep(SETTLE).await;
            self.signals.changed.notified().await;
        }
        self.attach();
    }

    fn attach(&mut self) {
        let Some(watcher) = &mut self.watcher else { return };
        if !self.signals.is_attached.swap(true, Ordering::Relaxed) {
            let _ = watcher.unwatch(&self.dir);
            let mut watch = |dir| watcher.watch(dir, RecursiveMode::NonRecursive).is_ok();
            // The parent comes second, since a flood of its events would delay the request. The
            // directory may be made in between, so it gets another try.
            let (at_once, _) = (watch(&self.dir), self.dir.parent().map(&mut watch));
            if !at_once && !watch(&self.dir) {
                self.signals.is_attached.store(false, Ordering::Relaxed);
            }
        }
    }
}
