//! Finds a project's source files, to tell when one has changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const NOT_SOURCE: [&str; 4] = ["target", "node_modules", "__pycache__", "venv"];

/// The path, time and size of each of a project's source files. Two are equal if nothing was edited
/// in between. Files that a build writes are left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Sources(Vec<(PathBuf, Option<SystemTime>, u64)>);

impl Sources {
    pub(crate) fn of(folder: &Path) -> Sources {
        let mut files = Vec::new();
        for path in entries(folder) {
            let is_output =
                path.extension().is_some_and(|extension| extension == "wasm" || extension == "lock")
                    || path.ends_with("package-lock.json");
            match path.metadata() {
                Ok(metadata) if metadata.is_dir() && !path.is_symlink() => files.extend(Sources::of(&path).0),
                Ok(metadata) if metadata.is_file() && !is_output => {
                    files.push((path, metadata.modified().ok(), metadata.len()))
                }
                _ => {}
            }
        }
        files.sort();
        Sources(files)
    }
}

/// The entries of `folder`, without hidden ones and without the folders of dependencies and build output.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_source = |entry: &fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && !NOT_SOURCE.contains(&name))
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
        write("src/lib.rs", "one");
        let before = Sources::of(project.path());
        for output in ["target/a.rs", ".toolcrib/a.rs", "Cargo.lock", "package-lock.json", "a.wasm"] {
            write(output, "");
        }
        assert_eq!(Sources::of(project.path()), before);
        write("src/lib.rs", "longer");
        assert_ne!(Sources::of(project.path()), before);
    }
}
