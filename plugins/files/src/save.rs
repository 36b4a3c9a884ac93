//! Changing a file so that a failure leaves it as it was.
//!
//! New content goes to a draft, which is then renamed over the file. WASI cannot set permissions, so the
//! host does that for a name that ends in `.toolcrib-draft`, and deletes the draft if the call is stopped.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use shared::paths;
use toolcrib_sdk::{Error, Result};

use crate::budget::Budget;

/// The maximum number of links that are followed, as on Linux.
const MAX_LINKS: usize = 40;

/// Creates or replaces a file, and makes any folders that it needs.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        // Renaming would succeed even over a read-only file.
        if open_existing(path, File::options().write(true))?.is_none() {
            make_parent(path)?;
        }
        through_draft(&follow_links(path)?, |draft| draft.write_all(bytes))
    };
    replace().map_err(|error| unchanged(path, &error))
}

/// Lets `fill` write a draft, and then puts that in the place of `target`.
pub fn through_draft(target: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Not hidden, since a grant may exclude `.*`.
    let draft = target.with_file_name(format!("{:016x}.toolcrib-draft", RandomState::new().hash_one(())));
    let filled = fill(&mut File::create_new(&draft)?);
    filled.and_then(|()| fs::rename(&draft, target)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Adds to a file, or creates it. It works in place, because another program may have a log open.
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    let opened =
        open_existing(path, File::options().append(true)).map_err(|error| unchanged(path, &error))?;
    let Some((mut file, size)) = opened else { return replace(path, bytes) };
    // A call that is stopped cannot undo its writing, so it must not start what it may not finish.
    let mut budget = Budget::new();
    budget.has_progressed = true;
    if budget.is_spent(1_000_000 + 50 * bytes.len() as u64) {
        return Err(unchanged(
            path,
            &io::Error::other("the call has too little time or fuel for this much text"),
        ));
    }
    file.write_all(bytes).map_err(|error| {
        match File::options().write(true).open(path).and_then(|file| file.set_len(size)) {
            Ok(()) => unchanged(path, &error),
            Err(_) => {
                format!("{}; a part of the text may have been added", paths::explain(path, error).message())
                    .into()
            }
        }
    })
}

/// Makes the folder that contains `path`, if it is missing.
pub fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().filter(|folder| !folder.exists()).map_or(Ok(()), fs::create_dir_all)
}

/// Opens a regular file and gives its size, or returns `None` if there is nothing at `path`.
fn open_existing(path: &Path, options: &fs::OpenOptions) -> io::Result<Option<(File, u64)>> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(Some((options.open(path)?, metadata.len()))),
        Ok(metadata) if metadata.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Returns what a link leads to, which need not exist, or else `path` itself.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name(fs::read_link(&path)?);
    }
    Err(io::Error::other("it leads through too many links"))
}

fn unchanged(path: &Path, error: &io::Error) -> Error {
    format!("{} was not changed: {}", path.display(), paths::cause(path, error)).into()
}
