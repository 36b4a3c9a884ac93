//! A server in a registry, written as `pypi:NAME==VERSION` or `npm:NAME@VERSION`.

use anyhow::{Result, ensure};

use super::language::Language;
use crate::job::Host;
use crate::python::Requirement;
use crate::toolchain::Dependencies;

/// Inside a scope, these say nothing about a server.
const GENERIC_NAMES: [&str; 4] = ["mcp", "mcp-server", "server", "cli"];

/// A server in a registry.
#[derive(Debug, PartialEq)]
pub struct Package {
    /// Its name there, in the form in which names are compared.
    pub name: String,
    /// For PyPI the whole requirement, and for npm a version, a range or a tag.
    pub wanted: String,
}

impl Package {
    /// Returns `None` if `text` names no registry. An address or a path is refused, because a package
    /// manager would run the code that it finds there.
    pub fn parse(text: &str) -> Option<Result<(Package, Language)>> {
        match text.split_once(':')? {
            ("pypi", rest) => Some(from_pypi(rest).map(|package| (package, Language::Python))),
            ("npm", rest) => Some(from_npm(rest).map(|package| (package, Language::JavaScript))),
            _ => None,
        }
    }

    pub(crate) fn version_in<'a>(&self, installed: &'a Dependencies) -> Option<&'a str> {
        installed.get(&self.name)?.get("version")?.as_str()
    }

    pub(crate) fn note_version(&self, installed: &Dependencies, host: &dyn Host) {
        host.note(&format!("using {} {}", self.name, self.version_in(installed).unwrap_or_default()));
    }

    /// The name that its plugin has by default.
    pub fn plugin_name(&self) -> String {
        let name = match self.name.split_once('/') {
            Some((_, name)) if !GENERIC_NAMES.contains(&name) => name,
            _ => self.name.trim_start_matches('@'),
        };
        name.replace(['/', '.'], "-")
    }
}

fn from_pypi(text: &str) -> Result<Package> {
    // uvx takes `NAME@VERSION` too.
    let requirement = Requirement::parse(&text.trim_end_matches("@latest").replacen('@', "==", 1));
    ensure!(
        requirement.is_for_registry() && requirement.marker.is_none(),
        "`{text}` is not the name of a package\n  help: write pypi:NAME or pypi:NAME==VERSION"
    );
    Ok(Package { name: requirement.name, wanted: requirement.wanted })
}

fn from_npm(text: &str) -> Result<Package> {
    let (name, version) = match text.rsplit_once('@') {
        Some((name, version)) if !name.is_empty() => (name, version),
        _ => (text, "latest"),
    };
    let is_made_of = |text: &str, others: &str| {
        !text.is_empty()
            && !text.starts_with('.')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    let is_name = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_made_of(scope, "-_.") && is_made_of(name, "-_."),
        None => is_made_of(name, "-_."),
    };
    let is_archive = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| version.ends_with(ending));
    ensure!(
        is_name && is_made_of(version, "-_.+^~<>=*| ") && !is_archive,
        "`{text}` is not the name of a package\n  help: write npm:NAME or npm:NAME@VERSION"
    );
    Ok(Package { name: name.to_owned(), wanted: version.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_gives_its_version_and_the_plugins_name() {
        for (text, wanted, plugin) in [
            ("pypi:mcp-server-time", "mcp-server-time", "mcp-server-time"),
            ("pypi:Acme.Docs_Server[all]==1.2", "Acme.Docs_Server[all]==1.2", "acme-docs-server"),
            ("pypi:time@1.2", "time==1.2", "time"),
            ("pypi:time@latest", "time", "time"),
            ("npm:@acme/server-memory", "latest", "server-memory"),
            ("npm:@acme/mcp@^1.2", "^1.2", "acme-mcp"),
            ("npm:notes.js@next", "next", "notes-js"),
        ] {
            let (package, _) = Package::parse(text).unwrap().unwrap();
            assert_eq!((package.wanted.as_str(), package.plugin_name().as_str()), (wanted, plugin));
        }
        assert!(Package::parse(r"C:\servers\time").is_none());
    }

    #[test]
    fn only_a_registrys_package_is_taken() {
        let pypi = ["", "-e .", "./here", "x @ git+https://a.test/x", "x --no-binary x", "x;a", "x\n-e ."];
        let npm = ["", "@acme", "user/repo", "x@github:a/b", "x@a/b", "x@file:..", "x@..", "x@a.tgz", "x@"];
        let texts = pypi.map(|it| format!("pypi:{it}")).into_iter().chain(npm.map(|it| format!("npm:{it}")));
        for text in texts {
            assert!(Package::parse(&text).unwrap().is_err(), "{text}");
        }
    }
}
