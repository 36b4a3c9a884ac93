//! Builds the list of tools for a request, within a provider's limits.

use serde_json::{Map, Value};

use super::names::{Aliases, Rule};
use crate::registry::Registry;
use crate::tool::{Problem, ProblemKind, text};

/// A registry's tools in one provider's format.
///
/// ```
/// use toolcrib::{Registry, formats::OpenAi, json};
///
/// # let registry = Registry::new();
/// let declarations = OpenAi::default().tools(&registry);
/// for problem in declarations.left_out.iter().chain(&declarations.too_many) {
///     eprintln!("{problem:#}");
/// }
/// let request = json!({"model": "any", "messages": [], "tools": declarations.tools});
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Declarations {
    /// The value of the request's `tools` field. It is sorted by name, so that prompt caches stay valid.
    pub tools: Value,
    /// One problem for each tool that is missing from `tools` because the provider cannot express its
    /// schema.
    pub left_out: Vec<Problem>,
    /// Set if there are more tools than the provider accepts in one request. `tools` still contains them
    /// all.
    pub too_many: Option<Problem>,
}

impl Declarations {
    /// Creates declarations with no problems, for a [`Format`](super::Format) of your own.
    pub fn new(tools: Value) -> Declarations {
        Declarations { tools, left_out: Vec::new(), too_many: None }
    }
}

/// A provider's limits on a list of tools.
pub(super) struct Limits {
    pub provider: &'static str,
    pub names: Rule,
    pub max_tools: usize,
}

/// Declares each listed tool. `finish` receives an object with the tool's name and description, and its
/// schema, and returns the whole declaration. If it fails, the tool is left out. The error is a phrase
/// to follow "its schema".
pub(super) fn declare(
    registry: &Registry,
    limits: &Limits,
    mut finish: impl FnMut(Map<String, Value>, &Value) -> Result<Value, String>,
) -> Declarations {
    let listed = registry.tools();
    let provider = limits.provider;
    let aliases = Aliases::of_tools(registry, limits.names);
    let mut named: Vec<_> =
        listed.iter().map(|tool| (aliases.to_provider(tool.name()), tool.definition())).collect();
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
