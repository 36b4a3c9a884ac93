//! Notices that an open file has been deleted or replaced. It would still take writes, which nobody
//! could ever read.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

/// A device and an inode. Windows needs none, because it keeps an open file at its path.
pub(super) type FileId = (u64, u64);

pub(super) fn id_of(file: &Metadata) -> FileId {
    #[cfg(unix)]
    return (std::os::unix::fs::MetadataExt::dev(file), std::os::unix::fs::MetadataExt::ino(file));
    #[cfg(not(unix))]
    (u64::from(file.is_file()), 0)
}

/// It does not open the file, because closing a descriptor drops the process's SQLite locks on it.
pub(super) fn id_at(path: &Path) -> Option<FileId> {
    fs::metadata(path).ok().as_ref().map(id_of)
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The files of a database that is open: the main one, its write-ahead log, and the log's index.
pub(super) struct Files([(PathBuf, Option<FileId>); 3]);

impl Files {
    pub fn of(path: &Path) -> Files {
        // SQLite puts the log beside a link's target.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let beside = |suffix| with_suffix(&target, suffix);
        Files([path.to_owned(), beside("-wal"), beside("-shm")].map(|path| {
            let id = id_at(&path);
            (path, id)
        }))
    }

    pub fn are_in_place(&self) -> bool {
        let [main, log, _] = &self.0;
        main.1.is_some() && [main, log].iter().all(|(path, id)| id_at(path) == *id)
    }

    /// Closes the connections to files that are no longer in place.
    pub fn abandon(self, connections: Vec<Connection>) {
        let [(main, id), logs @ ..] = self.0;
        tracing::warn!("{} was deleted or replaced, so it is opened again", main.display());
        if id_at(&main) != id {
            // SQLite would apply a log that was left behind to the new database, and so damage it.
            for (path, _) in logs.iter().filter(|(path, id)| id_at(path) == *id) {
                let _ = fs::remove_file(path);
            }
        }
        // This completes a database that has only been moved.
        if let Some(connection) = connections.first() {
            let _ = connection.pragma_update(None, "wal_checkpoint", "PASSIVE");
        }
    }
}
