//! Makes do with a wheel for another platform. Many packages fall back on Python when their native
//! modules are missing, and the rest then fail with a message that names the cause.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::requirement::{Requirement, normalised};
use super::resolve::Package;
use crate::{files, sources};

/// Says why `package` has no native code, and who needs it.
pub fn describe(packages: &Path, package: &Package, with_wasm: Option<&str>) -> String {
    let dependents = dependents(packages, &package.name).join(", ");
    let needed = if dependents.is_empty() { String::new() } else { format!(" (needed by {dependents})") };
    let other =
        with_wasm.map(|version| format!("; version {version} has one, but other requirements rule it out"));
    format!(
        "{} {}{needed} has no WebAssembly wheel{}",
        package.name,
        package.version,
        other.unwrap_or_default()
    )
}

/// Deletes the installed package's native files. Importing one of them then fails with `reason`.
pub fn remove_native_code(packages: &Path, package: &Package, reason: &str) -> Result<()> {
    let (_, folder) = installed(packages)
        .find(|(name, _)| *name == package.name)
        .with_context(|| format!("{} was not installed", package.name))?;
    for line in files::read_text(&folder.join("RECORD"))?.lines() {
        let listed = Path::new(line.split(',').next().unwrap_or_default());
        let name = listed.file_name().unwrap_or_default().to_string_lossy();
        let is_inside = listed.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_inside || !(name.ends_with(".so") || name.contains(".so.")) {
            continue;
        }
        let path = packages.join(listed);
        fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))?;
        let Some((module, _)) = name.split_once(".cpython-").or(name.split_once(".abi3.")) else { continue };
        // Packages compiled by mypyc or Cython often have the module's source beside it.
        let source = path.with_file_name(format!("{module}.py"));
        if !source.exists() {
            let message = serde_json::to_string(&format!(" is native code, and {reason}"))?;
            // If the error had the module's `name`, `from package import module` would discard it.
            files::write(&source, format!("raise ModuleNotFoundError(__name__ + {message})\n"))?;
        }
    }
    Ok(())
}

/// Each installed package's name, and its folder of metadata.
fn installed(packages: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    sources::entries(packages).filter_map(|folder| {
        let (name, _version) = folder.file_name()?.to_str()?.strip_suffix(".dist-info")?.split_once('-')?;
        Some((normalised(name), folder.clone()))
    })
}

/// The packages that always need `name`, or else those that need it for an extra.
fn dependents(packages: &Path, name: &str) -> Vec<String> {
    let (mut always, mut for_extra) = (Vec::new(), Vec::new());
    // An extra such as `all` often requires the package itself.
    for (dependent, folder) in installed(packages).filter(|(dependent, _)| dependent != name) {
        let metadata = fs::read_to_string(folder.join("METADATA")).unwrap_or_default();
        let required =
            metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist:")).map(Requirement::parse);
        let is_for_extra = |it: Requirement| it.marker.is_some_and(|marker| marker.contains("extra"));
        match required.filter(|it| it.name == name).map(is_for_extra).min() {
            Some(false) => always.push(dependent),
            Some(true) => for_extra.push(dependent),
            None => {}
        }
    }
    let mut dependents = if always.is_empty() { for_extra } else { always };
    dependents.sort();
    dependents
}
