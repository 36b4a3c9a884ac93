//! Takes the large modules out of a component, so that each can be compiled once for all the plugins
//! that contain it. The component imports them instead, and the loader supplies them when it links.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::convert::Infallible;

use wasm_encoder::reencode::{Reencode, ReencodeComponent};
use wasm_encoder::{
    Component, ComponentAliasSection, ComponentImportSection, ComponentSectionId, ComponentTypeRef,
    CoreTypeSection, InstanceSection, ModuleArg, RawSection,
};
use wasmparser::{
    ComponentAlias, ComponentExternalKind, ComponentInstance, ComponentOuterAliasKind, Instance, Parser,
    Payload, WasmFeatures,
};

use super::sections::{entries, sections, validate_outline};
use super::shareable::{MEMORY_IMPORT, Shareable, shareable};

/// The maximum number of modules that are taken out of one component.
const MAX_SHARED: usize = 64;
/// The maximum number of functions and globals in those modules together. The pool limits the size of
/// a component's instances, but does not count the modules that it imports.
const MAX_SHARED_ITEMS: usize = 500_000;

const MODULE: u8 = ComponentSectionId::CoreModule as u8;
const INSTANCES: u8 = ComponentSectionId::CoreInstance as u8;
const ALIASES: u8 = ComponentSectionId::Alias as u8;
const CUSTOM: u8 = ComponentSectionId::CoreCustom as u8;

pub struct Split<'a> {
    /// A component that behaves like the original, if each of `shared` is supplied under its [`import_name`].
    pub component: Vec<u8>,
    pub shared: Vec<Cow<'a, [u8]>>,
}

/// The name under which a split component imports the shared module at `position`.
pub fn import_name(position: usize) -> String {
    format!("toolcrib-shared-module{position}")
}

/// Returns `None` if there is nothing to share, or if the component is laid out in a way that no usual
/// toolchain produces. `original` must have a valid outline: rewriting could hide a fault in it.
pub fn split(original: &[u8], features: WasmFeatures) -> Option<Split<'_>> {
    let sections = sections(original)?;
    let chosen = choose(&sections, features)?;
    if chosen.is_empty() || passes_modules_around(original).ok()? {
        return None;
    }
    let component = rewrite(&sections, &chosen)?;
    // This fails if, for example, the original already uses one of the new names.
    validate_outline(&component, features).ok()?;
    Some(Split { component, shared: chosen.into_values().map(|module| module.code).collect() })
}

/// Returns the modules to take out, by their index.
fn choose<'a>(sections: &[RawSection<'a>], features: WasmFeatures) -> Option<BTreeMap<u32, Shareable<'a>>> {
    let mut instantiations = BTreeMap::<u32, usize>::new();
    for section in sections.iter().filter(|section| section.id == INSTANCES) {
        for instance in entries(section)? {
            if let Instance::Instantiate { module_index, .. } = instance.ok()? {
                *instantiations.entry(module_index).or_default() += 1;
            }
        }
    }
    let mut items = 0;
    let modules = (0..).zip(sections.iter().filter(|section| section.id == MODULE));
    // Two instances of one module would each need a memory of their own.
    let instantiated_once = modules.filter(|(index, _)| instantiations.get(index) == Some(&1));
    let chosen = instantiated_once
        .filter_map(|(index, module)| Some((index, shareable(module.data, features)?)))
        .take_while(|(_, module)| {
            items += module.items;
            items <= MAX_SHARED_ITEMS
        });
    Some(chosen.take(MAX_SHARED).collect())
}

/// Whether a module is used for anything but instantiating it where it is defined. Otherwise only the
/// top-level instance sections contain module indices. It also means that a split component has no
/// module imports of its own, which the loader might mistake for the shared ones.
fn passes_modules_around(component: &[u8]) -> wasmparser::Result<bool> {
    fn any<'a, T: wasmparser::FromReader<'a>>(
        section: wasmparser::SectionLimited<'a, T>,
        test: impl Fn(T) -> bool,
    ) -> bool {
        section.into_iter().flatten().any(test)
    }
    let is_module = |kind| kind == ComponentExternalKind::Module;
    for payload in Parser::new(0).parse_all(component) {
        let is_found = match payload? {
            Payload::CoreTypeSection(_) => true,
            Payload::ComponentImportSection(section) => any(section, |import| is_module(import.ty.kind())),
            Payload::ComponentExportSection(section) => any(section, |export| is_module(export.kind)),
            Payload::ComponentInstanceSection(section) => any(section, |instance| match instance {
                ComponentInstance::Instantiate { args, .. } => args.iter().any(|item| is_module(item.kind)),
                ComponentInstance::FromExports(exports) => exports.iter().any(|item| is_module(item.kind)),
            }),
            Payload::ComponentAliasSection(section) => any(section, |alias| match alias {
                ComponentAlias::InstanceExport { kind, .. } => is_module(kind),
                ComponentAlias::Outer { kind, .. } => kind == ComponentOuterAliasKind::CoreModule,
                ComponentAlias::CoreInstanceExport { .. } => false,
            }),
            _ => false,
        };
        if is_found {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The modules that hold the separated memories come first, each with its instance. So the indices of
/// all other modules and core instances move up by their number.
fn rewrite(sections: &[RawSection], chosen: &BTreeMap<u32, Shareable>) -> Option<Vec<u8>> {
    let (mut component, mut memory_instances) = (Component::new(), BTreeMap::new());
    let memories = chosen.iter().filter_map(|(index, module)| Some((*index, module.memory.as_ref()?)));
    for (position, (index, memory)) in (0..).zip(memories) {
        component.section(&RawSection { id: MODULE, data: memory });
        component.section(InstanceSection::new().instantiate(position, [] as [(&str, ModuleArg); 0]));
        memory_instances.insert(index, position);
    }
    let mut shift = Shift(u32::try_from(memory_instances.len()).ok()?);

    let (mut modules, mut imported) = (0.., 0);
    for section in sections {
        match section.id {
            MODULE if let Some(module) = chosen.get(&modules.next()?) => {
                let (mut types, mut imports) = (CoreTypeSection::new(), ComponentImportSection::new());
                types.ty().module(&module.signature);
                imports.import(import_name(imported as usize).as_str(), ComponentTypeRef::Module(imported));
                component.section(&types).section(&imports);
                imported += 1;
            }
            INSTANCES => {
                let mut instances = InstanceSection::new();
                for instance in entries(section)? {
                    shift.add_instance(&mut instances, instance.ok()?, &memory_instances)?;
                }
                component.section(&instances);
            }
            ALIASES => {
                let mut aliases = ComponentAliasSection::new();
                shift.parse_component_alias_section(&mut aliases, entries(section)?).ok()?;
                component.section(&aliases);
            }
            // Running a component needs none of these, and one of them names items by their old indices.
            CUSTOM => {}
            _ => drop(component.section(section)),
        }
    }
    Some(component.finish())
}

/// Copies items, and adds a number to each index of a module or a core instance.
struct Shift(u32);

impl Shift {
    /// `memories` maps each module that has lost its memory to the instance that now has it.
    fn add_instance(
        &mut self,
        section: &mut InstanceSection,
        instance: Instance,
        memories: &BTreeMap<u32, u32>,
    ) -> Option<()> {
        let Instance::Instantiate { module_index, args } = instance else {
            return self.parse_instance(section, instance).ok();
        };
        let original = args.iter().map(|argument| (argument.name, argument.index + self.0));
        let memory = memories.get(&module_index).map(|instance| (MEMORY_IMPORT.0, *instance));
        let arguments = original.chain(memory).map(|(name, index)| (name, ModuleArg::Instance(index)));
        section.instantiate(module_index + self.0, arguments.collect::<Vec<_>>());
        Some(())
    }
}

impl Reencode for Shift {
    type Error = Infallible;
}

impl ReencodeComponent for Shift {
    fn instance_index(&mut self, index: u32) -> u32 {
        index + self.0
    }
}
