//! Turns the interpreter into a plugin whose one tool imports the project and returns a snapshot. A
//! build runs that in the ordinary sandbox, on the same compiled code as every Python plugin.

use anyhow::{Context, Result, ensure};
use wasm_encoder::reencode::{ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{
    Alias, Component, ComponentAliasSection, ExportKind, InstanceSection, ModuleArg, RawSection,
};
use wasmparser::{BinaryReader, ComponentAlias, Instance, Parser, Payload, SectionLimited};

use crate::snapshot::{ALIASES, INSTANCES, MODULE, sections};

/// `import_project.wat`. Each of its imports has a module name of its own, since they come from
/// different instances.
pub const IMPORT_PROJECT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/import_project.wasm"));

/// The interpreter's core exports that are replaced, and their replacements.
const REPLACED: [(&str, &str); 2] = [
    ("toolcrib:plugin/toolset@0.1.0#execute", "execute"),
    ("cabi_post_toolcrib:plugin/toolset@0.1.0#execute", "after_execute"),
];

/// What the interpreter's modules must export for an importer to be made of it.
pub fn needed_exports() -> Result<Vec<&'static str>> {
    Ok(names(IMPORT_PROJECT)?.imports)
}

pub fn importer(interpreter: &[u8]) -> Result<Vec<u8>> {
    let sections = sections(interpreter)?;
    // The new module and its instance go after all others, so that no index changes.
    let last = sections.iter().rposition(|section| [MODULE, INSTANCES].contains(&section.id));
    let (before, after) = sections.split_at(last.context("it has no modules")? + 1);
    let modules: Vec<_> = before.iter().filter(|it| it.id == MODULE).map(|it| it.data).collect();
    let instances = exports_of_instances(before, &modules)?;

    let mut arguments = Vec::new();
    for name in needed_exports()? {
        let exporter = instances.iter().position(|exports| exports.contains(&name));
        let exporter = exporter.with_context(|| format!("it does not export `{name}`"))?;
        arguments.push((name, ModuleArg::Instance(u32::try_from(exporter)?)));
    }
    let mut component = Component::new();
    for section in before {
        component.section(section);
    }
    component.section(&RawSection { id: MODULE, data: IMPORT_PROJECT });
    component.section(InstanceSection::new().instantiate(u32::try_from(modules.len())?, arguments));

    let (instance, mut replaced) = (u32::try_from(instances.len())?, 0);
    for section in after {
        if section.id != ALIASES {
            component.section(section);
            continue;
        }
        let mut aliases = ComponentAliasSection::new();
        for alias in SectionLimited::new(BinaryReader::new(section.data, 0))? {
            aliases.alias(match alias? {
                ComponentAlias::CoreInstanceExport { name, .. }
                    if let Some((_, name)) = REPLACED.iter().find(|(original, _)| *original == name) =>
                {
                    replaced += 1;
                    Alias::CoreInstanceExport { instance, kind: ExportKind::Func, name }
                }
                other => RoundtripReencoder.component_alias(other)?,
            });
        }
        component.section(&aliases);
    }
    ensure!(replaced == REPLACED.len(), "its `execute` is not where it was expected");
    Ok(component.finish())
}

/// For each core instance, the names that it exports if it is an instance of a module.
fn exports_of_instances<'a>(sections: &[RawSection<'a>], modules: &[&'a [u8]]) -> Result<Vec<Vec<&'a str>>> {
    let mut instances = Vec::new();
    for section in sections.iter().filter(|section| section.id == INSTANCES) {
        for instance in SectionLimited::new(BinaryReader::new(section.data, 0))? {
            instances.push(match instance? {
                Instance::Instantiate { module_index, .. } => {
                    names(modules.get(module_index as usize).context("a module is missing")?)?.exports
                }
                Instance::FromExports(_) => Vec::new(),
            });
        }
    }
    Ok(instances)
}

#[derive(Default)]
struct Names<'a> {
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
}

fn names(module: &[u8]) -> Result<Names<'_>> {
    let mut names = Names::default();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(section) => {
                names.imports = section.into_imports().map(|it| Ok(it?.name)).collect::<Result<_>>()?
            }
            Payload::ExportSection(section) => {
                names.exports = section.into_iter().map(|it| Ok(it?.name)).collect::<Result<_>>()?
            }
            _ => {}
        }
    }
    Ok(names)
}
