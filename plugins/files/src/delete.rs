//! Deleting files and folders.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use shared::paths::{self, explain, resolve};
use toolcrib_sdk::{Result, tool};

use crate::budget::Budget;
use crate::disk::{Disk, Kind};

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
        true => fs::remove_dir(&path).map_err(|error| match is_not_empty(&error) {
            true if fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_none()) => {
                format!("{name} cannot be deleted: it contains something that is excluded from access").into()
            }
            true => format!("{name} is not empty; to delete all of it, set `recursive`").into(),
            false => explain(&path, error),
        })?,
    }
    Ok(format!("Deleted {name}."))
}

/// Returns whether `path` is a folder and not a link. Fails if it is missing, or is or contains a granted folder.
pub fn is_removable_folder(path: &Path) -> Result<bool> {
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

fn is_not_empty(error: &io::Error) -> bool {
    // On WASI, the standard library gives this error number no kind.
    const WASI_NOT_EMPTY: i32 = 55;
    error.kind() == ErrorKind::DirectoryNotEmpty || error.raw_os_error() == Some(WASI_NOT_EMPTY)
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
    let cause = match is_not_empty(&error) {
        true => "it has entries that are excluded from access, or whose names are not Unicode".to_owned(),
        false => paths::cause(&path, &error),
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
