//! Reads what Linux has in memory already, on the calling thread.
//!
//! wasmtime hands each file operation to another thread, which costs ten times what the operation does.
//! Each function here returns `None` if it would have to wait for a disk, or if anything is unusual. The
//! caller then takes wasmtime's way, which also gives the right error.

pub(super) use system::{is_local, open, read, stat_at};

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{File, Metadata};
    use std::io::IoSliceMut;

    use rustix::fs::{Mode, OFlags, ResolveFlags, fstatfs, openat2};
    use rustix::io::{ReadWriteFlags, preadv2};

    /// The maximum size of one read, which is wasmtime's too.
    const MAX_READ: u64 = 64 << 10;

    /// Whether `dir` is on a filesystem that opens a cached file without asking a server or another process.
    pub fn is_local(dir: &File) -> bool {
        use libc::{BTRFS_SUPER_MAGIC as BTRFS, EXT4_SUPER_MAGIC as EXT4, F2FS_SUPER_MAGIC as F2FS};
        use libc::{OVERLAYFS_SUPER_MAGIC as OVERLAY, TMPFS_MAGIC as TMPFS, XFS_SUPER_MAGIC as XFS};
        // The two crates give these numbers different types on some platforms.
        let local = [BTRFS, EXT4, F2FS, OVERLAY, TMPFS, XFS].map(|magic| magic as u32);
        fstatfs(dir).is_ok_and(|found| local.contains(&(found.f_type as u32)))
    }

    /// Describes a regular file or a directory, on a path that has no links.
    pub fn stat_at(dir: &File, path: &str) -> Option<Metadata> {
        open_with(dir, path, OFlags::PATH)?.metadata().ok().filter(|found| found.is_file() || found.is_dir())
    }

    /// Opens for reading what [`stat_at`] has described.
    pub fn open(dir: &File, path: &str) -> Option<File> {
        open_with(dir, path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)
    }

    /// Reads a regular file. Like a read that waits, this is short only at the end of the file.
    pub fn read(file: &File, length: u64, offset: u64) -> Option<Vec<u8>> {
        let left = file.metadata().ok()?.len().saturating_sub(offset);
        let mut bytes = vec![0; length.min(left).min(MAX_READ) as usize];
        let count = preadv2(file, &mut [IoSliceMut::new(&mut bytes)], offset, ReadWriteFlags::NOWAIT).ok()?;
        (count == bytes.len()).then_some(bytes)
    }

    fn open_with(dir: &File, path: &str, flags: OFlags) -> Option<File> {
        let resolve =
            ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV | ResolveFlags::CACHED;
        openat2(dir, path, flags | OFlags::CLOEXEC, Mode::empty(), resolve).ok().map(File::from)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::{File, Metadata};

    pub fn is_local(_: &File) -> bool {
        false
    }

    pub fn stat_at(_: &File, _: &str) -> Option<Metadata> {
        None
    }

    pub fn open(_: &File, _: &str) -> Option<File> {
        None
    }

    pub fn read(_: &File, _: u64, _: u64) -> Option<Vec<u8>> {
        None
    }
}
