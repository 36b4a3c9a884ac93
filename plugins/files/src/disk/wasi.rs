//! The disk through WASI's descriptors.

use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Datetime, Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

use super::types::{BLOCK_BYTES, Kind, Stat};

pub struct Disk {
    roots: Vec<(Descriptor, String)>,
    /// The folder that was used last. No other stays open, because a call may hold only 64 descriptors.
    current: Option<(Descriptor, String)>,
}

impl Disk {
    pub fn new() -> Disk {
        Disk { roots: preopens::get_directories(), current: None }
    }

    /// Yields the name and kind of each entry in a folder, in no order.
    pub fn list(
        &mut self,
        path: &str,
    ) -> io::Result<impl Iterator<Item = io::Result<(String, Kind)>> + use<>> {
        let mut stream = Some(self.folder(path)?.read_directory().map_err(error)?);
        Ok(std::iter::from_fn(move || {
            let entry = stream.as_ref()?.read_directory_entry().transpose()?;
            // A name that is not Unicode spoils only its own entry. Other errors could repeat for ever.
            if entry.as_ref().is_err_and(|code| *code != ErrorCode::IllegalByteSequence) {
                stream = None;
            }
            Some(entry.map(|entry| (entry.name, kind(entry.type_))).map_err(error))
        }))
    }

    pub fn stat(&mut self, path: &str, follow: bool) -> io::Result<Stat> {
        let (base, flags, name) = self.locate(path, follow)?;
        let stat = base.stat_at(flags, name).map_err(error)?;
        let time = |time: Datetime| {
            SystemTime::UNIX_EPOCH.checked_add(Duration::new(time.seconds, time.nanoseconds))
        };
        Ok(Stat {
            kind: kind(stat.type_),
            size: stat.size,
            modified: stat.data_modification_timestamp.and_then(time),
            accessed: stat.data_access_timestamp.and_then(time),
            // Wasmtime puts the time of creation in this field.
            created: stat.status_change_timestamp.and_then(time),
        })
    }

    pub fn open(&mut self, path: &str, follow: bool) -> io::Result<File> {
        let (base, flags, name) = self.locate(path, follow)?;
        base.open_at(flags, name, OpenFlags::empty(), DescriptorFlags::READ).map(File).map_err(error)
    }

    pub fn is_in_writable_grant(&self, path: &str) -> bool {
        let flags = self.root_of(path).ok().and_then(|(root, _)| root.get_flags().ok());
        flags.is_some_and(|flags| flags.contains(DescriptorFlags::MUTATE_DIRECTORY))
    }

    /// Whether `path` is a granted folder, even if it is reached through another one.
    pub fn is_granted_folder(&self, path: &str) -> bool {
        self.open_folder(path)
            .is_ok_and(|folder| self.roots.iter().any(|(root, _)| root.is_same_object(&folder)))
    }

    /// Returns the innermost granted folder that contains `path`, and the rest of the path.
    fn root_of<'a>(&self, path: &'a str) -> io::Result<(&Descriptor, &'a str)> {
        let candidates = self.roots.iter().filter_map(|(root, name)| {
            let rest = path.strip_prefix(name.trim_end_matches('/'))?;
            (rest.is_empty() || rest.starts_with('/')).then(|| (root, rest.trim_start_matches('/')))
        });
        let (root, rest) = candidates.min_by_key(|(_, rest)| rest.len()).ok_or(ErrorKind::NotFound)?;
        Ok((root, if rest.is_empty() { "." } else { rest }))
    }

    fn open_folder(&self, path: &str) -> io::Result<Descriptor> {
        let (root, rest) = self.root_of(path)?;
        root.open_at(PathFlags::SYMLINK_FOLLOW, rest, OpenFlags::DIRECTORY, DescriptorFlags::READ)
            .map_err(error)
    }

    fn folder(&mut self, path: &str) -> io::Result<&Descriptor> {
        let current = match self.current.take() {
            Some(current) if current.1 == path => current,
            _ => (self.open_folder(path)?, path.to_owned()),
        };
        Ok(&self.current.insert(current).0)
    }

    /// A link may lead anywhere in its granted folder, so it can be followed only from there.
    fn locate<'a>(&mut self, path: &'a str, follow: bool) -> io::Result<(&Descriptor, PathFlags, &'a str)> {
        match path.rsplit_once('/') {
            Some((parent, name)) if !follow => Ok((self.folder(parent)?, PathFlags::empty(), name)),
            _ => self.root_of(path).map(|(root, rest)| (root, PathFlags::SYMLINK_FOLLOW, rest)),
        }
    }
}

pub struct File(Descriptor);

impl File {
    pub fn is_same(&self, other: &File) -> bool {
        self.0.is_same_object(&other.0)
    }

    pub fn read_block(&self, offset: u64) -> io::Result<Vec<u8>> {
        Ok(self.0.read(BLOCK_BYTES as u64, offset).map_err(error)?.0)
    }
}

fn kind(descriptor_type: DescriptorType) -> Kind {
    match descriptor_type {
        DescriptorType::RegularFile => Kind::File,
        DescriptorType::Directory => Kind::Folder,
        DescriptorType::SymbolicLink => Kind::Link,
        _ => Kind::Other,
    }
}

fn error(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::NoEntry => ErrorKind::NotFound.into(),
        ErrorCode::Access | ErrorCode::NotPermitted => ErrorKind::PermissionDenied.into(),
        ErrorCode::NotDirectory => ErrorKind::NotADirectory.into(),
        _ => io::Error::other(code.message()),
    }
}
