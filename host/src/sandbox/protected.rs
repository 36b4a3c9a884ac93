//! Keeps granted directories away from the host's own files, such as its configuration and its cache.

use std::path::{Component, Path, PathBuf};

use super::grants::Grants;
use crate::tool::Problem;

/// The maximum number of links followed in one path, as in Linux. It ends a loop of links.
const MAX_LINKS: usize = 40;

/// Paths that no grant may expose, or may not make writable.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Protected(Vec<Entry>);

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    /// What the path is, for messages.
    what: &'static str,
    path: PathBuf,
    may_be_read: bool,
}

impl Protected {
    /// Refuses any grant that would let a plugin read or write `path`.
    pub fn forbid_access(&mut self, what: &'static str, path: &Path) {
        self.add(what, path, false);
    }

    /// Refuses any grant that would let a plugin write `path`.
    pub fn forbid_writes(&mut self, what: &'static str, path: &Path) {
        self.add(what, path, true);
    }

    pub fn forbid_access_to_secrets(&mut self, grants: &Grants) {
        for file in grants.secrets().iter().filter_map(|secret| secret.file()) {
            self.forbid_access("a secret's file", file);
        }
    }

    pub fn extend(&mut self, others: &Protected) {
        self.0.extend(others.0.iter().cloned());
    }

    fn add(&mut self, what: &'static str, path: &Path, may_be_read: bool) {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let mut links = Vec::new();
        self.0.push(Entry { what, path: resolve(PathBuf::new(), &absolute, &mut links), may_be_read });
        // A plugin that could replace one of the links could redirect the path.
        self.0.extend(links.into_iter().map(|path| Entry { what, path, may_be_read: true }));
    }

    /// Checks each granted directory. The caller puts the plugin's name before the problem's message.
    pub fn check(&self, grants: &Grants) -> Result<(), Problem> {
        if grants.dirs().is_empty() {
            return Ok(());
        }
        let mut all = self.clone();
        all.forbid_access_to_secrets(grants);
        if cfg!(target_os = "linux") {
            all.forbid_access("the host's own memory and variables", Path::new("/proc"));
        }
        for dir in grants.dirs().iter().filter(|dir| !dir.is_withheld) {
            for Entry { what, path, may_be_read } in &all.0 {
                let overlaps =
                    (path.starts_with(dir.host()) && !dir.shields(path)) || dir.host().starts_with(path);
                let effect = match (overlaps, may_be_read) {
                    (true, false) => format!("expose {what}"),
                    (true, true) if dir.is_writable() => format!("make {what} writable"),
                    _ => continue,
                };
                let (dir, path) = (dir.host().display(), path.display());
                return Err(Problem::config(format_args!(
                    "cannot be granted {dir}, which would {effect} ({path})"
                ))
                .with_help("grant another directory, move one of the two, or `exclude` the directory's entry that leads there"));
            }
        }
        Ok(())
    }
}

/// Resolves `path` starting from `current`, even if its target does not exist. Adds each link that
/// it follows to `links`.
fn resolve(mut current: PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    for component in path.components() {
        let next = current.join(component);
        match (component, next.read_link()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, _) => drop(current.pop()),
            (_, Ok(target)) if links.len() < MAX_LINKS => {
                links.push(next);
                current = resolve(current, &target, links);
            }
            // Granted directories are canonical, and on Windows that form differs from what was typed.
            (Component::Normal(_), _) => current = next.canonicalize().unwrap_or(next),
            _ => current = next,
        }
    }
    current
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_resolved_through_links_to_a_target_that_does_not_exist() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("real/inner", root.join("link")).unwrap();
        let mut links = Vec::new();
        assert_eq!(resolve(PathBuf::new(), &root.join("link/../file"), &mut links), root.join("real/file"));
        assert_eq!(links, [root.join("link")]);
    }

    #[test]
    fn a_loop_of_links_ends() {
        let scratch = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("loop", scratch.path().join("loop")).unwrap();
        let mut links = Vec::new();
        resolve(PathBuf::new(), &scratch.path().join("loop"), &mut links);
        assert_eq!(links.len(), MAX_LINKS);
    }
}
