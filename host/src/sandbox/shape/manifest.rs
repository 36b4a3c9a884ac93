//! What the host learns about a plugin by running it once, right after compiling it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasmtime::component::{Component, Linker};

use super::Shape;
use super::definitions::{self, REBUILD, Tools};
use super::foreign::Docs;
use super::link::{self, Linked};
use crate::admission::{Account, Party};
use crate::sandbox::guest::{Guest, Policy};
use crate::sandbox::instance::Run;
use crate::sandbox::limits::Limits;
use crate::sandbox::thread::on_own_thread;
use crate::tool::{Context, Problem};

/// The compile cache stores this beside the code, so that listing a plugin's tools does not load it.
#[derive(Serialize, Deserialize)]
pub(in crate::sandbox) struct Manifest {
    pub shape: Shape,
    /// A JSON array of checked definitions. As text it takes a tenth of the memory.
    pub definitions: String,
    pub imports: Vec<String>,
    /// The name of each function that could not become a tool, with the reason.
    pub left_out: Vec<String>,
}

/// Links a component, asks it for its tools with nothing granted, and checks them. `supplied` names
/// the imports that the loader added, which are not the plugin's own.
pub(in crate::sandbox) async fn describe(
    linker: &Linker<Guest>,
    component: &Component,
    supplied: &[String],
    docs: Docs,
    id: &str,
    limits: Limits,
) -> Result<(Manifest, Linked), Problem> {
    let mut imports = link::imports(component);
    imports.retain(|name| !supplied.contains(name));
    link::check_version(component, &imports)?;
    let code = linker.instantiate_pre(component).map_err(|error| link::missing_imports(&imports, error))?;

    let policy = Arc::new(Policy::new(id, limits.for_definitions(), Default::default(), None));
    let account = Account::of(Party::new((), id));
    let mut run = Run::new(&code, &policy, &Context::default(), &account).map_err(definitions::not_given)?;
    let (shape, Tools { definitions, left_out }) = Shape::detect(&mut run, &code, docs).await?;
    drop(run);

    let definitions = on_own_thread(move || definitions::check_and_serialize(&definitions)).await?;
    let linked = shape
        .link(linker, component)
        .map_err(|error| Problem::plugin_caused_by("cannot be linked", error, REBUILD))?;
    Ok((Manifest { shape, definitions, imports, left_out }, linked))
}
