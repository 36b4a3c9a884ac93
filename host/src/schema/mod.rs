//! JSON Schema for untrusted schemas and untrusted values. [`Schema::compile`] rejects a schema that
//! exceeds the limits, and [`Schema::accept`] repairs and validates a value.
//!
//! | file | its job |
//! | --- | --- |
//! | `compiled` | [`Schema`], which ties the other files together |
//! | `references` | rewrites each `$ref` as a pointer from the root |
//! | `pattern_syntax` | rewrites a pattern in the syntax that regex engines share |
//! | `bounds` | the limits on a schema |
//! | `validator`, `drafts` | build the `jsonschema` validator, under the right draft |
//! | `walk`, `pattern`, `measure` | estimate the cost of validating a value, before it starts |
//! | `parse`, `repair`, `long_numbers` | decode a model's arguments, and repair its common mistakes |
//! | `explain`, `pointer` | write the error messages |

mod bounds;
mod compiled;
mod drafts;
mod explain;
mod long_numbers;
mod measure;
mod parse;
mod pattern;
mod pattern_syntax;
mod pointer;
mod references;
mod repair;
mod validator;
mod walk;

pub(crate) use compiled::Schema;
pub(crate) use drafts::draft_of;
pub(crate) use explain::invalid;
pub(crate) use measure::Measure;
pub(crate) use parse::{MAX_ENCODINGS, as_arguments, decode_arguments, parse_arguments, withheld};
#[cfg(feature = "mcp")]
pub(crate) use pattern_syntax::normalise_pattern;
pub(crate) use references::{localise, resolve};
pub(crate) use repair::is_of_type;
pub(crate) use walk::target;
