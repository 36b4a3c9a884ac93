//! Each model provider's wire format: declaring tools, reading the model's calls and writing their
//! results.
//!
//! Start at [`Format`]. Everything is plain JSON, so any HTTP client or SDK will do.
//!
//! ```
//! use toolcrib::formats::{Format, OpenAi};
//! use toolcrib::{Context, Registry, json, tool};
//!
//! /// Adds two numbers.
//! #[tool]
//! fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
//! let (registry, format) = (Registry::from_tools([add])?, OpenAi::default());
//! let request = json!({"model": "any", "messages": [], "tools": format.tools(&registry).tools});
//!
//! let reply = json!({"role": "assistant", "tool_calls": [
//!     {"id": "1", "type": "function", "function": {"name": "add", "arguments": r#"{"a": 2, "b": 3}"#}},
//! ]});
//! let messages = format.dispatch(&registry, &reply, &Context::new("chat-7")).await?;
//! assert_eq!(messages[0]["content"], r#"{"status":"success","data":5}"#);
//! # Ok(()) }
//! ```

// `format` has the trait, and each provider has a file that implements it. They share these parts:
//
// | file           | its job                                              |
// | -------------- | ---------------------------------------------------- |
// | `declarations` | builds the list of tools, within a provider's limits |
// | `dialect`      | rewrites a JSON Schema for a provider                |
// | `names`        | aliases for the names that a provider forbids        |
// | `reply`        | helpers for reading a reply                          |
// | `answer`       | the part of a result that the model sees             |
// | `media`        | which attachments a provider accepts                 |

mod answer;
mod anthropic;
mod declarations;
mod dialect;
mod format;
mod gemini;
mod gemini_live;
pub(crate) mod media;
mod names;
mod openai;
mod openai_responses;
pub(crate) mod portable;
mod reply;

pub use anthropic::Anthropic;
pub use declarations::Declarations;
#[cfg(feature = "_fuzzing")]
pub(crate) use dialect::upgrade;
#[cfg(feature = "mcp")]
pub(crate) use dialect::{fits_mcp_input, fits_mcp_output, mcp_output_schema, mcp_schema};
pub use format::Format;
pub use gemini::Gemini;
pub use gemini_live::GeminiLive;
pub use openai::OpenAi;
pub use openai_responses::OpenAiResponses;
pub use portable::Portable;

use crate::registry::Registry;

macro_rules! inherent_tools_method {
    ($($format:ty),*) => {$(
        impl $format {
            /// [`Format::tools`], with no need to import the trait.
            pub fn tools(&self, registry: &Registry) -> Declarations {
                Format::tools(self, registry)
            }
        }
    )*};
}

inherent_tools_method!(OpenAi, OpenAiResponses, Anthropic, Gemini, GeminiLive, Portable);
