//! The parts of one core module that linking needs.

use std::collections::HashMap;

use anyhow::{Result, bail};
use wasmparser::{
    Data, Element, Export, ExternalKind, FuncType, FunctionBody, Global, Import, KnownCustom, MemoryType,
    Name, Parser, Payload, TableType, TypeRef,
};

#[derive(Default)]
pub struct Library<'a> {
    pub types: Vec<FuncType>,
    pub exports: Vec<Export<'a>>,
    /// The type of every function, imported ones first.
    pub function_types: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub globals: Vec<Global<'a>>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    pub function_names: HashMap<u32, &'a str>,
    imported_functions: Vec<Import<'a>>,
    imported_globals: Vec<Import<'a>>,
}

impl<'a> Library<'a> {
    pub fn read(module: &'a [u8]) -> Result<Library<'a>> {
        let mut library = Library::default();
        for payload in Parser::new(0).parse_all(module) {
            library.add(payload?)?;
        }
        Ok(library)
    }

    /// The imports of functions or of globals, which have the lowest indices of their kind.
    pub fn imports(&self, kind: ExternalKind) -> &[Import<'a>] {
        match kind {
            ExternalKind::Func => &self.imported_functions,
            ExternalKind::Global => &self.imported_globals,
            _ => &[],
        }
    }

    pub fn export(&self, name: &str) -> Option<&Export<'a>> {
        self.exports.iter().find(|export| export.name == name)
    }

    fn add(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(section) => self.types = all(section.into_iter_err_on_gc_types())?,
            Payload::ImportSection(section) => {
                for import in all(section.into_imports())? {
                    match import.ty {
                        TypeRef::Func(ty) => {
                            self.function_types.push(ty);
                            self.imported_functions.push(import);
                        }
                        TypeRef::Global(_) => self.imported_globals.push(import),
                        // All libraries share one memory and one table.
                        _ => {}
                    }
                }
            }
            Payload::FunctionSection(section) => self.function_types.extend(all(section)?),
            Payload::TableSection(section) => self.tables.extend(all(section)?.iter().map(|table| table.ty)),
            Payload::MemorySection(section) => self.memories = all(section)?,
            Payload::GlobalSection(section) => self.globals = all(section)?,
            Payload::ExportSection(section) => self.exports = all(section)?,
            Payload::ElementSection(section) => self.elements = all(section)?,
            Payload::DataSection(section) => self.data = all(section)?,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::CustomSection(section) if let KnownCustom::Name(names) = section.as_known() => {
                for name in all(names)? {
                    if let Name::Function(names) = name {
                        self.function_names.extend(all(names)?.iter().map(|it| (it.index, it.name)));
                    }
                }
            }
            Payload::StartSection { .. } | Payload::TagSection(_) => {
                bail!("a module has a start function or exceptions")
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn all<T>(items: impl IntoIterator<Item = wasmparser::Result<T>>) -> wasmparser::Result<Vec<T>> {
    items.into_iter().collect()
}
