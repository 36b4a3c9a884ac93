//! Components that were not written for toolcrib. Each function that they export becomes a tool.
//!
//! `describe` lists the tools, with descriptions from `docs` and schemas from `schema`. `execute` calls
//! one, and `values` converts between JSON and the component's types.

mod describe;
mod docs;
mod execute;
mod names;
mod schema;
mod values;

pub(super) use describe::{Export, describe};
pub(in crate::sandbox) use docs::Docs;
pub(super) use execute::{Returned, execute};
