//! Writes a library again, with its new imports and exports and without exceptions.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, EntityType, ExportSection, ImportSection, Module, SectionId};
use wasmparser::{Dylink0Subsection, KnownCustom, Parser, TypeRef};

use super::linking::Imports;
use super::{exceptions, refusals};
use crate::snapshot::sections;

type Outcome<T = ()> = Result<T, Error<anyhow::Error>>;

pub fn rewrite(wasm: &[u8], imports: Imports, exports: HashMap<&str, String>) -> Result<Vec<u8>> {
    let mut without_tags = Module::new();
    for section in sections(wasm)?.iter().filter(|section| section.id != u8::from(SectionId::Tag)) {
        without_tags.section(section);
    }
    let mut rewriter = Rewriter { imports, exports, type_count: 0, on_throw: None };
    let mut module = Module::new();
    let outcome = rewriter.parse_core_module(&mut module, Parser::new(0), without_tags.as_slice());
    outcome.map_err(|error| anyhow!("{error}"))?;
    Ok(module.finish())
}

struct Rewriter<'a> {
    imports: Imports,
    exports: HashMap<&'a str, String>,
    /// Of the original. One more type follows those, for the function that replaces throwing.
    type_count: u32,
    /// The index of that function, which is imported last.
    on_throw: Option<u32>,
}

impl Reencode for Rewriter<'_> {
    type Error = anyhow::Error;

    fn function_index(&mut self, index: u32) -> Outcome<u32> {
        Ok(exceptions::moved(index, self.on_throw))
    }

    fn parse_type_section(
        &mut self,
        types: &mut wasm_encoder::TypeSection,
        section: wasmparser::TypeSectionReader,
    ) -> Outcome {
        self.type_count = section.count();
        wasm_encoder::reencode::utils::parse_type_section(self, types, section)?;
        types.ty().function([], []);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: wasmparser::ImportSectionReader,
    ) -> Outcome {
        let mut function_count = 0;
        for (import, renamed) in section.into_imports().zip(std::mem::take(&mut self.imports.renamed)) {
            let ty = import?.ty;
            function_count += u32::from(matches!(ty, TypeRef::Func(_)));
            if let Some((module, name)) = renamed {
                imports.import(&module, &name, self.entity_type(ty)?);
            }
        }
        if let Some(name) = &self.imports.on_throw {
            imports.import("env", name, EntityType::Function(self.type_count));
            self.on_throw = Some(function_count);
        }
        Ok(())
    }

    fn parse_export(&mut self, exports: &mut ExportSection, export: wasmparser::Export) -> Outcome {
        if let Some(name) = self.exports.remove(export.name) {
            exports.export(
                &name,
                self.export_kind(export.kind)?,
                self.external_index(export.kind, export.index)?,
            );
        }
        Ok(())
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: wasmparser::FunctionBody) -> Outcome {
        code.raw(&exceptions::remove(&body, self.on_throw).map_err(Error::UserError)?);
        Ok(())
    }

    /// Keeps only the names, for backtraces, and the space that the library needs. The list of other
    /// libraries that it needs goes, because they have new names and are all linked anyway.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: wasmparser::CustomSectionReader,
    ) -> Outcome {
        match section.as_known() {
            KnownCustom::Name(names) => {
                module.section(&self.custom_name_section(names)?);
            }
            KnownCustom::Dylink0(parts) => {
                for part in parts {
                    if let Dylink0Subsection::MemInfo(needs) = part? {
                        module.section(&refusals::placement(needs));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
