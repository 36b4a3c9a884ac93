//! The disk as `std::fs` sees it, for unit tests.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::types::{BLOCK_BYTES, Kind, Stat};

pub struct Disk;

impl Disk {
    pub fn new() -> Disk {
        Disk
    }

    pub fn list(
        &mut self,
        path: &str,
    ) -> io::Result<impl Iterator<Item = io::Result<(String, Kind)>> + use<>> {
        Ok(fs::read_dir(path)?.map(|entry| {
            let entry = entry?;
            let name = entry.file_name().into_string().map_err(|_| io::ErrorKind::InvalidFilename)?;
            Ok((name, kind(entry.file_type()?)))
        }))
    }

    pub fn stat(&mut self, path: &str, follow: bool) -> io::Result<Stat> {
        let metadata = if follow { fs::metadata(path) } else { fs::symlink_metadata(path) }?;
        Ok(Stat {
            kind: kind(metadata.file_type()),
            size: metadata.len(),
            modified: metadata.modified().ok(),
            accessed: metadata.accessed().ok(),
            created: metadata.created().ok(),
        })
    }

    pub fn open(&mut self, path: &str, _follow: bool) -> io::Result<File> {
        Ok(File(fs::File::open(path)?, fs::canonicalize(path)?))
    }

    pub fn is_in_writable_grant(&self, _path: &str) -> bool {
        true
    }

    pub fn is_granted_folder(&self, path: &str) -> bool {
        std::env::temp_dir() == Path::new(path)
    }
}

pub struct File(fs::File, PathBuf);

impl File {
    pub fn is_same(&self, other: &File) -> bool {
        self.1 == other.1
    }

    pub fn read_block(&self, offset: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut block) = (&self.0, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
        Ok(block)
    }
}

fn kind(file_type: fs::FileType) -> Kind {
    match file_type {
        _ if file_type.is_file() => Kind::File,
        _ if file_type.is_dir() => Kind::Folder,
        _ if file_type.is_symlink() => Kind::Link,
        _ => Kind::Other,
    }
}
