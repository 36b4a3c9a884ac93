//! What a guest may import, one file for each. Everything links, so that ordinary guests load, and
//! what was not granted fails when it is used.

mod config;
pub(super) mod context;
pub(super) mod files;
pub(super) mod http;
pub(super) mod secrets;
mod seed;
pub(super) mod state;
pub(super) mod stdio;

use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker};

use super::instance::Guest;

pub(super) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "toolset-plugin",
        imports: { "toolcrib:plugin/context": trappable, default: async | trappable },
        exports: { default: async },
    });
}

pub(super) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    bindings::ToolsetPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    config::link(&mut linker)?;
    context::link_wasi_logging(&mut linker)?;
    files::link(linker.allow_shadowing(true))?;
    seed::link(&mut linker)?;
    Ok(linker)
}
