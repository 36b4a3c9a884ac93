//! The arguments that say which entries a listing or a search covers.

use std::path::PathBuf;

use shared::paths;
use toolcrib_sdk::Result;

use crate::disk::Kind;

/// Folders of generated files. They are not entered, because their many files would hide the rest.
const GENERATED_FOLDERS: [&str; 3] = ["node_modules", "target", "__pycache__"];

pub struct Scope<'a> {
    pub path: Option<&'a str>,
    pub glob: Option<&'a str>,
    pub exclude: &'a [String],
    pub depth: usize,
    pub include_ignored: bool,
    /// Select folders even if they do not match the glob.
    pub every_folder: bool,
}

/// In these methods, `relative` is the part of `path` that follows the start of the walk.
impl Scope<'_> {
    /// Checks the globs, and returns the places at which to start.
    pub fn starts(&self) -> Result<Vec<PathBuf>> {
        if let Some(glob) = self.glob {
            fast_glob::validate(glob).map_err(|error| format!("`glob` is not valid: {error}"))?;
        }
        for glob in self.exclude {
            fast_glob::validate(glob).map_err(|error| format!("`exclude` is not valid: {glob}: {error}"))?;
        }
        match self.path {
            None | Some("/") => paths::roots(),
            Some(path) => Ok(vec![paths::resolve(path)?]),
        }
    }

    pub fn selects(&self, path: &str, relative: &str, kind: Kind) -> bool {
        (self.every_folder && kind == Kind::Folder)
            || self.glob.is_none_or(|glob| matches(glob, path, relative))
    }

    pub fn excludes(&self, path: &str, relative: &str) -> bool {
        self.exclude.iter().any(|glob| matches(glob.trim_end_matches('/'), path, relative))
    }

    pub fn enters(&self, folder: &str, depth: usize) -> bool {
        let is_skipped = name(folder).starts_with('.') || GENERATED_FOLDERS.contains(&name(folder));
        depth < self.depth && (depth == 0 || self.include_ignored || !is_skipped)
    }
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// As in `.gitignore`, a glob without a slash matches names at any depth. One that starts with a
/// slash matches the absolute path, and any other matches the relative path.
fn matches(glob: &str, path: &str, relative: &str) -> bool {
    let subject = match glob.find('/') {
        None => name(path),
        Some(0) => path,
        Some(_) => relative.trim_start_matches('/'),
    };
    fast_glob::glob_match(glob.trim_start_matches("./"), subject)
}
