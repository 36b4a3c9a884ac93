//! Generates a library of functions that end the call with a message.
//!
//! Most libraries import much that they never call, so failing the build would rule out too many.

use std::collections::BTreeMap;

use anyhow::Result;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, Encode, EntityType, ExportKind, ExportSection, Function,
    FunctionSection, GlobalType, ImportSection, MemoryType, Module, TypeSection, ValType,
};
use wasmparser::{FuncType, MemInfo};

const STANDARD_ERROR: i32 = 2;

/// Each function's type and message, by its name.
#[derive(Default)]
pub struct Refusals(BTreeMap<String, (FuncType, String)>);

impl Refusals {
    /// Returns `name`.
    pub fn add(&mut self, name: String, signature: FuncType, message: String) -> String {
        self.0.insert(name.clone(), (signature, message));
        name
    }

    pub fn into_library(self) -> Result<Option<Vec<u8>>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let (mut types, mut functions) = (TypeSection::new(), FunctionSection::new());
        let (mut exports, mut code, mut messages) = (ExportSection::new(), CodeSection::new(), String::new());
        // Type 0 and function 0 are `write`.
        types.ty().function([ValType::I32; 3], [ValType::I32]);
        for (index, (name, (signature, message))) in (1..).zip(self.0) {
            // The host reports a message in this form as the reason for a trap.
            let message = format!("\npanic: {message}\n\n");
            types.ty().func_type(&RoundtripReencoder.func_type(signature)?);
            functions.function(index);
            exports.export(&name, ExportKind::Func, index);
            code.function(&write_and_trap(messages.len().try_into()?, message.len().try_into()?));
            messages += &message;
        }

        let mut module = Module::new();
        let memory_size = messages.len().try_into()?;
        module.section(&placement(MemInfo {
            memory_size,
            memory_alignment: 0,
            table_size: 0,
            table_alignment: 0,
        }));
        module.section(&types).section(&imports()).section(&functions).section(&exports).section(&code);
        module.section(DataSection::new().active(0, &ConstExpr::global_get(0), messages.into_bytes()));
        Ok(Some(module.finish()))
    }
}

/// The `dylink.0` section of a library that states only how much memory and table space it needs.
pub fn placement(needs: MemInfo) -> wasm_encoder::CustomSection<'static> {
    const MEMORY_INFO: u8 = 1;
    let (mut numbers, mut data) = (Vec::new(), vec![MEMORY_INFO]);
    for number in [needs.memory_size, needs.memory_alignment, needs.table_size, needs.table_alignment] {
        number.encode(&mut numbers);
    }
    numbers.encode(&mut data);
    wasm_encoder::CustomSection { name: "dylink.0".into(), data: data.into() }
}

fn imports() -> ImportSection {
    let memory =
        MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    let mut imports = ImportSection::new();
    imports.import("env", "memory", memory);
    imports.import(
        "env",
        "__memory_base",
        GlobalType { val_type: ValType::I32, mutable: false, shared: false },
    );
    imports.import("env", "write", EntityType::Function(0));
    imports
}

fn write_and_trap(offset: i32, length: i32) -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    code.i32_const(STANDARD_ERROR).global_get(0).i32_const(offset).i32_add().i32_const(length).call(0);
    code.unreachable().end();
    function
}
