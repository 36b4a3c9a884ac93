//! Reads and checks the outline of a WebAssembly binary, without reading its functions.

use wasm_encoder::RawSection;
use wasmparser::types::Types;
use wasmparser::{BinaryReader, Parser, SectionLimited, ValidPayload, Validator, WasmFeatures};

/// The length of the magic number and the version, which come before the first section.
const HEADER: usize = 8;

/// The top-level sections of a module or a component. It is `None` if one is cut off.
pub fn sections(wasm: &[u8]) -> Option<Vec<RawSection<'_>>> {
    let (mut reader, mut sections) = (BinaryReader::new(wasm.get(HEADER..)?, 0), Vec::new());
    while !reader.eof() {
        let (id, size) = (reader.read_u8().ok()?, reader.read_var_u32().ok()?);
        sections.push(RawSection { id, data: reader.read_bytes(size as usize).ok()? });
    }
    Some(sections)
}

/// A reader for the entries of a section.
pub fn entries<'a, T>(section: &RawSection<'a>) -> Option<SectionLimited<'a, T>> {
    SectionLimited::new(BinaryReader::new(section.data, 0)).ok()
}

/// Validates everything but the bodies of functions, which the compiler validates as it goes.
pub fn validate_outline(wasm: &[u8], features: WasmFeatures) -> wasmtime::Result<Types> {
    let (mut validator, mut outermost) = (Validator::new_with_features(features), None);
    for payload in Parser::new(0).parse_all(wasm) {
        if let ValidPayload::End(types) = validator.payload(&payload?)? {
            outermost = Some(types);
        }
    }
    outermost.ok_or_else(|| wasmtime::format_err!("it has no end"))
}
