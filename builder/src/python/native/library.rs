//! What a shared library imports and exports.

use anyhow::{Context, Result};
use wasmparser::{Dylink0Subsection, ExternalKind, FuncType, KnownCustom, Parser, Payload, TypeRef};

/// How the file of a native extension ends. componentize-py links each into the interpreter.
pub const SUFFIX: &str = ".cpython-314-wasm32-wasi.so";
const EXTENSION_SUFFIXES: [&str; 3] = [".cpython-314-wasm32-emscripten.so", ".abi3.so", ".so"];

#[derive(Default)]
pub struct Library<'a> {
    /// Relative to the folder of packages, with `/` on every system.
    pub path: &'a str,
    pub wasm: &'a [u8],
    pub imports: Vec<wasmparser::Import<'a>>,
    pub exports: Vec<wasmparser::Export<'a>>,
    /// A name such as `.abi3.so` does not say which platform the file is for.
    pub is_for_wasi: bool,
    pub has_exceptions: bool,
    types: Vec<FuncType>,
}

impl<'a> Library<'a> {
    pub fn read(path: &'a str, wasm: &'a [u8]) -> Result<Library<'a>> {
        let mut library = Library { path, wasm, ..Library::default() };
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::TypeSection(section) => {
                    library.types = section.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
                }
                Payload::ImportSection(section) => {
                    library.imports = section.into_imports().collect::<Result<_, _>>()?
                }
                Payload::ExportSection(section) => {
                    library.exports = section.into_iter().collect::<Result<_, _>>()?
                }
                Payload::TagSection(_) => library.has_exceptions = true,
                Payload::CustomSection(section) if let KnownCustom::Dylink0(parts) = section.as_known() => {
                    // Emscripten's C library is part of its main program, so no library asks for it.
                    library.is_for_wasi = parts.into_iter().any(
                        |part| matches!(part, Ok(Dylink0Subsection::Needed(names)) if names.contains(&"libc.so")),
                    );
                }
                _ => {}
            }
        }
        library.has_exceptions |= library.imports.iter().any(|import| matches!(import.ty, TypeRef::Tag(_)));
        Ok(library)
    }

    /// The top-level package that holds it.
    pub fn package(&self) -> &'a str {
        self.path.split(['/', '.']).next().unwrap_or_default()
    }

    /// False for a library that a wheel bundles for its extensions to call.
    pub fn is_extension(&self) -> bool {
        self.exports.iter().any(|export| export.name.starts_with("PyInit"))
    }

    pub fn new_path(&self) -> String {
        let stem = EXTENSION_SUFFIXES.iter().find_map(|suffix| self.path.strip_suffix(suffix));
        format!("{}{SUFFIX}", stem.unwrap_or(self.path))
    }

    pub fn defines(&self, name: &str, kind: ExternalKind) -> bool {
        self.exports.iter().any(|export| export.name == name && export.kind == kind)
    }

    /// The type of the imported function `name`.
    pub fn signature(&self, name: &str) -> Result<&FuncType> {
        let index = self.imports.iter().find_map(|import| match import.ty {
            TypeRef::Func(index) if import.name == name => Some(index),
            _ => None,
        });
        index.and_then(|index| self.types.get(index as usize)).context("the function's type is unknown")
    }
}
