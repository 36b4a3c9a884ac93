//! The operator's say over what a plugin or a server claims.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{AnyTool, Provider};
use crate::tool::{Definition, Problem, ProblemKind, text};

/// Bytes of `$ref` targets that hiding an argument may copy.
const MAX_COPIED: usize = 1 << 20;

/// Changes to one provider's tools. Each method takes a tool's own name, before any prefix.
///
/// ```
/// use toolcrib::Overrides;
///
/// let overrides = Overrides::new()
///     .prefix("fs_")
///     .only(["read_file"])
///     .set_trait("read_file", "is_core", true)
///     .argument("read_file", "root", "/notes");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Overrides {
    prefix: String,
    only: Option<Vec<String>>,
    tools: BTreeMap<String, OfTool>,
}

#[derive(Clone, Default, PartialEq)]
struct OfTool {
    description: Option<String>,
    traits: Map<String, Value>,
    arguments: Map<String, Value>,
}

// Hidden arguments stay out of logs.
impl std::fmt::Debug for OfTool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OfTool")
            .field("description", &self.description)
            .field("traits", &self.traits)
            .field("arguments", &Vec::from_iter(self.arguments.keys()))
            .finish()
    }
}

impl Overrides {
    /// No changes.
    pub fn new() -> Overrides {
        Overrides::default()
    }

    /// Puts `prefix` before each tool's name.
    pub fn prefix(self, prefix: impl Into<String>) -> Overrides {
        Overrides { prefix: prefix.into(), ..self }
    }

    /// Leaves out every tool but these.
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Overrides {
        self.only.get_or_insert_default().extend(names.into_iter().map(Into::into));
        self
    }

    /// Replaces a tool's description.
    pub fn description(mut self, tool: impl Into<String>, description: impl Into<String>) -> Overrides {
        self.tools.entry(tool.into()).or_default().description = Some(description.into());
        self
    }

    /// Replaces one of a tool's [traits](crate::Traits).
    pub fn set_trait(
        mut self,
        tool: impl Into<String>,
        key: impl Into<String>,
        value: impl Into<Value>,
    ) -> Overrides {
        self.tools.entry(tool.into()).or_default().traits.insert(key.into(), value.into());
        self
    }

    /// Gives one of a tool's arguments a value, and hides that argument from the model.
    pub fn argument(
        mut self,
        tool: impl Into<String>,
        name: impl Into<String>,
        value: impl Into<Value>,
    ) -> Overrides {
        self.tools.entry(tool.into()).or_default().arguments.insert(name.into(), value.into());
        self
    }

    /// The provider with these changes made. A tool's name that matches nothing is logged.
    pub fn apply(&self, provider: Provider) -> Result<Provider, Problem> {
        self.unmatched(&provider).iter().for_each(|problem| tracing::warn!("{problem:#}"));
        self.apply_quietly(provider)
    }

    pub(crate) fn apply_quietly(&self, provider: Provider) -> Result<Provider, Problem> {
        let is_kept = |tool: &&AnyTool| {
            self.only.as_ref().is_none_or(|only| only.iter().any(|name| name == tool.name()))
        };
        let tools = provider.tools.iter().filter(is_kept).map(|tool| self.change(tool, &provider.tools));
        Provider::new(provider.id(), tools)
    }

    /// One problem for each name here that the provider lacks.
    pub(crate) fn unmatched(&self, provider: &Provider) -> Vec<Problem> {
        let known = || provider.tools.iter().map(AnyTool::name);
        let named = self.only.iter().flatten().chain(self.tools.keys());
        let problem = |name: &String| {
            Problem::new(ProblemKind::Config, format_args!("`{}` has no tool named `{name}`", provider.id))
                .with_help(format!(
                    "name a tool without its prefix; the nearest is {}",
                    text::quoted(text::nearest(name, known(), 1))
                ))
        };
        named.filter(|name| !known().any(|known| known == *name)).map(problem).collect()
    }

    fn change(&self, tool: &AnyTool, siblings: &[AnyTool]) -> Result<AnyTool, Problem> {
        let own = match self.tools.get(tool.name()) {
            None if self.prefix.is_empty() => return Ok(tool.clone()),
            own => own.cloned().unwrap_or_default(),
        };
        let mut definition = tool.definition().clone();
        definition.name.insert_str(0, &self.prefix);
        for name in definition.traits.depends_on.iter_mut().chain(&mut definition.traits.parallel_with) {
            if siblings.iter().any(|sibling| sibling.name() == name) {
                name.insert_str(0, &self.prefix);
            }
        }
        definition.description = own.description.unwrap_or(definition.description);
        definition = definition.with_traits(own.traits.into())?;
        if !own.arguments.is_empty() {
            hide_arguments(&mut definition, &|name| own.arguments.contains_key(name))?;
        }
        tool.redefined(definition, &own.arguments)
    }
}

/// Takes some top-level properties out of the schema that a model sees.
pub(super) fn hide_arguments(
    definition: &mut Definition,
    is_hidden: &dyn Fn(&str) -> bool,
) -> Result<(), Problem> {
    fn hide(schema: &mut Value, root: &Value, is_hidden: &dyn Fn(&str) -> bool, copied: &mut usize) {
        let Value::Object(object) = schema else { return };
        // The target may also describe a nested value, which keeps its properties, so change a copy.
        let target = object
            .get("$ref")
            .and_then(Value::as_str)
            .and_then(|reference| crate::schema::resolve(root, reference));
        if let Some(Value::Object(target)) = target.filter(|_| *copied <= MAX_COPIED) {
            object.shift_remove("$ref");
            let copy = target.iter().filter(|(key, _)| !matches!(key.as_str(), "$defs" | "definitions"));
            let copy: Value = copy.map(|(key, value)| (key.clone(), value.clone())).collect();
            *copied += crate::schema::Measure::of(&copy).map_or(MAX_COPIED + 1, |size| size.bytes);
            if let Value::Array(all) = object.entry("allOf").or_insert_with(|| Value::Array(Vec::new())) {
                all.push(copy);
            }
        }
        for (keyword, held) in object {
            match (keyword.as_str(), held) {
                ("properties", Value::Object(properties)) => properties.retain(|name, _| !is_hidden(name)),
                ("required", Value::Array(names)) => {
                    names.retain(|name| !name.as_str().is_some_and(is_hidden))
                }
                ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                    branches.iter_mut().for_each(|branch| hide(branch, root, is_hidden, copied));
                }
                _ => {}
            }
        }
    }
    let schema = definition.model_schema();
    let root = crate::schema::localise(schema).unwrap_or_else(|_| schema.clone());
    let (mut smaller, mut copied) = (root.clone(), 0);
    hide(&mut smaller, &root, is_hidden, &mut copied);
    if copied > MAX_COPIED {
        let limit = text::size(MAX_COPIED);
        return Err(definition
            .problem(format_args!("its model_schema is larger than {limit} with each `$ref` copied")));
    }
    definition.traits.model_schema = Some(smaller);
    Ok(())
}
