//! Decides what each import of each library is linked to.
//!
//! componentize-py's linker has one namespace, in which the first definition of a name wins. So a
//! symbol that a package defines for itself gets its library's path as a prefix.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, anyhow, bail};
use wasmparser::{ExternalKind, FuncType, Import, TypeRef};

use super::library::Library;
use super::refusals::Refusals;
use super::symbols::{self, ADAPTER_PREFIX, ADAPTERS, Verdict};

/// The imports that describe where a library is loaded. They are the same on both platforms.
const PLACEMENT: [&str; 5] =
    ["memory", "__indirect_function_table", "__stack_pointer", "__memory_base", "__table_base"];
/// The exports that the linker or Python calls begin with one of these.
const ENTRY_POINTS: [&str; 3] = ["__wasm_call_ctors", "__wasm_apply_data_relocs", "PyInit"];

/// What one library's imports become.
pub struct Imports {
    /// The new module and name of each, in order. It is `None` for an exception tag.
    pub renamed: Vec<Option<(String, String)>>,
    /// The function to call in place of throwing, if the library has exceptions.
    pub on_throw: Option<String>,
}

pub struct Linker<'a> {
    libraries: &'a [Library<'a>],
    adapters: Vec<Library<'static>>,
    used_adapters: BTreeMap<&'static str, &'static [u8]>,
    /// The path of a library, and a symbol of its that some library imports.
    used_exports: HashSet<(&'a str, &'a str)>,
    refusals: Refusals,
}

impl<'a> Linker<'a> {
    pub fn new(libraries: &'a [Library<'a>]) -> Result<Linker<'a>> {
        let adapters =
            ADAPTERS.iter().map(|(name, wasm)| Library::read(name, wasm)).collect::<Result<_>>()?;
        let (used_adapters, used_exports, refusals) = Default::default();
        Ok(Linker { libraries, adapters, used_adapters, used_exports, refusals })
    }

    pub fn link(&mut self, library: &'a Library<'a>) -> Result<Imports> {
        let mut renamed = Vec::new();
        for import in &library.imports {
            renamed.push(self.link_import(library, import).map_err(|_| {
                anyhow!(
                    "the package `{}` cannot run in a plugin: {} needs `{}`, which WASI lacks or defines \
                     differently\n  help: use a pure-Python package in its place",
                    library.package(),
                    library.path,
                    import.name
                )
            })?);
        }
        let on_throw = library.has_exceptions.then(|| {
            let message = format!("the native code of `{}` {}", library.package(), symbols::THREW);
            self.refusals.add(format!("{}:throw", library.path), FuncType::new([], []), message)
        });
        Ok(Imports { renamed, on_throw })
    }

    /// The new name of each export that is still needed, since each one slows every call. Call this
    /// after all the libraries are linked.
    pub fn exports(&self, library: &Library<'a>) -> HashMap<&'a str, String> {
        let new_name = |name: &'a str| {
            if ENTRY_POINTS.iter().any(|start| name.starts_with(start)) {
                return Some((name, name.to_owned()));
            }
            self.used_exports
                .contains(&(library.path, name))
                .then(|| (name, format!("{}:{name}", library.path)))
        };
        library.exports.iter().filter_map(|export| new_name(export.name)).collect()
    }

    /// The names and contents of the libraries that supply what WASI lacks.
    pub fn added_libraries(self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let adapters = self.used_adapters.into_iter().map(|(name, wasm)| (name, wasm.to_vec()));
        Ok(adapters.chain(self.refusals.into_library()?.map(|wasm| ("refusals", wasm))).collect())
    }

    fn link_import(
        &mut self,
        library: &'a Library<'a>,
        import: &Import<'a>,
    ) -> Result<Option<(String, String)>> {
        // The modules `GOT.func` and `GOT.mem` give the address of a function and of a variable.
        let (module, name) = match (import.module, import.ty) {
            (_, TypeRef::Tag(_)) => return Ok(None),
            ("env", TypeRef::Func(_)) | ("GOT.func", _) => {
                (import.module, self.link_symbol(library, import.name, ExternalKind::Func)?)
            }
            ("GOT.mem", _) => (import.module, self.link_symbol(library, import.name, ExternalKind::Global)?),
            ("env", _) if PLACEMENT.contains(&import.name) => (import.module, import.name.to_owned()),
            (_, TypeRef::Func(_)) => ("env", self.refuse(library, import.name, None)?),
            _ => bail!("only a function can be refused"),
        };
        Ok(Some((module.to_owned(), name)))
    }

    fn link_symbol(&mut self, library: &'a Library<'a>, name: &'a str, kind: ExternalKind) -> Result<String> {
        if let Some(owner) = self.owner(library, name, kind) {
            self.used_exports.insert((owner.path, name));
            let is_entry_point = ENTRY_POINTS.iter().any(|start| name.starts_with(start));
            return Ok(if is_entry_point { name.to_owned() } else { format!("{}:{name}", owner.path) });
        }
        let adapted = format!("{ADAPTER_PREFIX}{name}");
        if let Some(adapter) = self.adapters.iter().find(|adapter| adapter.defines(&adapted, kind)) {
            self.used_adapters.insert(adapter.path, adapter.wasm);
            return Ok(adapted);
        }
        match symbols::verdict(name) {
            Verdict::Same(name) => Ok(name.to_owned()),
            Verdict::Refused(reason) => self.refuse(library, name, Some(reason)),
            Verdict::Unchecked => self.refuse(library, name, None),
        }
    }

    /// The library that defines `name` for `importer`, if a package does.
    fn owner(&self, importer: &'a Library<'a>, name: &str, kind: ExternalKind) -> Option<&'a Library<'a>> {
        // As in Emscripten, a package's extensions share a variable that several of them define. NumPy
        // keeps its floating-point error flags in one.
        let own = (kind == ExternalKind::Func).then_some(importer);
        let of_package = self.libraries.iter().filter(|library| library.package() == importer.package());
        let bundled = self.libraries.iter().filter(|library| !library.is_extension());
        own.into_iter().chain(of_package).chain(bundled).find(|library| library.defines(name, kind))
    }

    /// Fails for a variable, and for a function of which only the address is imported.
    fn refuse(&mut self, library: &Library, name: &str, reason: Option<&str>) -> Result<String> {
        let unchecked = format!("called `{name}`, which is not available in a plugin");
        let message = format!("the native code of `{}` {}", library.package(), reason.unwrap_or(&unchecked));
        Ok(self.refusals.add(format!("{}:{name}", library.path), library.signature(name)?.clone(), message))
    }
}
