//! Read, list, search and write the files in the folders that are granted to this plugin.
//!
//! Nothing here checks that a path stays inside a grant: the host does, whatever a plugin tries.

mod content;
mod find;
mod paths;
mod read;
mod write;

/// A new folder that holds `files`, and its path.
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
