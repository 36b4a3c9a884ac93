//! Follows a path in a directory that has exclusions. Every name is checked, including those that links
//! lead through. No name is opened through a link, so swapping one in after the check gains nothing.
//!
//! Everything here blocks.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, PoisonError};

use cap_primitives::fs::{FollowSymlinks, open_dir_nofollow, read_link, stat};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::exclusions::Position;

/// The maximum length of a path, which is Linux's.
pub(super) const MAX_PATH_BYTES: usize = 4096;
/// The maximum number of directories and links that one path may pass through. A cancelled call cannot
/// stop the thread that follows it.
const MAX_STEPS: usize = 512;

/// Where a path ends. The entry need not exist.
#[derive(Clone)]
pub(super) struct Entry {
    pub parent: Arc<File>,
    /// One name, or `.` for `parent` itself.
    pub name: String,
    /// The position inside the entry.
    pub position: Position,
}

pub(super) fn walk(start: &Arc<File>, position: Position, path: &str, follows_last: bool) -> FsResult<Entry> {
    let mut pending = names_from_last(path)?;
    let (mut parent, mut here, mut passed) = (start.clone(), position.clone(), Vec::new());
    for _ in 0..MAX_STEPS {
        let Some(name) = pending.pop() else { return Ok(Entry { parent, name: ".".into(), position: here }) };
        if name == ".." {
            // The real `..` may lead elsewhere if the directory has been moved, so start again.
            passed.pop().ok_or(ErrorCode::NotPermitted)?;
            pending.extend(passed.drain(..).rev());
            (parent, here) = (start.clone(), position.clone());
            continue;
        }
        let inside = here.enter(&name).ok_or(ErrorCode::NotPermitted)?;
        let kind = stat(&parent, name.as_ref(), FollowSymlinks::No).ok().map(|found| found.file_type());
        if kind.is_some_and(|kind| kind.is_symlink()) && (follows_last || !pending.is_empty()) {
            let target = read_link(&parent, name.as_ref())?;
            let target = target.to_str().ok_or(ErrorCode::IllegalByteSequence)?;
            pending.extend(names_from_last(&target.replace(std::path::MAIN_SEPARATOR, "/"))?);
        } else if !pending.is_empty() {
            (parent, here) = (Arc::new(open_dir_nofollow(&parent, name.as_ref())?), inside);
            passed.push(name);
        } else if path.ends_with('/') && kind.is_some_and(|kind| !kind.is_dir()) {
            return Err(ErrorCode::NotDirectory.into());
        } else {
            return Ok(Entry { parent, name, position: inside });
        }
    }
    Err(ErrorCode::Loop.into())
}

fn names_from_last(path: &str) -> FsResult<Vec<String>> {
    match path.len() {
        0 => Err(ErrorCode::NoEntry.into()),
        MAX_PATH_BYTES.. => Err(ErrorCode::NameTooLong.into()),
        _ if Path::new(path).has_root() => Err(ErrorCode::NotPermitted.into()),
        _ => Ok(path.rsplit('/').filter(|name| !matches!(*name, "" | ".")).map(str::to_owned).collect()),
    }
}

/// Renames an entry within one grant. A directory cannot move to where other paths inside it would be excluded.
pub(super) fn rename(from: &Entry, to: &Entry) -> FsResult<()> {
    let _alone = from.position.exclusions.renaming.lock().unwrap_or_else(PoisonError::into_inner);
    if !from.position.is_like(&to.position)
        && stat(&from.parent, from.name.as_ref(), FollowSymlinks::No)?.is_dir()
    {
        return Err(ErrorCode::NotPermitted.into());
    }
    Ok(cap_primitives::fs::rename(&from.parent, from.name.as_ref(), &to.parent, to.name.as_ref())?)
}
