//! Reads and writes files, with the path in every error.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a file that a person edits. It is UTF-8, unless a byte-order mark says otherwise.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{} is not valid {}; save it as UTF-8", path.display(), encoding.name());
    Ok(text.into_owned())
}

/// Writes a file and creates its folder. A file that already has this content is left untouched, so
/// that compilers and `--watch` see no change.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == content.as_ref()) {
        return Ok(());
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Creates `folder`, or deletes everything in it.
pub fn make_empty(folder: &Path) -> Result<()> {
    let removed = if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) };
    removed
        .and_then(|()| fs::create_dir_all(folder))
        .with_context(|| format!("cannot replace {}", folder.display()))
}

/// Writes `path`, which is in `dir`, by a rename. A host that watches `dir` never sees half a file.
pub fn write_atomically(dir: &Path, path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(dir)?;
        let builder = &mut tempfile::Builder::new();
        // A temporary file is private by default, and this one should get the usual permissions.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut partial = builder.tempfile_in(dir)?;
        partial.write_all(content)?;
        partial.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
