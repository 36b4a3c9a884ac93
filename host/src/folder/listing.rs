//! Finds the plugin files in a directory, tells when one has changed, and reads it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use unicode_normalization::UnicodeNormalization;

use crate::sandbox::{KnownHashes, MAX_PLUGIN_SIZE, Source, check_file, temporary_buffer, too_large};
use crate::tool::{Problem, ProblemKind};

/// The resolution of the coarsest file system's timestamps. Two writes this close may get the same time.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_secs(2);
/// A smaller file is hashed in a few milliseconds, so its hash is not worth storing.
const MIN_REMEMBERED_SIZE: u64 = 4 << 20;

/// A plugin's id is its file's stem in lower case and in Unicode NFC, which is the same on every file system.
pub(crate) fn plugin_id(stem: &str) -> String {
    stem.to_lowercase().nfc().collect()
}

pub(crate) fn id_of(file: &Path) -> String {
    plugin_id(&file.file_stem().unwrap_or_default().to_string_lossy())
}

pub(super) fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or(file.as_os_str()).to_string_lossy().into_owned()
}

/// Returns the `.wasm` files in `dir`, sorted. Hidden files and directories are skipped.
pub(crate) fn list(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let path = entry.path();
        let is_wasm = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"));
        if is_wasm && !name_of(&path).starts_with('.') && !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Metadata that changes whenever a file's content does, so that an unchanged file need not be read.
#[derive(Clone, PartialEq)]
pub(crate) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// The device, the inode and the ctime. Unlike the modification time, a program cannot set the ctime.
    identity: Option<(u64, u64, SystemTime)>,
}

impl Stamp {
    /// Returns `None` if the file changed so recently that another change could give the same stamp.
    pub fn of(file: &Path) -> Option<Stamp> {
        let metadata = fs::metadata(file).ok()?;
        let stamp =
            Stamp { size: metadata.len(), modified: metadata.modified().ok(), identity: identity(&metadata) };
        let changed = stamp.identity.map(|(.., changed)| changed).or(stamp.modified)?;
        (changed.elapsed().unwrap_or_else(|ahead| ahead.duration()) > TIMESTAMP_RESOLUTION).then_some(stamp)
    }

    /// The name under which the file's hash is remembered between starts.
    fn key(&self) -> Option<String> {
        let (device, inode, changed) = self.identity.filter(|_| self.size >= MIN_REMEMBERED_SIZE)?;
        let changed = changed.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        // Reproducible disk images give different files the same time, always in whole seconds.
        (changed.subsec_nanos() != 0)
            .then(|| format!("{device} {inode} {} {}", self.size, changed.as_nanos()))
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> Option<(u64, u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some((file.dev(), file.ino(), SystemTime::UNIX_EPOCH.checked_add(changed)?))
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(u64, u64, SystemTime)> {
    None
}

/// Finds the hash of `file`, which had `stamp` a moment ago. The caller puts the file's name before a
/// problem's message.
pub(crate) fn identify(file: &Path, stamp: Option<&Stamp>, known: &KnownHashes) -> Result<Source, Problem> {
    let Some((stamp, key)) = stamp.zip(stamp.and_then(Stamp::key)) else { return read(file) };
    // Opening it shows that this user may read it.
    if let Some(hash) = known.get(&key).filter(|_| File::open(file).is_ok()) {
        let file = file.to_owned();
        return Ok(Source::with_hash(hash, stamp.size as usize, move || bytes(&file)));
    }
    let source = read(file)?;
    if Stamp::of(file).as_ref() == Some(stamp) {
        known.insert(&key, source.hash);
    }
    Ok(source)
}

fn read(file: &Path) -> Result<Source, Problem> {
    let bytes = bytes(file).map_err(|error| {
        let (cause, help) = match error.kind() {
            io::ErrorKind::FileTooLarge => return too_large(),
            io::ErrorKind::NotFound if file.is_symlink() => {
                ("is a link to nothing".to_owned(), "point it at a plugin, or remove it")
            }
            io::ErrorKind::NotFound => ("does not exist".to_owned(), "check its path"),
            _ => (format!("cannot be read: {error}"), "make it a plain file that this user may read"),
        };
        Problem::new(ProblemKind::System, cause).with_help(help).with_source(error)
    })?;
    check_file(&bytes)?;
    let file = file.to_owned();
    Ok(Source::new(&bytes, move || self::bytes(&file)))
}

fn bytes(file: &Path) -> io::Result<Vec<u8>> {
    // Checked before opening, since opening a FIFO waits for a writer.
    let size = match fs::metadata(file)? {
        metadata if !metadata.is_file() => return Err(io::Error::other("it is not a regular file")),
        metadata if metadata.len() > MAX_PLUGIN_SIZE as u64 => return Err(io::ErrorKind::FileTooLarge.into()),
        metadata => metadata.len() as usize,
    };
    let mut bytes = temporary_buffer(size + 1);
    File::open(file)?.take(MAX_PLUGIN_SIZE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
