//! Locks on parts of a plugin's state, across all tasks and processes.
//!
//! SQLite's own write lock covers the whole file, so one slow call would block every other. These are
//! file locks, which the operating system releases if a process dies. A call takes them in this order:
//!
//! | lock | held by |
//! | --- | --- |
//! | the whole plugin's | every call, shared; or alone, by whoever uses `StateStore::begin` |
//! | one session's | each call of that session |
//! | the plugin scope's | each call that uses that scope |

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;

use super::identity::{FileId, id_at, id_of};
use crate::sandbox::{Hash, private_dir};
use crate::tool::{KeyedLocks, keyed_lock, lock};

pub(super) struct Locks {
    dir: PathBuf,
    /// Tasks line up here, so that only one for each lock has a file open and polls it.
    lines: Mutex<KeyedLocks>,
}

/// Dropping it releases the locks.
#[derive(Default)]
pub(super) struct Held {
    files: Vec<LockedFile>,
    lines: Vec<OwnedMutexGuard<()>>,
}

struct LockedFile {
    /// It is `None` only while this is dropped.
    file: Option<File>,
    path: PathBuf,
    id: FileId,
    /// There can be any number of sessions, so their files are deleted after use.
    is_temporary: bool,
}

#[derive(Clone, Copy)]
enum Mode {
    Shared,
    Exclusive,
}

impl Locks {
    pub fn new(dir: PathBuf) -> Locks {
        Locks { dir, lines: Mutex::default() }
    }

    pub async fn whole(&self, plugin: &str) -> io::Result<Held> {
        let (mut held, name) = (Held::default(), name_of(plugin));
        self.line_up(&name, &mut held).await;
        held.files.push(self.lock_fairly(&name, Mode::Exclusive).await?);
        Ok(held)
    }

    pub async fn session(&self, plugin: &str, session: Option<&str>) -> io::Result<Held> {
        let (mut held, whole) = (Held::default(), name_of(plugin));
        let own = session.map(|session| format!("{}.session", name_of(&format!("{whole}{session}"))));
        if let Some(own) = &own {
            self.line_up(own, &mut held).await;
        }
        held.files.push(self.lock_fairly(&whole, Mode::Shared).await?);
        if let Some(own) = &own {
            let mut file = self.lock_file(own, Mode::Exclusive).await?;
            file.is_temporary = true;
            held.files.push(file);
        }
        Ok(held)
    }

    pub async fn add_plugin_scope(&self, plugin: &str, held: &mut Held) -> io::Result<()> {
        let (mut added, name) = (Held::default(), format!("{}.plugin", name_of(plugin)));
        self.line_up(&name, &mut added).await;
        held.files.push(self.lock_fairly(&name, Mode::Exclusive).await?);
        held.lines.append(&mut added.lines);
        Ok(())
    }

    async fn line_up(&self, name: &str, held: &mut Held) {
        let line = keyed_lock(&mut lock(&self.lines), name.to_owned());
        held.lines.push(line.lock_owned().await);
    }

    /// A second lock stops a busy process from starving the others. A process holds this gate while it
    /// waits for the main lock, so the one that releases the main lock cannot retake it first.
    async fn lock_fairly(&self, name: &str, mode: Mode) -> io::Result<LockedFile> {
        let _gate = self.lock_file(&format!("{name}.gate"), mode).await?;
        self.lock_file(name, mode).await
    }

    /// Polls, because a thread that blocks on a lock cannot be stopped at the call's deadline.
    async fn lock_file(&self, name: &str, mode: Mode) -> io::Result<LockedFile> {
        let (path, mut pause) = (self.dir.join(name), Duration::from_millis(1));
        loop {
            let file = open(&path).or_else(|_| private_dir::create(&self.dir).and_then(|()| open(&path)))?;
            match if let Mode::Shared = mode { file.try_lock_shared() } else { file.try_lock() } {
                Ok(()) => {
                    let id = id_of(&file.metadata()?);
                    // The last holder may have deleted the file since it was opened here.
                    if id_at(&path) == Some(id) {
                        return Ok(LockedFile { file: Some(file), path, id, is_temporary: false });
                    }
                }
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {}
            }
            drop(file);
            tokio::time::sleep(pause).await;
            pause = (pause + pause / 4).min(Duration::from_millis(20));
        }
    }
}

fn name_of(text: &str) -> String {
    Hash::of(text.as_bytes()).to_string()
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // FILE_SHARE_READ and FILE_SHARE_WRITE, so that nobody can delete a file that another has open.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 3);
    options.append(true).create(true).read(true).open(path)
}

impl Held {
    /// It is false once the directory has been deleted or replaced, when the locks keep nobody out.
    pub fn is_intact(&self) -> bool {
        self.files.iter().all(LockedFile::is_in_place)
    }
}

impl LockedFile {
    fn is_in_place(&self) -> bool {
        id_at(&self.path) == Some(self.id)
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        if self.is_temporary && self.is_in_place() {
            // On Unix the file must go while it is locked. Windows deletes only a file that nobody has open.
            drop(self.file.take_if(|_| cfg!(windows)));
            let _ = fs::remove_file(&self.path);
        }
    }
}
