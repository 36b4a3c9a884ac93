//! Moving files and folders.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use shared::paths::{self, resolve};
use toolcrib_sdk::{Result, tool};

use crate::delete::is_removable_folder;
use crate::disk::{BLOCK_BYTES, Disk};
use crate::save;

/// The maximum size of a file that is moved by copying. The host lets a call write no more.
const MAX_COPY_BYTES: u64 = 256 << 20;

/// Moves or renames a file or a folder, and makes any folders that it needs.
///
/// # Arguments
/// * `source` - The file or folder. A relative path starts at the first folder that `list_files` shows.
/// * `destination` - Its new path, including its name.
/// * `overwrite` - Replace a file that is at `destination`. A folder is never replaced.
#[tool(destructive, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn move_file(source: &str, destination: &str, #[default] overwrite: bool) -> Result<String> {
    let (source, destination) = (resolve(source)?, resolve(destination)?);
    let (from, to) = (source.display(), destination.display());
    let is_folder = is_removable_folder(&source)?;
    let refusal = match fs::symlink_metadata(&destination) {
        _ if destination.starts_with(&source) => "it cannot be moved to or into itself".to_owned(),
        Ok(existing) if existing.is_dir() => {
            "that is an existing folder; give the new path with the name".to_owned()
        }
        Ok(_) if is_folder => "a folder cannot replace a file".to_owned(),
        Ok(_) if !overwrite => "that exists already; to replace it, set `overwrite`".to_owned(),
        Err(error) if error.kind() != ErrorKind::NotFound => paths::cause(&destination, &error),
        _ => match rename_or_copy(&source, &destination) {
            Ok(Done::Renamed) => return Ok(format!("Moved {from} to {to}.")),
            Ok(Done::Copied) => {
                return match fs::remove_file(&source) {
                    Ok(()) => Ok(format!(
                        "Moved {from} to {to}. It had to be copied, so its permissions may differ."
                    )),
                    Err(error) => Err(format!(
                        "{from} was copied to {to}, but not deleted: {}",
                        paths::cause(&source, &error)
                    )
                    .into()),
                };
            }
            Err(error) => explain_failure(&destination, &error, is_folder),
        },
    };
    Err(format!("{from} was not moved to {to}: {refusal}").into())
}

fn explain_failure(destination: &Path, error: &io::Error, is_folder: bool) -> String {
    match error.kind() {
        ErrorKind::CrossesDevices => {
            "only files can move between disks, or between accessible folders of which one has exclusions"
                .to_owned()
        }
        ErrorKind::PermissionDenied if is_folder => {
            "not permitted: one of them is read-only, or the move would change what is excluded from access"
                .to_owned()
        }
        _ => paths::cause(destination, error),
    }
}

enum Done {
    Renamed,
    Copied,
}

/// Also makes the folders that `destination` needs. If the move fails, they are removed again.
fn rename_or_copy(source: &Path, destination: &Path) -> io::Result<Done> {
    let missing: Vec<_> = destination.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    let done = match save::make_parent(destination).and_then(|()| fs::rename(source, destination)) {
        Err(error)
            if error.kind() == ErrorKind::CrossesDevices && source.is_file() && !source.is_symlink() =>
        {
            copy(source, destination).map(|()| Done::Copied)
        }
        renamed => renamed.map(|()| Done::Renamed),
    };
    done.inspect_err(|_| missing.iter().for_each(|folder| _ = fs::remove_dir(folder)))
}

fn copy(source: &Path, destination: &Path) -> io::Result<()> {
    let (mut disk, metadata) = (Disk::new(), source.metadata()?);
    let (from, to) = (source.to_string_lossy(), destination.to_string_lossy());
    let file = disk.open(&from, true)?;
    if !disk.is_in_writable_grant(&from) {
        return Err(ErrorKind::PermissionDenied.into());
    } else if metadata.len() > MAX_COPY_BYTES {
        return Err(io::Error::other(format!(
            "it would have to be copied, and is larger than {} MiB",
            MAX_COPY_BYTES >> 20
        )));
    } else if destination.is_file() && disk.open(&to, true).is_ok_and(|existing| existing.is_same(&file)) {
        // Granted folders may overlap. Deleting the source would then delete the copy.
        return Err(io::Error::other("they are the same file"));
    }
    save::through_draft(destination, |draft| {
        for offset in (0..).step_by(BLOCK_BYTES) {
            let block = file.read_block(offset)?;
            draft.write_all(&block)?;
            if block.len() < BLOCK_BYTES {
                break;
            }
        }
        draft.set_modified(metadata.modified()?)
    })
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::json;

    use crate::scratch::Scratch;

    #[test]
    fn a_move_overwrites_only_a_file_and_only_if_asked() {
        let scratch = Scratch::new(&[("a", "1"), ("b", "2"), ("folder/c", "3")]);
        let arguments =
            |from, to, overwrite| json!({"source": from, "destination": to, "overwrite": overwrite});
        for (from, to, overwrite, cause) in [
            ("a", "b", false, "set `overwrite`"),
            ("a", "folder", true, "existing folder"),
            ("folder", "a", true, "cannot replace a file"),
            ("folder", "folder/inner", true, "into itself"),
            ("none", "b", true, "no such file"),
        ] {
            assert!(scratch.error("move_file", arguments(from, to, overwrite)).contains(cause), "{cause}");
        }
        scratch.text("move_file", arguments("a", "b", true));
        scratch.text("move_file", arguments("folder", "x/y", false));
        assert_eq!([scratch.bytes("b"), scratch.bytes("x/y/c")], [b"1", b"3"]);
        assert!(!scratch.path("a").exists());
    }
}
