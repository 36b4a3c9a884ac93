//! The targets for the code that rewrites WebAssembly.

use std::sync::LazyLock;

use toolcrib::fuzzing as private;
use wasm_encoder::{CodeSection, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, FunctionBody, Validator, WasmFeatures};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, Store, StoreLimits, StoreLimitsBuilder, Trap};

const WITH_EXCEPTIONS: WasmFeatures =
    WasmFeatures::WASM2.union(WasmFeatures::EXCEPTIONS).union(WasmFeatures::LEGACY_EXCEPTIONS);

/// A component, as text or binary. Its parts are valid only if it is, and together they do what it does.
pub fn components(input: &[u8]) -> Option<()> {
    static ENGINE: LazyLock<Engine> =
        LazyLock::new(|| Engine::new(Config::new().consume_fuel(true)).unwrap());
    let (original, features) = (wat::parse_bytes(input).ok()?, ENGINE.get_wasm_features());
    let (component, shared) = private::split(&original, features)?;
    let is_valid = |wasm: &[u8]| Validator::new_with_features(features).validate_all(wasm).is_ok();
    let are_parts_valid = is_valid(&component) && shared.iter().all(|(_, module)| is_valid(module));
    assert_eq!(are_parts_valid, is_valid(&original), "the parts and the whole differ in validity");

    let expected = run(&ENGINE, &original, &[])?;
    let found = run(&ENGINE, &component, &shared).expect("the parts do not run");
    // Where a module's data does not fit, either instance may be the first to fail.
    assert!(found == expected || found.is_err() && expected.is_err(), "{found:?} is not {expected:?}");
    Some(())
}

/// Calls the export `run`. It returns `None` for a component that cannot be called, or that reaches a limit.
fn run(engine: &Engine, component: &[u8], modules: &[(String, Vec<u8>)]) -> Option<Result<u32, Trap>> {
    let mut linker = Linker::new(engine);
    for (name, module) in modules {
        linker.root().module(name, &wasmtime::Module::new(engine, module).ok()?).ok()?;
    }
    let limits = StoreLimitsBuilder::new().memory_size(1 << 20).table_elements(1000).build();
    let mut store = Store::new(engine, limits);
    store.limiter(|limits: &mut StoreLimits| limits);
    // The parts get more, so that they cannot run out where the whole just did not.
    store.set_fuel(if modules.is_empty() { 100_000 } else { 10_000_000 }).ok()?;
    let outcome = linker
        .instantiate(&mut store, &Component::new(engine, component).ok()?)
        .and_then(|instance| instance.get_typed_func::<(), (u32,)>(&mut store, "run")?.call(&mut store, ()));
    match outcome {
        Ok((result,)) => Some(Ok(result)),
        Err(error) => error.downcast().ok().filter(|trap| *trap != Trap::OutOfFuel).map(Err),
    }
}

/// The body of a function in an Emscripten wheel. A valid one stays valid without its exceptions.
pub fn handlers(input: &[u8]) -> Option<()> {
    let is_valid = |imports: &str, body: &[u8], features| {
        let text =
            format!(r#"(module (import "" "f" (func (param i32))) {imports} (memory 1) (func (param i32)))"#);
        Validator::new_with_features(features).validate_all(&with_body(&text, body)).is_ok()
    };
    let removed =
        toolcrib_builder::remove_exceptions(&FunctionBody::new(BinaryReader::new(input, 0)), Some(1)).ok()?;
    // Types that refer to exceptions belong to the newer form, which no wheel has.
    if is_valid(r#"(import "" "tag" (tag (param i32)))"#, input, WITH_EXCEPTIONS) {
        let features = WasmFeatures::WASM2 | WasmFeatures::EXCEPTIONS;
        assert!(is_valid(r#"(import "" "throw" (func))"#, &removed, features), "{removed:x?} is invalid");
    }
    Some(())
}

/// The module `text`, whose last section is the code of its one function, with `body` in that function's place.
fn with_body(text: &str, body: &[u8]) -> Vec<u8> {
    let (original, mut module) = (wat::parse_str(text).unwrap(), Module::new());
    let sections = wasmparser::Parser::new(0).parse_all(&original).flatten().filter_map(|it| it.as_section());
    for (id, range) in sections.take_while(|(id, _)| *id != u8::from(SectionId::Code)) {
        module.section(&RawSection { id, data: &original[range] });
    }
    module.section(CodeSection::new().raw(body));
    module.finish()
}

/// A library of an Emscripten wheel, as text or binary. A valid one is refused, or else all that replaces it is valid.
pub fn libraries(input: &[u8]) -> Option<()> {
    let (library, packages) = (wat::parse_bytes(input).ok()?, tempfile::tempdir().unwrap());
    std::fs::write(packages.path().join("a.so"), &library).unwrap();
    toolcrib_builder::adapt_native(packages.path()).ok()?;
    Validator::new_with_features(WITH_EXCEPTIONS).validate_all(&library).ok()?;
    let folders = [packages.path().to_owned(), packages.path().join("toolcrib.libs")];
    let entries = folders.iter().flat_map(std::fs::read_dir).flatten().map(|entry| entry.unwrap().path());
    for file in entries.filter(|path| path.is_file()) {
        let validity =
            Validator::new_with_features(WITH_EXCEPTIONS).validate_all(&std::fs::read(&file).unwrap());
        assert!(validity.is_ok(), "{}: {:?}", file.display(), validity.err());
    }
    Some(())
}
