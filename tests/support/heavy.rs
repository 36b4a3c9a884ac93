//! Components that are large, or slow to compile. Each is a [`Tiny`] with something added.

use wasm_encoder::{CodeSection, Component, Function, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, CodeSectionReader};

use super::tiny::Tiny;

/// Enough code for a module with its own memory to be shared.
pub const PROGRAM_SIZE: usize = 4 << 20;
/// The same for a module that imports its memory.
pub const LIBRARY_SIZE: usize = 64 << 10;

/// A plugin whose code is shared with every other from here that has the same `module` and `on_execute`.
pub fn large(tiny: Tiny) -> Vec<u8> {
    let tiny = Tiny { module: format!("(func) {}", tiny.module), ..tiny };
    with_first_function(&tiny.build(), &filler(PROGRAM_SIZE))
}

/// A function of at least `size` bytes that compiles at once.
pub fn filler(size: usize) -> Function {
    let mut function = Function::new([]);
    function.instructions().unreachable();
    for _ in 0..size.div_ceil(19) {
        function.instructions().v128_const(0).drop();
    }
    function.instructions().end();
    function
}

/// A small plugin that takes minutes and gigabytes to compile. It keeps many locals alive across many loops.
pub fn slow_to_compile(name: &str) -> Vec<u8> {
    const LOCALS: u32 = 10_000;
    let mut function = Function::new([(LOCALS, wasm_encoder::ValType::I32)]);
    let mut code = function.instructions();
    for local in 0..LOCALS {
        code.memory_size(0).local_set(local);
    }
    for _ in 0..20_000 {
        code.loop_(wasm_encoder::BlockType::Empty).memory_size(0).br_if(0).end();
    }
    for local in 0..LOCALS {
        code.local_get(local).memory_grow(0).drop();
    }
    code.end();
    with_first_function(
        &Tiny { name: name.into(), module: "(func)".into(), ..Tiny::default() }.build(),
        &function,
    )
}

/// A few hundred bytes, in which each nested component instantiates the previous one twice.
pub fn doubling() -> Vec<u8> {
    let level =
        |n: usize| format!("(component $c{} {})", n + 1, format!("(instance (instantiate $c{n}))").repeat(2));
    let levels: String = (0..40).map(level).collect();
    let first = "(component $c0 (core module $m) (core instance (instantiate $m)))";
    Tiny { imports: format!("{first} {levels} (instance (instantiate $c40))"), ..Tiny::default() }.build()
}

/// Replaces the first function of the first module. Parsing this much code as text would take seconds.
pub fn with_first_function(component: &[u8], function: &Function) -> Vec<u8> {
    let (mut result, mut is_done) = (Component::new(), false);
    for section in sections(component) {
        if section.id != u8::from(wasm_encoder::ComponentSectionId::CoreModule) || is_done {
            result.section(&section);
            continue;
        }
        let mut module = Module::new();
        for section in sections(section.data) {
            if section.id != u8::from(SectionId::Code) {
                module.section(&section);
                continue;
            }
            let mut code = CodeSection::new();
            code.function(function);
            for body in
                CodeSectionReader::new(BinaryReader::new(section.data, 0)).unwrap().into_iter().skip(1)
            {
                code.raw(body.unwrap().as_bytes());
            }
            module.section(&code);
        }
        result.section(&wasm_encoder::ModuleSection(&module));
        is_done = true;
    }
    result.finish()
}

fn sections(wasm: &[u8]) -> Vec<RawSection<'_>> {
    let (mut reader, mut sections) = (BinaryReader::new(&wasm[8..], 0), Vec::new());
    while !reader.eof() {
        let (id, size) = (reader.read_u8().unwrap(), reader.read_var_u32().unwrap());
        sections.push(RawSection { id, data: reader.read_bytes(size as usize).unwrap() });
    }
    sections
}
