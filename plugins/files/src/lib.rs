//! Read, list, search and write the files in the folders that are granted to this plugin.
//!
//! An example of file access. The tools use plain `std::fs`, and do not check that a path stays
//! inside a granted folder, because the host enforces that. A tool's `needs` grants nothing: it is
//! a request that `toolcrib check` shows to the user.

mod find;
mod read;
mod write;

/// Creates a temporary folder that contains `files`. Returns the guard that deletes it, and its path.
#[cfg(test)]
fn scratch(files: &[(&str, &[u8])]) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let path = folder.path().to_str().unwrap().to_owned();
    (folder, path)
}
