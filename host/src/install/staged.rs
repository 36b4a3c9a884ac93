//! A plugin's bytes on their way to the folder.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use reqwest::Response;
use sha2::{Digest as _, Sha256};

use super::transport::{cut_short, failure, next_chunk};
use crate::folder::lock::Digest;
use crate::sandbox::{Hash, MAX_PLUGIN_SIZE};
use crate::tool::{Problem, ProblemKind, text};

/// Is told how many bytes have come, and how many there will be if that is known.
pub type Progress<'a> = &'a (dyn Fn(u64, Option<u64>) + Sync);

/// A temporary file with no name, so nothing is left behind however the process ends.
pub struct Staged {
    file: File,
    hasher: Sha256,
    size: u64,
}

impl Staged {
    fn new() -> Result<Staged, Problem> {
        Ok(Staged { file: tempfile::tempfile().map_err(unwritable)?, hasher: Sha256::new(), size: 0 })
    }

    pub fn of_bytes(bytes: &[u8]) -> Result<Staged, Problem> {
        let mut staged = Staged::new()?;
        staged.append(bytes).map(|()| staged)
    }

    pub fn copy_of(path: &Path) -> Result<Staged, Problem> {
        let unreadable = |error| Problem::caused_by(ProblemKind::System, "it cannot be read", error);
        let (mut file, mut staged) = (open_regular(path).map_err(unreadable)?, Staged::new()?);
        let mut buffer = vec![0; 64 << 10];
        loop {
            match file.read(&mut buffer).map_err(unreadable)? {
                0 => return Ok(staged),
                read => staged.append(&buffer[..read])?,
            }
        }
    }

    /// `size` is what a manifest says. A longer body is not read to its end.
    pub async fn download(
        mut response: Response,
        size: Option<u64>,
        progress: Progress<'_>,
    ) -> Result<Staged, Problem> {
        let total = size.or(response.content_length());
        check_size(total.unwrap_or_default())?;
        let mut staged = Staged::new()?;
        while let Some(chunk) = next_chunk(&mut response).await? {
            staged.append(&chunk)?;
            if let Some(size) = size.filter(|size| staged.size > *size) {
                return Err(failure(format_args!(
                    "the download is larger than the {size} bytes that its manifest says"
                )));
            }
            progress(staged.size, total);
        }
        match total {
            Some(total) if staged.size < total => {
                Err(cut_short(format_args!("at {} of {total} bytes", staged.size)))
            }
            _ => Ok(staged),
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        self.size += bytes.len() as u64;
        check_size(self.size)?;
        self.hasher.update(bytes);
        self.file.write_all(bytes).map_err(unwritable)
    }

    pub fn digest(&self) -> Digest {
        Digest(Hash(self.hasher.clone().finalize().into()))
    }

    pub fn bytes(&self) -> Result<Vec<u8>, Problem> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        let unreadable =
            |error| Problem::caused_by(ProblemKind::System, "cannot read a temporary file", error);
        self.copy_to(&mut bytes).map_err(unreadable).map(|()| bytes)
    }

    pub fn copy_to(&self, target: &mut impl Write) -> io::Result<()> {
        (&self.file).rewind()?;
        io::copy(&mut &self.file, target).map(drop)
    }
}

/// Reads a file, unless it is too large for a plugin.
pub fn read_plugin(path: &Path) -> Result<Vec<u8>, Problem> {
    Staged::copy_of(path)?.bytes()
}

/// The digest of a file, without holding it in memory.
pub fn digest_of(path: &Path) -> io::Result<Digest> {
    let mut hasher = Sha256::new();
    io::copy(&mut open_regular(path)?, &mut hasher)?;
    Ok(Digest(Hash(hasher.finalize().into())))
}

fn open_regular(path: &Path) -> io::Result<File> {
    // Checked before opening, since opening a FIFO waits for a writer.
    if path.metadata()?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

fn check_size(size: u64) -> Result<(), Problem> {
    if size <= MAX_PLUGIN_SIZE as u64 {
        return Ok(());
    }
    let message = format_args!("it is larger than the limit of {} for a plugin", text::size(MAX_PLUGIN_SIZE));
    Err(Problem::new(ProblemKind::Plugin, message))
}

fn unwritable(error: io::Error) -> Problem {
    let dir = std::env::temp_dir();
    Problem::caused_by(
        ProblemKind::System,
        format_args!("cannot write a temporary file in {}", dir.display()),
        error,
    )
}
