//! The standard plugins, which the pip and npm packages carry.

use std::path::PathBuf;

use crate::tool::{Problem, ProblemKind, units};

/// Their names, each of which is a folder in the repository's `plugins/`.
pub const STANDARD_PLUGINS: [&str; 11] = [
    "calculator",
    "dates",
    "files",
    "javascript",
    "json",
    "markdown",
    "notes",
    "python",
    "tables",
    "text",
    "web",
];

/// Names their folder. The npm package's launcher sets it.
const VARIABLE: &str = "TOOLCRIB_STANDARD_PLUGINS";
/// Where a wheel puts them, from the folder above the command's.
const BESIDE_COMMAND: &str = "share/toolcrib-plugins";

/// The file of the standard plugin `name`.
pub(super) fn file(name: &str) -> Result<PathBuf, Problem> {
    let named = std::env::var_os(VARIABLE).filter(|dir| !dir.is_empty());
    let beside =
        || Some(std::env::current_exe().ok()?.canonicalize().ok()?.parent()?.with_file_name(BESIDE_COMMAND));
    let dir = named.map(|dir| units::expand_home(dir.as_ref())).or_else(beside).unwrap_or_default();
    let file = dir.join(format!("{name}.wasm"));
    if file.is_file() {
        return Ok(file);
    }
    let message = format_args!("this copy of toolcrib has no standard plugin `{name}` in {}", dir.display());
    Err(Problem::new(ProblemKind::System, message).with_help(format!(
        "the pip and npm packages carry them. In a clone, `toolcrib build plugins/{name} --dir FOLDER` builds it, \
         and {VARIABLE} can name that folder"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_are_those_of_the_repositorys_plugins() {
        let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins")).unwrap();
        let folders = folders.map(|entry| entry.unwrap()).filter(|entry| entry.path().is_dir());
        let mut names = Vec::from_iter(folders.map(|entry| entry.file_name().into_string().unwrap()));
        names.retain(|name| !name.starts_with('.') && name != "shared");
        names.sort();
        assert_eq!(names, STANDARD_PLUGINS);
    }
}
