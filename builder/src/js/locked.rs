//! A server's npm packages, as `toolcrib.lock` has them. Each is an entry of npm's own lock, under its path
//! inside `node_modules`.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use toml::Table;

use crate::toolchain::Dependencies;

const FOLDER: &str = "node_modules/";
/// These make no difference to what is installed.
const LEFT_OUT: [&str; 5] = ["bin", "deprecated", "engines", "funding", "license"];

pub fn from_npm(lock: &str) -> Result<Dependencies> {
    let mut lock: Value = serde_json::from_str(lock).context("npm wrote an invalid lock file")?;
    let packages =
        lock.get_mut("packages").and_then(Value::as_object_mut).context("npm's lock file has no packages")?;
    let mut dependencies = Dependencies::new();
    for (path, entry) in packages {
        let Some((path, entry)) = path.strip_prefix(FOLDER).zip(entry.as_object_mut()) else { continue };
        entry.retain(|key, value| !LEFT_OUT.contains(&key.as_str()) && !value.is_null());
        dependencies.insert(
            path.to_owned(),
            Table::try_from(entry).with_context(|| format!("cannot record {path:?}"))?,
        );
    }
    Ok(dependencies)
}

/// `manifest` is the project's `package.json`.
pub fn to_npm(manifest: &Value, locked: &Dependencies) -> Result<Value> {
    let mut packages = json!({"": manifest});
    for (path, entry) in locked {
        // A lock may come from someone else, and npm writes each package wherever its path leads.
        let is_inside =
            path.split('/').all(|part| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':']));
        ensure!(
            is_inside && !entry.contains_key("link"),
            "toolcrib.lock has an invalid entry for the dependency {path:?}"
        );
        packages[format!("{FOLDER}{path}")] = json!(entry);
    }
    Ok(json!({"lockfileVersion": 3, "requires": true, "packages": packages}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_cannot_lead_outside_the_project() {
        let accepts = |path: &str, entry: &str| {
            to_npm(&json!({}), &Dependencies::from([(path.to_owned(), entry.parse().unwrap())])).is_ok()
        };
        assert!(accepts("@a/b/node_modules/c", "version = '1'"));
        assert!(!accepts("a", "link = true"));
        for path in ["../a", "a/../../b", "/a", r"..\a", "C:a"] {
            assert!(!accepts(path, ""), "{path}");
        }
    }
}
