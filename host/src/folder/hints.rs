//! Decides when to scan a directory again.
//!
//! A file notification is only a hint that something changed. Its path can mislead (a Kubernetes ConfigMap
//! changes by swapping its `..data` link), its queue can overflow, and some file systems send none.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// A copy or a save causes a burst of events. Waiting this long lets one scan handle them all.
const DEBOUNCE: Duration = Duration::from_millis(8);

pub(crate) struct Hints {
    dir: PathBuf,
    watcher: Option<RecommendedWatcher>,
    signals: Arc<Signals>,
    interval: Duration,
}

#[derive(Default)]
struct Signals {
    changed: Notify,
    /// Cleared when the directory itself is replaced, because the system's watch stays on the old one.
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
        // The default mask includes opens, so reading a file would trigger another scan.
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

    /// Waits for an event, or until the interval has elapsed. Dropping the future loses no event.
    pub async fn next(&mut self) {
        if tokio::time::timeout(self.interval, self.signals.changed.notified()).await.is_ok() {
            // Put the signal back until the pause is over, in case this future is dropped during it.
            self.signals.changed.notify_one();
            tokio::time::sleep(DEBOUNCE).await;
            self.signals.changed.notified().await;
        }
        self.attach();
    }

    fn attach(&mut self) {
        let Some(watcher) = &mut self.watcher else { return };
        if !self.signals.is_attached.swap(true, Ordering::Relaxed) {
            let _ = watcher.unwatch(&self.dir);
            let mut watch = |dir| watcher.watch(dir, RecursiveMode::NonRecursive).is_ok();
            let is_watched = watch(&self.dir);
            // The parent shows when the directory is created or replaced. It is watched second, because
            // a flood of its events would delay the request above.
            if let Some(parent) = self.dir.parent() {
                watch(parent);
            }
            // The directory may have been created just before its parent was watched.
            if !is_watched && !watch(&self.dir) {
                self.signals.is_attached.store(false, Ordering::Relaxed);
            }
        }
    }
}
