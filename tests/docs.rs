//! Checks the manual's configuration examples and links. Its Rust code runs as doc tests, and the
//! `sdks` tests follow its SDK guides.

use std::fs;
use std::path::PathBuf;

use toolcrib::Config;

use crate::support::repository;
use crate::support::scratch::Scratch;

/// Returns the language and the text of each fenced code block.
pub fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// The path and text of each page in `docs/`, and of the READMEs.
fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let plugins = fs::read_dir(repository().join("plugins")).unwrap();
    manual
        .chain(plugins.map(|entry| entry.unwrap().path().join("README.md")).filter(|page| page.exists()))
        .chain(["README.md", "plugins/README.md"].map(|page| repository().join(page)))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

#[test]
fn every_configuration_example_is_valid() {
    let (scratch, mut checked) = (Scratch::new(), 0);
    for (path, page) in pages() {
        let is_toolcrib_config = |toml: &str| {
            !toml.starts_with("version = ")
                && ["[plugins.", "[mcp.", "[limits]", "[roles.", "[auth.", "[sources."]
                    .iter()
                    .any(|section| toml.contains(section))
        };
        for (_, toml) in
            blocks(&page).into_iter().filter(|(kind, toml)| *kind == "toml" && is_toolcrib_config(toml))
        {
            Config::new()
                .file(scratch.write("c.toml", toml))
                .places()
                .unwrap_or_else(|problem| panic!("{}: {problem}", path.display()));
            checked += 1;
        }
    }
    assert!(checked >= 3);
}

#[test]
fn every_relative_link_points_to_an_existing_file() {
    let mut checked = 0;
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let targets = prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{} links to {target}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 0, "no links were found");
}
