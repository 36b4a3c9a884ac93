//! Decides whether a core module is worth sharing between plugins, and separates its code from
//! whatever differs between them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    EntityType, ExportKind, ExportSection, ImportSection, Module, ModuleType, RawSection, SectionId,
};
use wasmparser::types::{self, TypesRef};
use wasmparser::{BinaryReader, FunctionBody, MemoryType, Operator, WasmFeatures};

use super::sections::{entries, sections, validate_outline};

/// The least code in a library that is shared. A library imports its memory, as CPython and its libc
/// do. A shared module adds to the time of every call, which a smaller one does not repay.
const MIN_LIBRARY_CODE: usize = (64 << 10) / SHRINK;
/// The same for a module with its own memory. Most such modules are one author's program and have no
/// equal in another plugin. This is more code than a usual Rust or Go plugin has, and less than a
/// JavaScript engine.
const MIN_PROGRAM_CODE: usize = (4 << 20) / SHRINK;
/// A fuzzer's inputs are tiny, and must be split all the same.
const SHRINK: usize = if cfg!(fuzzing) { 1 << 18 } else { 1 };

/// The module name and the field under which shared code imports the memory that was taken out of it.
pub const MEMORY_IMPORT: (&str, &str) = ("toolcrib:shared", "memory");

pub struct Shareable<'a> {
    /// A module that defines no memory.
    pub code: Cow<'a, [u8]>,
    /// The imports and exports of `code`.
    pub signature: ModuleType,
    /// The number of its functions and globals, which decides the size of an instance.
    pub items: usize,
    /// If the original had a memory, a module with only that memory and its data. They stay together,
    /// because wasmtime makes a copy-on-write image only from a module's own memory.
    pub memory: Option<Vec<u8>>,
}

/// `module` must have a valid outline.
pub fn shareable(module: &[u8], features: WasmFeatures) -> Option<Shareable<'_>> {
    let sections = sections(module)?;
    let code_size = find(&sections, SectionId::Code)?.data.len();
    let (code, memory) = match find(&sections, SectionId::Memory) {
        None if code_size >= MIN_LIBRARY_CODE => (Cow::Borrowed(module), None),
        Some(memory) if code_size >= MIN_PROGRAM_CODE && !refers_to_data(&sections)? => {
            (Cow::Owned(without_memory(&sections, memory)?), Some(only_memory(&sections, memory)))
        }
        _ => return None,
    };
    let types = validate_outline(&code, features).ok()?;
    let types = types.as_ref();
    // With a second memory, importing the first would change the order of their indices.
    if memory.is_some() && types.memory_count() != 1 {
        return None;
    }
    let items = types.function_count() as usize + types.global_count() as usize;
    Some(Shareable { signature: signature(types)?, code, items, memory })
}

fn find<'a, 'b>(sections: &'b [RawSection<'a>], id: SectionId) -> Option<&'b RawSection<'a>> {
    sections.iter().find(|section| section.id == u8::from(id))
}

/// Whether any function names a data segment. If so, the data cannot move to another module.
fn refers_to_data(sections: &[RawSection]) -> Option<bool> {
    // Validation allows those instructions only with this section.
    if find(sections, SectionId::DataCount).is_none() {
        return Some(false);
    }
    for body in entries::<FunctionBody>(find(sections, SectionId::Code)?)? {
        let body = body.ok()?;
        // They are encoded as 0xFB or 0xFC and then 8, 9 or 18. Searching for that is far quicker than decoding.
        let bytes = body.as_bytes();
        let is_candidate =
            |at: usize| bytes.get(at + 1).is_some_and(|byte| matches!(byte & 0x7f, 8 | 9 | 18));
        if memchr::memchr2_iter(0xfb, 0xfc, bytes).any(is_candidate) {
            for operator in body.get_operators_reader().ok()? {
                if let Operator::MemoryInit { .. }
                | Operator::DataDrop { .. }
                | Operator::ArrayNewData { .. }
                | Operator::ArrayInitData { .. } = operator.ok()?
                {
                    return Some(true);
                }
            }
        }
    }
    Some(false)
}

/// The module with an import in place of its memory, and with no data.
fn without_memory(sections: &[RawSection], memory: &RawSection) -> Option<Vec<u8>> {
    let memories: Vec<MemoryType> = entries(memory)?.into_iter().collect::<Result<_, _>>().ok()?;
    let [memory] = memories[..] else { return None };
    let mut imports = ImportSection::new();
    if let Some(section) = find(sections, SectionId::Import) {
        RoundtripReencoder.parse_import_section(&mut imports, entries(section)?).ok()?;
    }
    // The initial size depends on the plugin's data, so it must not be part of the shared code.
    let any_size = RoundtripReencoder.memory_type(MemoryType { initial: 0, ..memory }).ok()?;
    imports.import(MEMORY_IMPORT.0, MEMORY_IMPORT.1, any_size);

    let mut module = Module::new();
    let is_dropped = |section: &RawSection| {
        let moved = [SectionId::Import, SectionId::Memory, SectionId::Data, SectionId::DataCount];
        // Of the custom sections, backtraces need the names. The others may differ between plugins.
        let is_names = || BinaryReader::new(section.data, 0).read_string().is_ok_and(|name| name == "name");
        moved.map(u8::from).contains(&section.id)
            || (section.id == u8::from(SectionId::Custom) && !is_names())
    };
    for section in sections.iter().filter(|section| !is_dropped(section)) {
        module.section(section);
        if section.id == u8::from(SectionId::Type) {
            module.section(&imports);
        }
    }
    Some(module.finish())
}

fn only_memory(sections: &[RawSection], memory: &RawSection) -> Vec<u8> {
    let mut module = Module::new();
    module.section(memory).section(ExportSection::new().export(MEMORY_IMPORT.1, ExportKind::Memory, 0));
    if let Some(data) = find(sections, SectionId::Data) {
        module.section(data);
    }
    module.finish()
}

/// Returns `None` if an import or an export has a type that cannot be written outside the module.
fn signature(types: TypesRef) -> Option<ModuleType> {
    let (mut signature, mut function_types) = (ModuleType::new(), HashMap::new());
    let mut encode = |signature: &mut ModuleType, entity| {
        Some(match entity {
            types::EntityType::Func(id) => {
                if let Entry::Vacant(new) = function_types.entry(id) {
                    new.insert(signature.type_count());
                    let function = types.get(id)?.unwrap_func().clone();
                    signature.ty().func_type(&RoundtripReencoder.func_type(function).ok()?);
                }
                EntityType::Function(function_types[&id])
            }
            types::EntityType::Table(table) => RoundtripReencoder.table_type(table).ok()?.into(),
            types::EntityType::Memory(memory) => RoundtripReencoder.memory_type(memory).ok()?.into(),
            types::EntityType::Global(global) => RoundtripReencoder.global_type(global).ok()?.into(),
            _ => return None,
        })
    };
    for (module, name, entity) in types.core_imports()? {
        let entity = encode(&mut signature, entity)?;
        signature.import(module, name, entity);
    }
    for (name, entity) in types.core_exports()? {
        let entity = encode(&mut signature, entity)?;
        signature.export(name, entity);
    }
    Some(signature)
}
