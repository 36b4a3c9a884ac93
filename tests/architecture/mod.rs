//! Checks the rules in docs/architecture.md about which code may use which.

mod imports;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::repository;
use crate::support::scratch::Scratch;
use imports::Imports;

/// Each module's row in the page's table of modules. A module may use those in its own row and above.
fn layers(page: &str) -> BTreeMap<&str, usize> {
    let section = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let table =
        section.lines().skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with('|'));
    let first_cells = table.map(|row| row.split('|').nth(1).unwrap());
    first_cells
        .enumerate()
        .flat_map(|(row, cell)| cell.split('`').skip(1).step_by(2).map(move |module| (module, row)))
        .collect()
}

fn layer_violations(imports: &Imports, layers: &BTreeMap<&str, usize>) -> Vec<String> {
    // The crate's root re-exports every module, so it comes after all of them.
    let row = |file: &str| match file.split("::").next().unwrap() {
        "" => usize::MAX,
        module => {
            *layers.get(module).unwrap_or_else(|| panic!("docs/architecture.md does not list `{module}`"))
        }
    };
    let violations = imports.pairs().filter(|(user, used)| row(user) < row(used));
    violations.map(|(user, used)| format!("{user} uses {used}")).collect()
}

#[test]
fn no_module_uses_one_that_is_listed_below_it() {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let imports = Imports::of_crate(&repository().join("host/src/lib.rs"));
    assert!(imports.pairs().any(|(user, used)| user.starts_with("folder") && used.starts_with("sandbox")));
    let violations = layer_violations(&imports, &layers(&page));
    assert!(
        violations.is_empty(),
        "a module uses one that docs/architecture.md lists below it: {violations:#?}"
    );
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let crates = [
        "host/src/lib.rs",
        "host/src/cli/main.rs",
        "builder/src/lib.rs",
        "macros/src/lib.rs",
        "guest-sdk/rust/src/lib.rs",
    ];
    let plugins = fs::read_dir(repository().join("plugins")).unwrap();
    let plugins =
        plugins.map(|plugin| plugin.unwrap().path().join("src/lib.rs")).filter(|root| root.exists());
    for root in crates.map(|root| repository().join(root)).into_iter().chain(plugins) {
        let circle = Imports::of_crate(&root).shortest_circle();
        assert_eq!(circle, None, "in {}; move what the files share into a file of its own", root.display());
    }
}

#[test]
fn the_command_uses_only_the_public_api() {
    assert_no_file_contains(
        &repository().join("host/src/cli"),
        &["__private", "toolcrib::fuzzing", "#[path"],
    );
}

#[test]
fn the_fuzz_targets_include_no_file_of_the_host() {
    assert_no_file_contains(&repository().join("fuzz/src"), &["#[path", "include!"]);
}

fn assert_no_file_contains(folder: &Path, forbidden: &[&str]) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            assert_no_file_contains(&path, forbidden);
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        assert_eq!(forbidden.iter().find(|text| source.contains(**text)), None, "in {}", path.display());
    }
}

/// A crate in which `high` uses `low`, and `low::inner` has the given source.
fn crate_with(inner: &str) -> Imports {
    let scratch = Scratch::new();
    scratch.write("lib.rs", "mod high; mod low; pub use high::High;");
    scratch.write("high.rs", "pub struct High(crate::low::Low);");
    scratch.write("low/mod.rs", "mod inner; pub use inner::Low;");
    scratch.write("low/inner.rs", format!("pub struct Low; {inner}"));
    Imports::of_crate(&scratch.path("lib.rs"))
}

#[test]
fn the_checks_find_a_use_however_it_is_written() {
    let layers = layers("\n## Modules\n\n| module |\n| --- |\n| `low` |\n| `high` |\n");
    for source in [
        "use crate::high::High;",
        "use crate::{high::{High as Other}};",
        "use crate::high::*;",
        "use crate::High;",
        "pub(crate) use crate::high::High;",
        "use crate::high; fn f(_: high::High) {}",
        "fn f() -> Vec<super::super::High> { todo() }",
        "fn f() { assert!(crate::high::High::new()); }",
        "mod nested { use super::super::super::High; }",
    ] {
        let imports = crate_with(source);
        assert_eq!(layer_violations(&imports, &layers), ["low::inner uses high"], "{source}");
        let circle = imports.shortest_circle();
        assert_eq!(circle.as_deref(), Some("crate::high -> crate::low::inner -> crate::high"), "{source}");
    }
    let imports =
        crate_with("/// See [`crate::High`].\nfn f() {} #[cfg(test)] mod tests { use crate::High; }");
    assert!(layer_violations(&imports, &layers).is_empty() && imports.shortest_circle().is_none());
}
