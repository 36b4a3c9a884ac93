//! Links the interpreter's libraries into one module.
//!
//! componentize-py leaves them as a dozen modules, which every call would link again, filling a table of
//! 5,000 functions one by one. The table of a single module is filled only where it is used, and its code
//! has constants where a library looks up its addresses.
//!
//! `library` reads a module, `links` finds what each import refers to, and `merge` writes the result.

mod library;
mod links;
mod merge;

use anyhow::{Result, bail};
use wit_component::{ComponentEncoder, DecodedWasm, StringEncoding, decode, embed_component_metadata};

use links::Links;

/// Returns a component that behaves like `component`. Its module also exports the names in `wanted`.
pub fn fuse(component: &[u8], wanted: &[&str]) -> Result<Vec<u8>> {
    let DecodedWasm::Component(resolve, world) = decode(component)? else { bail!("it is not a component") };
    // The exports of an interface are named `INTERFACE#FUNCTION`.
    let is_kept = |name: &str| name.contains('#') || name == "cabi_realloc" || wanted.contains(&name);
    let mut module = merge::merge(&Links::of(component)?, is_kept)?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default().module(&module)?.validate(true).encode()
}
