//! Rewrites a tool's schema in each provider's dialect. A rewritten schema only guides the model:
//! arguments are always validated against the original.
//!
//! | file | its job |
//! | --- | --- |
//! | `upgrade` | rewrites any draft as 2020-12 |
//! | `plain` | makes the root a plain object, which is all that most providers need |
//! | `keys` | aliases the property names that a provider forbids |
//! | `shape`, `reader`, `layers` | reduce a schema to a simpler model, for the restricted dialects |
//! | `strict`, `gemini` | write that model in each restricted dialect |
//! | `keywords`, `write` | helpers to read and to write schemas |

mod gemini;
mod keys;
mod keywords;
mod layers;
mod plain;
mod reader;
mod shape;
mod strict;
mod upgrade;
mod write;

#[cfg(feature = "mcp")]
use serde_json::Value;

pub(super) use gemini::GeminiSchema;
pub(super) use keys::{alias_keys, restore_keys};
pub(super) use plain::Plain;
pub(super) use strict::{AnthropicBudget, anthropic_strict, openai_strict};

/// An argument schema in the form that MCP clients accept: draft 2020-12, with an object at the root.
#[cfg(feature = "mcp")]
pub(crate) fn mcp_schema(schema: &Value) -> Value {
    let mut root = upgrade::upgrade(schema);
    root.insert("type".into(), "object".into());
    root.into()
}

/// Like [`mcp_schema`], for a schema of any type.
#[cfg(feature = "mcp")]
pub(crate) fn mcp_output_schema(schema: &Value) -> Value {
    upgrade::upgrade(schema).into()
}
