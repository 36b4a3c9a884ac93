//! What the host knows about where each of a call's open files and directories is.

use std::fs::{File, Metadata};
use std::sync::{Arc, Weak};
use std::time::{SystemTime, UNIX_EPOCH};

use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::OpenMode;
use wasmtime_wasi::filesystem::{Descriptor, Dir as OpenDir, File as OpenFile};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorStat, DescriptorType};

use super::cached;
use super::exclusions::Position;
use super::walk::MAX_PATH_BYTES;

pub(super) type Fd = Resource<Descriptor>;

#[derive(Clone)]
pub(super) struct Place {
    /// Is `None` if the grant excludes nothing.
    pub position: Option<Position>,
    /// Whether [`cached`] may be used here.
    pub is_local: bool,
}

/// The guest reuses descriptors' numbers, so these are found by the open file itself.
#[derive(Default)]
pub(super) struct Places(Vec<(Weak<File>, Place)>);

impl Places {
    pub fn add(&mut self, descriptor: &Descriptor, place: Place) {
        let file = file_of(descriptor);
        self.0.retain(|(known, _)| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(file));
        self.0.push((Arc::downgrade(file), place));
    }

    pub fn get(&self, descriptor: &Descriptor) -> Option<&Place> {
        let file = Arc::as_ptr(file_of(descriptor));
        self.0.iter().rfind(|(known, _)| known.as_ptr() == file).map(|(_, place)| place)
    }

    /// Describes a file, if that needs no wait.
    pub fn stat_now(&self, table: &ResourceTable, file: &Fd) -> Option<DescriptorStat> {
        Some(describe(&self.local(table, file)?.metadata().ok()?))
    }

    /// Describes the entry at `path`, if that needs no wait and is allowed.
    pub fn stat_at_now(&self, table: &ResourceTable, dir: &Fd, path: &str) -> Option<DescriptorStat> {
        let (dir, _) = self.local_path(table, dir, path)?;
        Some(describe(&cached::stat_at(&dir.dir, path)?))
    }

    /// Opens the entry at `path` for reading, if that needs no wait and is allowed.
    pub fn open_now(
        &self,
        table: &ResourceTable,
        dir: &Fd,
        path: &str,
        wants_dir: bool,
    ) -> Option<(Descriptor, Place)> {
        let (dir, place) = self.local_path(table, dir, path)?;
        let descriptor = match cached::stat_at(&dir.dir, path)?.is_dir() {
            true => {
                Descriptor::Dir(OpenDir::new(cached::open(&dir.dir, path)?, dir.perms, OpenMode::READ, false))
            }
            false if wants_dir => return None,
            false => Descriptor::File(OpenFile::new(
                cached::open(&dir.dir, path)?,
                dir.perms,
                OpenMode::READ,
                false,
            )),
        };
        Some((descriptor, place))
    }

    /// Reads from a file, if that needs no wait.
    pub fn read_now(&self, table: &ResourceTable, file: &Fd, length: u64, offset: u64) -> Option<Vec<u8>> {
        let Descriptor::File(_) = table.get(file).ok()? else { return None };
        cached::read(self.local(table, file)?, length, offset)
    }

    fn local<'a>(&self, table: &'a ResourceTable, file: &Fd) -> Option<&'a File> {
        let descriptor = table.get(file).ok()?;
        self.get(descriptor)?.is_local.then(|| &**file_of(descriptor))
    }

    /// Checks `path` by its names alone, which is enough because [`cached`] follows no links.
    fn local_path<'a>(&self, table: &'a ResourceTable, dir: &Fd, path: &str) -> Option<(&'a OpenDir, Place)> {
        let descriptor @ Descriptor::Dir(dir) = table.get(dir).ok()? else { return None };
        let mut place =
            self.get(descriptor).filter(|place| place.is_local && path.len() < MAX_PATH_BYTES)?.clone();
        if let Some(position) = &mut place.position {
            for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
                *position = position.enter(name).filter(|_| name != "..")?;
            }
        }
        Some((dir, place))
    }
}

pub(super) fn file_of(descriptor: &Descriptor) -> &Arc<File> {
    match descriptor {
        Descriptor::File(file) => &file.file,
        Descriptor::Dir(dir) => &dir.dir,
    }
}

/// Describes a regular file or a directory as wasmtime does.
fn describe(metadata: &Metadata) -> DescriptorStat {
    let time = |time: std::io::Result<SystemTime>| {
        let since = time.ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(Datetime { seconds: since.as_secs(), nanoseconds: since.subsec_nanos() })
    };
    DescriptorStat {
        type_: if metadata.is_dir() { DescriptorType::Directory } else { DescriptorType::RegularFile },
        #[cfg(unix)]
        link_count: std::os::unix::fs::MetadataExt::nlink(metadata),
        #[cfg(not(unix))]
        link_count: 1,
        size: metadata.len(),
        data_access_timestamp: time(metadata.accessed()),
        data_modification_timestamp: time(metadata.modified()),
        status_change_timestamp: time(metadata.created()),
    }
}
