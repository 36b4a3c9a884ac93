//! Makes a plugin from an interpreter and a snapshot of its memory.
//!
//! A Python or JavaScript plugin is the same code every time, and differs only in what its memory
//! holds after the project's top level has run. So the code is built once, and each build replaces
//! the memory's initial content. Globals need no snapshot: between calls they have their initial values.

use anyhow::{Context, Result, ensure};
use wasm_encoder::{
    Component, ComponentSectionId, ConstExpr, DataSection, MemorySection, MemoryType, Module, RawSection,
    SectionId,
};
use wasmparser::BinaryReader;

const PAGE: usize = 64 << 10;
/// The most data segments that a module may have is 100,000.
const MAX_CHUNKS: usize = 100_000;
/// Memory is examined in chunks of at least this size, and those that are all zeros are left out.
const MIN_CHUNK: usize = 128;

/// The ids of a component's sections.
pub const MODULE: u8 = ComponentSectionId::CoreModule as u8;
pub const INSTANCES: u8 = ComponentSectionId::CoreInstance as u8;
pub const ALIASES: u8 = ComponentSectionId::Alias as u8;

/// The top-level sections of a module or a component.
pub fn sections(wasm: &[u8]) -> Result<Vec<RawSection<'_>>> {
    let (mut reader, mut sections) = (BinaryReader::new(wasm, 0), Vec::new());
    let _header = reader.read_bytes(8)?;
    while !reader.eof() {
        let (id, size) = (reader.read_u8()?, reader.read_var_u32()?);
        sections.push(RawSection { id, data: reader.read_bytes(size as usize)? });
    }
    Ok(sections)
}

/// Returns `interpreter`, a component with one memory, with `memory` as that memory's initial content.
/// No other byte of its code changes, so a host that has compiled it once need not do so again.
pub fn with_memory(interpreter: &[u8], memory: &[u8]) -> Result<Vec<u8>> {
    let (mut component, mut memories) = (Component::new(), 0);
    for section in sections(interpreter)? {
        let is_module = section.id == MODULE;
        let inside = if is_module { sections(section.data)? } else { Vec::new() };
        if inside.iter().any(|section| section.id == u8::from(SectionId::Memory)) {
            component.section(&RawSection { data: &module_with_memory(&inside, memory)?, ..section });
            memories += 1;
        } else {
            component.section(&section);
        }
    }
    ensure!(memories == 1, "the interpreter has {memories} memories");
    Ok(component.finish())
}

fn module_with_memory(sections: &[RawSection], memory: &[u8]) -> Result<Vec<u8>> {
    let last = sections.iter().rposition(|section| section.id != u8::from(SectionId::Custom));
    let mut module = Module::new();
    for (position, section) in sections.iter().enumerate() {
        if section.id == u8::from(SectionId::Memory) {
            let minimum = u64::try_from(memory.len().div_ceil(PAGE)).context("the memory is too large")?;
            let size =
                MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None };
            module.section(MemorySection::new().memory(size));
        } else if ![SectionId::Data, SectionId::DataCount].map(u8::from).contains(&section.id) {
            module.section(section);
        }
        if Some(position) == last {
            module.section(&data_section(memory));
        }
    }
    Ok(module.finish())
}

fn data_section(memory: &[u8]) -> DataSection {
    let chunk_size = memory.len().div_ceil(MAX_CHUNKS).max(MIN_CHUNK);
    let zeros = vec![0; chunk_size];
    let chunks: Vec<_> =
        memory.chunks(chunk_size).map(|chunk| (chunk.len(), zeros.starts_with(chunk))).collect();
    let (mut section, mut start) = (DataSection::new(), 0);
    for run in chunks.chunk_by(|(_, a), (_, b)| a == b) {
        let end = start + run.iter().map(|(length, _)| length).sum::<usize>();
        if let [(_, false), ..] = run {
            // An address above 2 GiB is written as a negative number.
            section.active(0, &ConstExpr::i32_const(start as i32), memory[start..end].iter().copied());
        }
        start = end;
    }
    section
}

#[cfg(test)]
mod tests {
    use wasmparser::{DataKind, Parser, Payload};

    use super::*;

    #[test]
    fn the_new_data_gives_exactly_the_snapshot() {
        let text = r#"(component (core module (func)) (core module $m (memory 1) (func) (data (i32.const 900) "old")))"#;
        let mut memory = vec![0; 3 * PAGE];
        for address in [0, 127, 128, 5000, 3 * PAGE - 1] {
            memory[address] = 7;
        }
        let plugin = with_memory(&wat::parse_str(text).unwrap(), &memory).unwrap();
        assert!(plugin.len() < 1000);

        let mut restored = Vec::new();
        for payload in Parser::new(0).parse_all(&plugin) {
            match payload.unwrap() {
                Payload::MemorySection(section) => {
                    restored.resize(section.into_iter().next().unwrap().unwrap().initial as usize * PAGE, 0)
                }
                Payload::DataSection(section) => {
                    for segment in section.into_iter().map(Result::unwrap) {
                        let DataKind::Active { offset_expr, .. } = segment.kind else { panic!() };
                        let mut offset = offset_expr.get_binary_reader();
                        let (_, start) = (offset.read_u8(), offset.read_var_i32().unwrap() as usize);
                        restored[start..][..segment.data.len()].copy_from_slice(segment.data);
                    }
                }
                _ => {}
            }
        }
        assert!(restored == memory);
    }
}
