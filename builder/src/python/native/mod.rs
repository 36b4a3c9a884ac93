//! Makes the native code of Emscripten wheels (`pyemscripten_2026_0_wasm32`) run in CPython for WASI.
//!
//! Both platforms use the same format for shared libraries, and the same layout for Python's objects.
//! They differ in exception handling, which `rewrite` removes, and in parts of the C library. So
//! `linking` decides what each import means, by the table in `symbols`. An import that nobody has
//! checked becomes one of the `refusals`, and is never linked to a function that merely has its name.

mod exceptions;
mod library;
mod linking;
mod refusals;
mod rewrite;
mod symbols;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::{files, sources};
/// For its fuzz target.
pub use exceptions::remove as remove_exceptions;
use library::Library;
pub use library::SUFFIX;
use linking::Linker;

/// Where the libraries that are added go. No package can have this name.
const ADDED: &str = "toolcrib.libs";

/// Replaces each Emscripten library in `packages` with one that componentize-py links.
///
/// # Errors
///
/// If a library is malformed, or needs a variable that WASI lacks.
pub fn adapt(packages: &Path) -> Result<()> {
    let mut found = Vec::new();
    for file in sources::files(packages) {
        let path = file.strip_prefix(packages)?.to_string_lossy().replace('\\', "/");
        if is_shared_library(&path) && !path.ends_with(SUFFIX) {
            found.push((path, files::read(&file)?));
        }
    }
    let mut libraries = Vec::new();
    for (path, wasm) in found.iter().filter(|(_, content)| content.starts_with(b"\0asm")) {
        let library = Library::read(path, wasm).with_context(|| format!("cannot read {path}"))?;
        fs::remove_file(packages.join(path)).with_context(|| format!("cannot remove {path}"))?;
        if library.is_for_wasi {
            files::write(&packages.join(library.new_path()), wasm)?;
        } else if !is_for_tests(path) {
            libraries.push(library);
        }
    }

    let mut linker = Linker::new(&libraries)?;
    let links = libraries.iter().map(|library| linker.link(library)).collect::<Result<Vec<_>>>()?;
    for (library, imports) in libraries.iter().zip(links) {
        let wasm = rewrite::rewrite(library.wasm, imports, linker.exports(library));
        let wasm = wasm.with_context(|| format!("cannot adapt {} to WASI", library.path))?;
        files::write(&packages.join(library.new_path()), wasm)?;
    }
    for (name, wasm) in linker.added_libraries()? {
        files::write(&packages.join(ADDED).join(format!("{name}{SUFFIX}")), wasm)?;
    }
    Ok(())
}

fn is_shared_library(path: &str) -> bool {
    path.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').ends_with(".so")
}

/// Every library that is linked slows every call, so those that only a package's tests use are left out.
fn is_for_tests(path: &str) -> bool {
    let module = path.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default();
    path.contains("/tests/") || module.ends_with("_tests") || path.starts_with("numpy/_core/_simd.")
}
