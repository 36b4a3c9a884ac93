//! Making folders, and moving and deleting files and folders.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use shared::paths::{self, explain, resolve};
use toolcrib_sdk::{Result, tool};

use crate::budget::Budget;
use crate::disk::{Disk, Kind};
use crate::save;

/// Makes a folder, and any folders above it. It is no error if the folder exists.
///
/// # Arguments
/// * `path` - The folder. A relative path starts at the first folder that `list_files` shows.
#[tool(idempotent, destructive = false, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn create_directory(path: &str) -> Result<String> {
    let path = resolve(path)?;
    let name = path.display();
    match fs::metadata(&path) {
        Ok(metadata) if metadata.is_dir() => Ok(format!("{name} exists already.")),
        Ok(_) => Err(format!("{name} exists, and is not a folder").into()),
        Err(_) => {
            fs::create_dir_all(&path).map_err(|error| explain(&path, error))?;
            Ok(format!("Created {name}."))
        }
    }
}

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
        Ok(existing) if existing.is_dir() => "that is an existing folder; give the new path with the name".to_owned(),
        Ok(_) if is_folder => "a folder cannot replace a file".to_owned(),
        Ok(_) if !overwrite => "that exists already; to replace it, set `overwrite`".to_owned(),
        Err(error) if error.kind() != ErrorKind::NotFound => paths::cause(&destination, &error),
        _ => match rename(&source, &destination) {
            Ok(()) => return Ok(format!("Moved {from} to {to}.")),
            Err(error) => match error.kind() {
                ErrorKind::CrossesDevices if is_folder => {
                    "they are on different disks, or in different accessible folders of which one has exclusions".to_owned()
                }
                ErrorKind::CrossesDevices => "they are on different disks".to_owned(),
                ErrorKind::PermissionDenied if is_folder => {
                    "not permitted: one of them is read-only, or the move would change what is excluded from access".to_owned()
                }
                _ => paths::cause(&destination, &error),
            },
        },
    };
    Err(format!("{from} was not moved to {to}: {refusal}").into())
}

/// Renames, making the folders that `destination` needs. If it fails, they are removed again.
fn rename(source: &Path, destination: &Path) -> io::Result<()> {
    let missing: Vec<_> = destination.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    save::make_parent(destination).and_then(|()| fs::rename(source, destination)).inspect_err(|_| {
        for folder in missing {
            let _ = fs::remove_dir(folder);
        }
    })
}

/// Deletes a file, a link or an empty folder. This cannot be undone.
///
/// # Arguments
/// * `path` - What to delete. A relative path starts at the first folder that `list_files` shows.
/// * `recursive` - Delete a folder with everything in it.
#[tool(destructive, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn delete_file(path: &str, #[default] recursive: bool) -> Result<String> {
    let path = resolve(path)?;
    let name = path.display();
    match is_removable_folder(&path)? {
        false => fs::remove_file(&path).map_err(|error| explain(&path, error))?,
        true if recursive => delete_tree(&path)?,
        true => fs::remove_dir(&path).map_err(|error| match error.kind() {
            ErrorKind::DirectoryNotEmpty => {
                format!("{name} is not empty; to delete all of it, set `recursive`").into()
            }
            _ => explain(&path, error),
        })?,
    }
    Ok(format!("Deleted {name}."))
}

/// Returns whether `path` is a folder and not a link. Fails if it is missing, or is or contains a granted folder.
fn is_removable_folder(path: &Path) -> Result<bool> {
    let is_folder = fs::symlink_metadata(path).map_err(|error| explain(path, error))?.is_dir();
    let holds_a_root = paths::roots()?.iter().any(|root| root.starts_with(path));
    if holds_a_root || (is_folder && Disk::new().is_granted_folder(&path.to_string_lossy())) {
        return Err(format!(
            "{} is or contains one of the accessible folders, which must stay",
            path.display()
        )
        .into());
    }
    Ok(is_folder)
}

/// Unlike `fs::remove_dir_all`, this holds one folder open at any depth, and stops before the call's limits.
fn delete_tree(top: &Path) -> Result<()> {
    let (mut disk, mut budget) = (Disk::new(), Budget::new());
    // A folder stays on the stack, marked as listed, until its entries are gone.
    let mut stack: Vec<(PathBuf, Kind, bool)> = vec![(top.to_owned(), Kind::Folder, false)];
    let mut first_failure = None;
    while let Some((path, kind, is_listed)) = stack.pop() {
        if budget.is_spent(0) {
            return Err(format!(
                "{} is only partly deleted, for lack of time or fuel; repeat the call",
                top.display()
            )
            .into());
        }
        let outcome = match kind {
            Kind::Folder if is_listed => fs::remove_dir(&path),
            Kind::Folder if disk.is_granted_folder(&path.to_string_lossy()) => {
                Err(io::Error::other("it is one of the accessible folders, which must stay"))
            }
            Kind::Folder => disk.list(&path.to_string_lossy()).map(|entries| {
                stack.push((path.clone(), kind, true));
                stack.extend(entries.flatten().map(|(name, kind)| (path.join(name), kind, false)));
                budget.forget_step();
            }),
            _ => fs::remove_file(&path),
        };
        match outcome {
            Ok(()) => budget.has_progressed |= is_listed || kind != Kind::Folder,
            Err(error) => _ = first_failure.get_or_insert((path, error)),
        }
    }
    let Some((path, error)) = first_failure else { return Ok(()) };
    let cause = match error.kind() {
        ErrorKind::DirectoryNotEmpty => {
            "it has entries that are excluded from access, or whose names are not Unicode".to_owned()
        }
        _ => paths::cause(&path, &error),
    };
    let rest = if budget.has_progressed { "What could be deleted is gone" } else { "Nothing was deleted" };
    Err(format!("{}: {cause}. {rest}.", path.display()).into())
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::json;

    use crate::budget::IS_EXHAUSTED;
    use crate::scratch::Scratch;

    #[test]
    fn making_a_folder_twice_is_no_error_but_a_file_in_its_place_is() {
        let scratch = Scratch::new(&[("file", "")]);
        assert_eq!(scratch.text("create_directory", json!({"path": "a/b"})), "Created /a/b.");
        assert_eq!(scratch.text("create_directory", json!({"path": "a/b"})), "/a/b exists already.");
        assert!(scratch.error("create_directory", json!({"path": "file"})).contains("not a folder"));
    }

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

    #[test]
    fn a_full_folder_is_deleted_only_if_asked_and_a_granted_one_never() {
        let scratch = Scratch::new(&[("a/b/c", ""), ("d", "")]);
        assert!(scratch.error("delete_file", json!({"path": "a"})).contains("set `recursive`"));
        assert!(scratch.error("delete_file", json!({"path": ".."})).contains("must stay"));
        scratch.text("delete_file", json!({"path": "a", "recursive": true}));
        scratch.text("delete_file", json!({"path": "d"}));
        assert_eq!(scratch.text("list_files", json!({})), "/");
    }

    #[test]
    fn a_deletion_that_stops_early_finishes_when_repeated() {
        let scratch = Scratch::new(&[("a/b/c", ""), ("a/d", "")]);
        IS_EXHAUSTED.set(true);
        for _ in 0..3 {
            assert!(scratch.error("delete_file", json!({"path": "a", "recursive": true})).contains("repeat"));
        }
        assert_eq!(scratch.text("delete_file", json!({"path": "a", "recursive": true})), "Deleted /a.");
    }
}
