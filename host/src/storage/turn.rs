//! Whose turn it is with one plugin's state, among the tasks of all processes.
//!
//! SQLite's own write lock would do, but it covers the whole file: one plugin's slow call would
//! stop every other's. These locks are per plugin, and the system releases them if a process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;

use crate::sandbox::{Hash, private_dir};
use crate::tool::lock;

pub(super) struct Turns {
    dir: PathBuf,
    queues: Mutex<crate::tool::KeyedLocks>,
}

pub(super) struct Turn {
    _among_processes: File,
    _among_tasks: OwnedMutexGuard<()>,
}

impl Turns {
    pub fn new(dir: PathBuf) -> Turns {
        Turns { dir, queues: Mutex::default() }
    }

    pub async fn take(&self, plugin: &str) -> io::Result<Turn> {
        let among_tasks = crate::tool::keyed_lock(&mut lock(&self.queues), plugin);
        let among_tasks = among_tasks.lock_owned().await;
        private_dir::create(&self.dir)?;
        let name = Hash::of(plugin.as_bytes()).to_string();
        // Whoever waits holds the gate, so a busy process cannot take turn after turn past it.
        let _gate = lock_file(&self.dir.join(format!("{name}.gate"))).await?;
        Ok(Turn { _among_processes: lock_file(&self.dir.join(name)).await?, _among_tasks: among_tasks })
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
