//! An exclusive lock on one plugin's state, across all tasks and processes.
//!
//! SQLite's own write lock covers the whole file, so one plugin's slow call would block every other
//! plugin. These are file locks, one per plugin, which the operating system releases if a process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;

use crate::sandbox::{Hash, private_dir};
use crate::tool::lock;

pub(super) struct PluginLocks {
    dir: PathBuf,
    task_locks: Mutex<crate::tool::KeyedLocks>,
}

/// Dropping it releases the lock.
pub(super) struct PluginLock {
    _file_lock: File,
    _task_lock: OwnedMutexGuard<()>,
}

impl PluginLocks {
    pub fn new(dir: PathBuf) -> PluginLocks {
        PluginLocks { dir, task_locks: Mutex::default() }
    }

    pub async fn acquire(&self, plugin: &str) -> io::Result<PluginLock> {
        let task_lock = crate::tool::keyed_lock(&mut lock(&self.task_locks), plugin);
        let task_lock = task_lock.lock_owned().await;
        private_dir::create(&self.dir)?;
        let name = Hash::of(plugin.as_bytes()).to_string();
        // A second lock stops a busy process from starving the others. A process holds this gate while
        // it waits for the main lock, so the one that releases the main lock cannot retake it first.
        let _gate = lock_file(&self.dir.join(format!("{name}.gate"))).await?;
        Ok(PluginLock { _file_lock: lock_file(&self.dir.join(name)).await?, _task_lock: task_lock })
    }
}

/// Polls, because a thread that blocks on a lock cannot be stopped at the call's deadline.
async fn lock_file(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).read(true).open(path)?;
    let mut pause = Duration::from_millis(1);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(pause).await,
        }
        pause = (pause + pause / 4).min(Duration::from_millis(20));
    }
}
