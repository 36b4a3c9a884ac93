//! Compiles WebAssembly to machine code, from bytes to bytes. It runs no guest, and touches no file
//! and no part of the sandbox, so it gives the same result in a worker process as in a thread.

use std::borrow::Cow;

use wasmparser::{Parser, Validator, WasmFeatures};
use wasmtime::Engine;

use super::expansion;
use super::sections::validate_outline;
use super::split::{Split, split};
use crate::sandbox::engine::{self, Layout};
use crate::tool::{Problem, ProblemKind};

/// The features of WASI 0.3.
const ASYNC: WasmFeatures = WasmFeatures::CM_ASYNC
    .union(WasmFeatures::CM_ASYNC_STACKFUL)
    .union(WasmFeatures::CM_MORE_ASYNC_BUILTINS)
    .union(WasmFeatures::CM_ERROR_CONTEXT);

pub struct Compiled {
    pub machine_code: Vec<u8>,
    /// The core modules that were taken out of a component, not yet compiled. The machine code imports them.
    pub shared: Vec<Vec<u8>>,
}

/// Compiles a component, or one of its shared modules, for any engine with this `layout`. It blocks,
/// for seconds if `wasm` has much code.
pub fn compile(wasm: &[u8], layout: Layout) -> Result<Compiled, Problem> {
    let cannot_start = |error| Problem::caused_by(ProblemKind::System, "could not be compiled", error);
    // Each compile has its own engine and thread pool. In rayon's shared pool, a small plugin would
    // wait for all of a large one's functions, and a shared engine would never free its buffers.
    let engine = Engine::new(&engine::config(layout)).map_err(cannot_start)?;
    let threads = rayon::ThreadPoolBuilder::new().build().map_err(|error| cannot_start(error.into()))?;
    let features = engine.get_wasm_features();
    let failed = |error| explain(wasm, features, error);

    if Parser::is_core_wasm(wasm) {
        let machine_code = threads.install(|| engine.precompile_module(wasm)).map_err(failed)?;
        return Ok(Compiled { machine_code, shared: Vec::new() });
    }
    validate_outline(wasm, features).map_err(failed)?;
    let (component, shared) = match split_if_possible(wasm, features)? {
        Some(split) => (Cow::Owned(split.component), split.shared),
        None => (Cow::Borrowed(wasm), Vec::new()),
    };
    let machine_code = threads.install(|| engine.precompile_component(&component)).map_err(failed)?;
    Ok(Compiled { machine_code, shared: shared.into_iter().map(Cow::into_owned).collect() })
}

/// `component` must have a valid outline.
fn split_if_possible(component: &[u8], features: WasmFeatures) -> Result<Option<Split<'_>>, Problem> {
    // The pool does not count the tables of imported modules. Left whole, the component is refused.
    let fits_pool = expansion::measure(component)?.tables <= engine::MAX_TABLES as usize;
    Ok(fits_pool.then(|| split(component, features)).flatten())
}

/// The steps of `compile` before wasmtime's. It returns the component, and each shared module with its name.
#[cfg(feature = "_fuzzing")]
#[expect(clippy::type_complexity)]
pub fn split_for_fuzzing(wasm: &[u8], features: WasmFeatures) -> Option<(Vec<u8>, Vec<(String, Vec<u8>)>)> {
    validate_outline(wasm, features).ok().filter(|_| Parser::is_component(wasm))?;
    let Split { component, shared } = split_if_possible(wasm, features).ok()??;
    Some((
        component,
        (0..).map(super::split::import_name).zip(shared.into_iter().map(Cow::into_owned)).collect(),
    ))
}

/// Explains a failed compile, by finding out which features `wasm` needs beyond those `enabled`.
fn explain(wasm: &[u8], enabled: WasmFeatures, error: wasmtime::Error) -> Problem {
    let is_valid = |features| Validator::new_with_features(features).validate_all(wasm).is_ok();
    let (what, help) = if is_valid(enabled) {
        ("could not be compiled", "build it in release mode, or split it into several plugins")
    } else if is_valid(WasmFeatures::all() - ASYNC) {
        (
            "uses a WebAssembly feature that is off here",
            "build it without threads, 64-bit memory, stack switching and the legacy form of exceptions",
        )
    } else if is_valid(WasmFeatures::all()) {
        (
            "uses async functions, streams or futures (WASI 0.3), which this host lacks",
            "build it with synchronous exports, for WASI 0.2",
        )
    } else {
        ("is not a valid component", "copy or download it again, or rebuild it")
    };
    Problem::plugin_caused_by(what, error, help)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_an_invalid_component_do_not_change_the_explanation() {
        let invalid =
            wat::parse_str(r#"(component (import "async-feature" (func)) (import "async-feature" (func)))"#);
        let error = wasmtime::format_err!("import name `async-feature` conflicts with previous name");
        let problem = explain(&invalid.unwrap(), WasmFeatures::default(), error);
        assert!(problem.message().starts_with("is not a valid component"), "{problem}");
    }
}
