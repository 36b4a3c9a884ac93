//! Finds a project's source files, to tell when one has changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const NOT_SOURCE: [&str; 2] = ["node_modules", "__pycache__"];
/// A folder that contains one of these is Cargo's output or a Python environment.
const GENERATED_MARKERS: [&str; 3] = ["CACHEDIR.TAG", ".rustc_info.json", "pyvenv.cfg"];

/// The path, time and size of each of a project's source files. Two are equal if nothing was edited
/// in between. Files that a build writes are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources(Vec<(PathBuf, Option<SystemTime>, u64)>);

impl Sources {
    pub(crate) fn of(folder: &Path) -> Sources {
        let is_output = |path: &PathBuf| {
            path.extension().is_some_and(|extension| extension == "wasm" || extension == "lock")
                || path.ends_with("package-lock.json")
        };
        let describe = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((path, metadata.modified().ok(), metadata.len()))
        };
        Sources(files(folder).filter(|path| !is_output(path)).filter_map(describe).collect())
    }
}

/// The files in the [`entries`] of `folder`, at any depth, in order.
pub(crate) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in entries(&folder) {
            if path.is_file() {
                files.push(path);
            } else if !path.is_symlink() {
                folders.push(path);
            }
        }
    }
    files.sort();
    files.into_iter()
}

/// The entries of `folder`, without hidden ones and without the folders of dependencies and build output.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    // `target` and `venv` are ordinary names for a module too, so those are known by what they contain.
    let is_generated = |path: &Path| GENERATED_MARKERS.iter().any(|marker| path.join(marker).exists());
    let is_source = move |entry: &fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && !NOT_SOURCE.contains(&name))
            && (entry.file_type().is_ok_and(|kind| kind.is_file()) || !is_generated(&entry.path()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter(is_source).map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files;

    #[test]
    fn an_edit_is_a_change_and_a_builds_output_is_not() {
        let project = tempfile::tempdir().unwrap();
        let write = |name: &str, content: &str| files::write(&project.path().join(name), content).unwrap();
        write("src/target/mod.rs", "one");
        let before = Sources::of(project.path());
        for output in [
            "target/CACHEDIR.TAG",
            "target/a.rs",
            "env/pyvenv.cfg",
            ".toolcrib/a.rs",
            "Cargo.lock",
            "package-lock.json",
            "a.wasm",
        ] {
            write(output, "");
        }
        assert_eq!(Sources::of(project.path()), before);
        write("src/target/mod.rs", "longer");
        assert_ne!(Sources::of(project.path()), before);
    }
}
