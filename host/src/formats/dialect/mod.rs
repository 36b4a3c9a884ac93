//! Rewrites a tool's schema in each provider's dialect. A rewritten schema only guides the model:
//! arguments are always validated against the original.
//!
//! | file | its job |
//! | --- | --- |
//! | `upgrade` | rewrites any draft as 2020-12 |
//! | `plain` | makes the root a plain object, which is all that most providers need |
//! | `mcp` | the forms that MCP clients accept |
//! | `keys` | aliases the property names that a provider forbids |
//! | `shape`, `reader`, `layers` | reduce a schema to a simpler model, for the restricted dialects |
//! | `strict`, `gemini` | write that model in each restricted dialect |
//! | `keywords`, `write` | helpers to read and to write schemas |

mod gemini;
mod keys;
mod keywords;
mod layers;
#[cfg(feature = "mcp")]
mod mcp;
mod plain;
mod reader;
mod shape;
mod strict;
mod upgrade;
mod write;

pub(super) use gemini::GeminiSchema;
pub(super) use keys::{alias_keys, restore_keys};
#[cfg(feature = "mcp")]
pub(crate) use mcp::{fits_mcp_input, fits_mcp_output, mcp_output_schema, mcp_schema};
pub(super) use plain::Plain;
pub(super) use strict::{AnthropicBudget, anthropic_strict, openai_strict};
#[cfg(feature = "_fuzzing")]
pub(crate) use upgrade::upgrade;
