//! What a project's `pyproject.toml` asks for.

use std::path::Path;

use anyhow::{Context, Result};
use toml::{Table, Value};

use crate::files;

pub const MANIFEST: &str = "pyproject.toml";
/// The groups and extras in which projects usually list what their tests need.
const TEST_GROUPS: [&str; 3] = ["dev", "test", "tests"];

/// One dependency, in the form that PEP 508 defines.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    /// The package's normalised name.
    pub name: String,
    /// Everything before the marker.
    pub wanted: String,
    pub marker: Option<String>,
}

impl Requirement {
    pub fn parse(text: &str) -> Requirement {
        // A URL may contain `;`, so a space comes before the one that starts its marker.
        let (wanted, marker) = match text.split_once(if text.contains('@') { " ;" } else { ";" }) {
            Some((wanted, marker)) => (wanted.trim(), Some(marker.trim().to_owned())),
            None => (text.trim(), None),
        };
        let name = wanted.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
        Requirement { name: normalised(name.unwrap_or_default()), wanted: wanted.to_owned(), marker }
    }

    /// Whether it names a file, a folder or a repository, and not a package in a registry.
    pub fn is_direct(&self) -> bool {
        self.wanted.contains('@')
    }

    /// Whether it is only a name, extras and versions, so that uv cannot take it for a path or an option.
    pub fn is_for_registry(&self) -> bool {
        self.wanted.starts_with(|c: char| c.is_ascii_alphanumeric())
            && self.wanted.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[],<>=!~*+() ".contains(c))
            && !self.wanted.contains(" -")
    }

    /// The requirement as a line of a requirements file, if `condition` holds as well as its own marker.
    pub fn line(&self, condition: Option<&str>) -> String {
        let markers: Vec<_> =
            self.marker.as_deref().into_iter().chain(condition).map(|it| format!("({it})")).collect();
        let separator = if markers.is_empty() { "" } else { " ; " };
        format!("{}{separator}{}", self.wanted, markers.join(" and ")).replace(['\r', '\n'], " ")
    }
}

/// A package's name as PEP 503 compares it.
pub fn normalised(name: &str) -> String {
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

/// The project's `dependencies`.
pub fn of_plugin(project: &Path) -> Result<Vec<Requirement>> {
    let Some(listed) = lookup(&manifest(project)?, &["project", "dependencies"]) else {
        return Ok(Vec::new());
    };
    let listed: Vec<String> =
        listed.try_into().ok().context("`dependencies` in pyproject.toml must be a list of strings")?;
    Ok(without_sdk(listed.iter().map(String::as_str)))
}

/// What the project's tests need besides.
pub fn of_tests(project: &Path) -> Result<Vec<Requirement>> {
    let manifest = manifest(project)?;
    let places = TEST_GROUPS.iter().flat_map(|group| {
        [
            lookup(&manifest, &["dependency-groups", group]),
            lookup(&manifest, &["project", "optional-dependencies", group]),
        ]
    });
    let lists: Vec<_> = places.flatten().collect();
    Ok(without_sdk(lists.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str)))
}

/// It is empty if the project has no manifest.
pub fn manifest_text(project: &Path) -> Result<String> {
    let path = project.join(MANIFEST);
    if path.exists() { files::read_text(&path) } else { Ok(String::new()) }
}

fn manifest(project: &Path) -> Result<Value> {
    let unreadable = || format!("cannot read {}", project.join(MANIFEST).display());
    Ok(manifest_text(project)?.parse::<Table>().with_context(unreadable)?.into())
}

fn lookup(manifest: &Value, keys: &[&str]) -> Option<Value> {
    keys.iter().try_fold(manifest, |table, key| table.get(key)).cloned()
}

/// The SDK comes with this program.
fn without_sdk<'a>(listed: impl Iterator<Item = &'a str>) -> Vec<Requirement> {
    listed.map(Requirement::parse).filter(|requirement| requirement.name != "toolcrib").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sdk_itself_is_left_out() {
        let sdk = ["toolcrib", " ToolCrib>=0.1", "toolcrib[extra]", "toolcrib @ file:///sdk"];
        assert_eq!(without_sdk(sdk.into_iter()), []);
        assert_eq!(without_sdk(["toolcrib-extras", "toolcrib_x==1", "tabulate"].into_iter()).len(), 3);
    }

    #[test]
    fn a_condition_is_added_to_the_requirements_own_marker() {
        let line = |text| Requirement::parse(text).line(Some("c"));
        assert_eq!(line("Py_YAML[x]>=6"), "Py_YAML[x]>=6 ; (c)");
        assert_eq!(line("x>1;a or b"), "x>1 ; (a or b) and (c)");
        assert_eq!(line("x @ https://host.test/a;b.whl ; a"), "x @ https://host.test/a;b.whl ; (a) and (c)");
        assert_eq!(Requirement::parse("Py_YAML[x]>=6").name, "py-yaml");
    }
}
