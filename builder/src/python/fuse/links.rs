//! Follows each import of a component's modules to the function or the global that it refers to.

use std::collections::HashMap;

use anyhow::{Context, Result};
use wasm_encoder::ComponentSectionId;
use wasmparser::{
    BinaryReader, CanonicalFunction, ComponentAlias, Export, ExternalKind, FromReader, Instance,
    SectionLimited,
};

use super::library::{Library, all};
use crate::snapshot::{ALIASES, INSTANCES, MODULE, sections};

const CANONICAL: u8 = ComponentSectionId::CanonicalFunction as u8;

/// A function or a global, by its library and its index there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item {
    pub library: usize,
    pub index: u32,
}

/// The name under which a core instance exports something.
type Alias<'a> = (u32, &'a str);

#[derive(Default)]
pub struct Links<'a> {
    /// In the order in which they are instantiated.
    pub libraries: Vec<Library<'a>>,
    /// For each library, the instance behind each module name in its imports.
    arguments: Vec<HashMap<&'a str, u32>>,
    instances: Vec<CoreInstance<'a>>,
    /// The component's core functions. Those of the host have no alias.
    functions: Vec<Option<Alias<'a>>>,
    globals: Vec<Option<Alias<'a>>>,
}

enum CoreInstance<'a> {
    Library(usize),
    Exports(Box<[Export<'a>]>),
    /// wit-component breaks cycles with a module of stubs, and a later one that imports what each stub calls.
    /// This is the instance from which the later one imports, once that is known.
    Stubs(Option<u32>),
}

impl<'a> Links<'a> {
    pub fn of(component: &'a [u8]) -> Result<Links<'a>> {
        fn entries<'a, T: FromReader<'a>>(data: &'a [u8]) -> wasmparser::Result<Vec<T>> {
            all(SectionLimited::new(BinaryReader::new(data, 0))?)
        }
        let (mut links, mut modules) = (Links::default(), Vec::new());
        for section in sections(component)? {
            match section.id {
                MODULE => modules.push(section.data),
                INSTANCES => entries(section.data)?.into_iter().try_for_each(|it| links.add(it, &modules))?,
                ALIASES => entries(section.data)?.into_iter().for_each(|alias| links.add_alias(alias)),
                CANONICAL => {
                    let functions = entries(section.data)?.into_iter();
                    let of_host = functions.filter(|it| !matches!(it, CanonicalFunction::Lift { .. }));
                    links.functions.extend(of_host.map(|_| None));
                }
                _ => {}
            }
        }
        Ok(links)
    }

    fn add(&mut self, instance: Instance<'a>, modules: &[&'a [u8]]) -> Result<()> {
        let (module, arguments) = match instance {
            Instance::Instantiate { module_index, args } => (module_index as usize, args),
            Instance::FromExports(exports) => {
                self.instances.push(CoreInstance::Exports(exports));
                return Ok(());
            }
        };
        let library = Library::read(modules.get(module).context("a module is missing")?)?;
        let arguments: HashMap<_, _> = arguments.iter().map(|it| (it.name, it.index)).collect();
        let instance = if library.export("$imports").is_some() {
            CoreInstance::Stubs(None)
        } else if let Some(targets) = arguments.get("") {
            let stubs = self.instances.iter_mut().find(|it| matches!(it, CoreInstance::Stubs(None)));
            *stubs.context("it has no stubs to fill in")? = CoreInstance::Stubs(Some(*targets));
            CoreInstance::Exports([].into())
        } else {
            self.libraries.push(library);
            self.arguments.push(arguments);
            CoreInstance::Library(self.libraries.len() - 1)
        };
        self.instances.push(instance);
        Ok(())
    }

    fn add_alias(&mut self, alias: ComponentAlias<'a>) {
        let ComponentAlias::CoreInstanceExport { kind, instance_index, name } = alias else { return };
        match kind {
            ExternalKind::Func => self.functions.push(Some((instance_index, name))),
            ExternalKind::Global => self.globals.push(Some((instance_index, name))),
            _ => {}
        }
    }

    /// Returns the definition of `item`. For a function of the host, that is a library's import of it.
    pub fn resolve(&self, kind: ExternalKind, item: Item) -> Result<Item> {
        let imports = self.libraries[item.library].imports(kind);
        let Some(import) = imports.get(item.index as usize) else { return Ok(item) };
        let instance =
            self.arguments[item.library].get(import.module).context("an import is not supplied")?;
        Ok(self.exported(kind, (*instance, import.name))?.unwrap_or(item))
    }

    fn exported(&self, kind: ExternalKind, (instance, name): Alias) -> Result<Option<Item>> {
        let missing = || format!("`{name}` is not exported");
        match self.instances.get(instance as usize).with_context(missing)? {
            &CoreInstance::Library(library) => {
                let index = self.libraries[library].export(name).with_context(missing)?.index;
                self.resolve(kind, Item { library, index }).map(Some)
            }
            CoreInstance::Exports(exports) => {
                let index = exports.iter().find(|export| export.name == name).with_context(missing)?.index;
                let aliases = if kind == ExternalKind::Func { &self.functions } else { &self.globals };
                aliases
                    .get(index as usize)
                    .with_context(missing)?
                    .map_or(Ok(None), |it| self.exported(kind, it))
            }
            CoreInstance::Stubs(targets) => self.exported(kind, (targets.with_context(missing)?, name)),
        }
    }
}
