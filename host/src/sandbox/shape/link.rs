//! Matches a component's imports and exports with the host, and explains a mismatch.

use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre};

use crate::sandbox::capability;
use crate::sandbox::guest::Guest;
use crate::tool::{Problem, text};

const OWN_PACKAGE: &str = "toolcrib:plugin/";

/// Code that is ready to instantiate.
pub(in crate::sandbox) struct Linked {
    pub instance: InstancePre<Guest>,
    /// The functions that calls run, in an order that the shape decides.
    pub functions: Vec<ComponentExportIndex>,
}

/// Looks up a function that the component exports, either directly or in an interface.
pub(super) fn export(
    component: &Component,
    interface: Option<&str>,
    function: &str,
) -> wasmtime::Result<ComponentExportIndex> {
    let interface = interface.and_then(|name| component.get_export_index(None, name));
    component
        .get_export_index(interface.as_ref(), function)
        .ok_or_else(|| wasmtime::format_err!("it exports no function `{function}`"))
}

/// The names of the component's imports, except those that contain only types.
pub(super) fn imports(component: &Component) -> Vec<String> {
    let engine = component.engine();
    let signature = component.component_type();
    let needed = signature.imports(engine).filter(|(_, import)| needs_the_host(&import.ty, engine));
    needed.map(|(name, _)| name.to_owned()).collect()
}

fn needs_the_host(import: &ComponentItem, engine: &Engine) -> bool {
    match import {
        ComponentItem::Type(_) => false,
        ComponentItem::ComponentInstance(interface) => {
            interface.exports(engine).any(|(_, item)| needs_the_host(&item.ty, engine))
        }
        _ => true,
    }
}

/// Refuses a component that imports or exports a version of toolcrib's interfaces other than 0.1.
pub(super) fn check_version(component: &Component, imports: &[String]) -> Result<(), Problem> {
    let is_supported = |name: &str| {
        name.split_once("@0.1.").is_some_and(|(_, patch)| patch.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let signature = component.component_type();
    let exports = signature.exports(component.engine()).map(|(name, _)| name);
    let mut names = imports.iter().map(String::as_str).chain(exports);
    match names.find(|name| name.starts_with(OWN_PACKAGE) && !is_supported(name)) {
        Some(name) => Err(Problem::plugin(
            format_args!(
                "uses `{}`, an incompatible version of the interface: this host has 0.1",
                text::one_line(name, 100)
            ),
            "rebuild it with this release's SDK or WIT, or upgrade toolcrib",
        )),
        None => Ok(()),
    }
}

/// Explains why the linker refused a component. wasmtime names only the first missing import, so this
/// lists all those that no capability knows.
pub(super) fn missing_imports(imports: &[String], error: wasmtime::Error) -> Problem {
    let is_known = |name: &str| capability::lists_interface(name) && !name.contains("@0.3");
    let help = "a plugin may import WASI 0.2 and toolcrib:plugin@0.1; rebuild it without the rest, or use the host that it was made for";
    let missing = text::quoted(imports.iter().filter(|name| !is_known(name)).take(10));
    if missing.is_empty() {
        Problem::plugin_caused_by("has an import that this host does not provide", error, help)
    } else {
        Problem::plugin(format_args!("imports {missing}, which this host does not provide"), help)
            .with_source(error)
    }
}
