//! The manual's settings and links. Its Rust code runs as doc tests, and its guides in `sdks`.

use std::fs;
use std::path::PathBuf;

use toolcrib::Config;

use crate::support::repository;
use crate::support::scratch::Scratch;

/// Each fenced block's language and text.
pub fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual
        .chain(["README.md", "plugins/README.md"].map(|page| repository().join(page)))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

#[test]
fn every_configuration_shown_is_valid() {
    let (scratch, mut checked) = (Scratch::new(), 0);
    for (path, page) in pages() {
        let is_ours =
            |toml: &str| ["[plugins.", "[mcp.", "[limits]"].iter().any(|section| toml.contains(section));
        for (_, toml) in blocks(&page).into_iter().filter(|(kind, toml)| *kind == "toml" && is_ours(toml)) {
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
fn every_link_within_the_repository_leads_somewhere() {
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let targets = prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{} links to {target}", path.display());
        }
    }
}
