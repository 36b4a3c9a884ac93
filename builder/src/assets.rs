//! The SDKs, the WIT and the templates, compiled into the program. `build.rs` lists them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::files;

const ASSETS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The files below `folder`, with their paths relative to it.
pub fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> + use<> {
    let prefix = format!("{folder}/");
    ASSETS.iter().filter_map(move |(path, content)| Some((path.strip_prefix(&prefix)?, *content)))
}

/// Copies the files below `folder` to `to`. If an older release put other files there, `to` is emptied first.
pub fn sync(folder: &str, to: &Path) -> Result<()> {
    let names: String = under(folder).map(|(path, _)| format!("{path}\n")).collect();
    let index = to.join(".files");
    if fs::read_to_string(&index).is_ok_and(|written| written != names) {
        fs::remove_dir_all(to).with_context(|| format!("cannot replace {}", to.display()))?;
    }
    under(folder).try_for_each(|(path, content)| files::write(&to.join(path), content))?;
    files::write(&index, names.as_bytes())
}
