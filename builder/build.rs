//! Lists the files in `assets/` for `assets.rs` to include: the WIT, the SDKs and the project templates.
//! It also assembles the modules that are written as WebAssembly text.
//!
//! The SDKs there are links into the rest of the repository, which `cargo package` follows. It
//! leaves out any folder with a `Cargo.toml`, so those are stored as `Cargo.toml.in`.

use std::path::Path;
use std::{env, fs, io};

/// An SDK's own tests and its tools' caches are of no use to a plugin project.
const LEFT_OUT_OF_SDKS: [&str; 3] = ["tests", "node_modules", "__pycache__"];
const MODULES: [&str; 3] =
    ["src/python/import_project.wat", "src/python/native/libc.wat", "src/python/native/arithmetic.wat"];

fn main() -> io::Result<()> {
    let mut entries = Vec::new();
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=assets");
    list(&env::current_dir()?.join("assets"), "", &mut entries)?;
    entries.sort();
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    for source in MODULES.map(Path::new) {
        println!("cargo::rerun-if-changed={}", source.display());
        let module = Path::new(&out).join(source.file_name().unwrap_or_default()).with_extension("wasm");
        fs::write(module, wat::parse_file(source).map_err(io::Error::other)?)?;
    }
    fs::write(Path::new(&out).join("assets.rs"), format!("&[{}]", entries.concat()))
}

fn list(folder: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_for_sdk_developers = LEFT_OUT_OF_SDKS.contains(&&*name) || name.ends_with("_test.go");
        if name.starts_with('.') || (is_for_sdk_developers && prefix.starts_with("guest-sdk")) {
            continue;
        }
        let name = name.strip_suffix(".in").unwrap_or(&name);
        let name = name.strip_prefix("dot-").map_or(name.to_owned(), |rest| format!(".{rest}"));
        if path.is_dir() {
            list(&path, &format!("{prefix}{name}/"), entries)?;
        } else {
            entries.push(format!("({:?}, include_bytes!({path:?})),\n", format!("{prefix}{name}")));
        }
    }
    Ok(())
}
