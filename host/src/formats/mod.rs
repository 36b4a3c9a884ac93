//! Each model provider's wire format: declarations out, the model's calls in, results out.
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

mod answer;
mod anthropic;
mod dialect;
mod gemini;
mod gemini_live;
mod names;
mod openai;
mod openai_responses;
#[cfg(feature = "rig-0-44")]
pub(crate) mod portable;
mod reply;

use serde_json::{Map, Value};

pub use anthropic::Anthropic;
#[cfg(feature = "mcp")]
pub(crate) use dialect::{mcp_output_schema, mcp_schema};
pub use gemini::Gemini;
pub use gemini_live::GeminiLive;
pub use openai::OpenAi;
pub use openai_responses::OpenAiResponses;

use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::{BoxFuture, Context, Problem, ProblemKind, text};
use names::{Aliases, Rule};

/// One provider's way to declare tools, ask for calls and take their results.
///
/// A format keeps no state, so one value serves any number of registries and conversations.
pub trait Format: Send + Sync {
    /// Declares the tools that `registry` lists, with each schema in the provider's dialect.
    fn tools(&self, registry: &Registry) -> Declarations;

    /// The calls in a model's reply, under the names that the registry knows.
    ///
    /// `reply` is the provider's whole response, its message, or its list of calls or blocks. Any
    /// other shape is an error, but a bad name or bad arguments are left for the call to report.
    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem>;

    /// What to send back to the model. Each format says what shape that has.
    fn results(&self, registry: &Registry, results: &[ToolResult]) -> Value;

    /// Runs the [`calls`](Format::calls) in `reply` as one [batch](Registry::batch), and gives their
    /// [`results`](Format::results) in order. With no calls, the list of results in it is empty.
    fn dispatch<'a>(
        &'a self,
        registry: &'a Registry,
        reply: &'a Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Value, Problem>> {
        Box::pin(async move {
            let results = registry.batch(self.calls(registry, reply)?, context).in_order().await;
            Ok(self.results(registry, &results))
        })
    }
}

/// A registry's tools as one provider takes them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Declarations {
    /// The value of the request's `tools` field. It is sorted by name, so that prompt caches hold.
    pub tools: Value,
    /// Why each tool that the provider cannot express is missing from `tools`.
    pub left_out: Vec<Problem>,
    /// Set if `tools` holds more than the provider takes in one request. None was cut.
    pub too_many: Option<Problem>,
}

impl Declarations {
    /// For a [`Format`] of your own: these tools, with none left out.
    pub fn new(tools: Value) -> Declarations {
        Declarations { tools, left_out: Vec::new(), too_many: None }
    }
}

macro_rules! tools_without_the_trait {
    ($($format:ty),*) => {$(
        impl $format {
            /// [`Format::tools`], with no need to import the trait.
            pub fn tools(&self, registry: &Registry) -> Declarations {
                Format::tools(self, registry)
            }
        }
    )*};
}

tools_without_the_trait!(OpenAi, OpenAiResponses, Anthropic, Gemini, GeminiLive);

/// What a provider demands of a list of tools.
struct Limits {
    provider: &'static str,
    names: Rule,
    max_tools: usize,
}

/// Declares each listed tool. `finish` gets an object with the name and description, and the schema.
/// Its error completes "its schema ...".
fn declare(
    registry: &Registry,
    limits: &Limits,
    mut finish: impl FnMut(Map<String, Value>, &Value) -> Result<Value, String>,
) -> Declarations {
    let (listed, provider) = (registry.tools(), limits.provider);
    let aliases = Aliases::of_tools(registry, limits.names);
    let mut named: Vec<_> =
        listed.iter().map(|tool| (aliases.outward(tool.name()), tool.definition())).collect();
    named.sort_by_key(|(name, _)| *name);

    let (mut tools, mut left_out) = (Vec::new(), Vec::new());
    for (name, tool) in named {
        let mut head = Map::from_iter([("name".to_owned(), name.into())]);
        let description =
            format!("{}{}", if tool.traits.deprecated { "Deprecated. " } else { "" }, tool.description);
        if !description.trim().is_empty() {
            head.insert("description".into(), description.into());
        }
        match finish(head, tool.model_schema()) {
            Ok(declaration) => tools.push(declaration),
            Err(cause) => {
                let name = text::quoted([&tool.name]);
                let message = format!("tool {name} is left out for {provider}: its schema {cause}");
                left_out.push(
                    Problem::new(ProblemKind::Format, message).with_help("give it a simpler `model_schema`"),
                );
            }
        }
    }
    let too_many = (tools.len() > limits.max_tools).then(|| {
        let message =
            format!("{provider} takes at most {} tools, and there are {}", limits.max_tools, tools.len());
        Problem::new(ProblemKind::Format, message)
            .with_help("offer fewer through a view, or let the model search for them")
    });
    Declarations { tools: tools.into(), left_out, too_many }
}
