//! The files that the command carries. `build.rs` lists them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

const ASSETS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The files below `folder`, by their paths from there.
pub fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> + use<> {
    let prefix = format!("{folder}/");
    ASSETS.iter().filter_map(move |(path, content)| Some((path.strip_prefix(&prefix)?, *content)))
}

/// Makes `to` hold the files below `folder`, and none that an older release put there.
pub fn sync(folder: &str, to: &Path) -> Result<()> {
    let names: String = under(folder).map(|(path, _)| format!("{path}\n")).collect();
    let index = to.join(".files");
    if fs::read_to_string(&index).is_ok_and(|written| written != names) {
        fs::remove_dir_all(to).with_context(|| format!("cannot replace {}", to.display()))?;
    }
    under(folder).try_for_each(|(path, content)| write_if_changed(&to.join(path), content))?;
    write_if_changed(&index, names.as_bytes())
}

/// Leaves an equal file untouched, so that compilers and `--watch` see no change.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == content) {
        return Ok(());
    }
    let write = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    write.with_context(|| format!("cannot write {}", path.display()))
}
