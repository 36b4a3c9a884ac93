//! The operator's changes to the tools that a plugin or a server declares.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::arguments::{Configured, Supply};
use super::hide::hide_arguments;
use super::{AnyTool, Provider};
use crate::tool::{Problem, ProblemKind, text};

/// Changes to one provider's tools. Each method takes a tool's original name, without the prefix.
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
    tools: BTreeMap<String, ToolOverrides>,
}

#[derive(Clone, Default, PartialEq)]
struct ToolOverrides {
    description: Option<String>,
    traits: Map<String, Value>,
    configured: Configured,
}

// Hidden arguments stay out of logs.
impl std::fmt::Debug for ToolOverrides {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ToolOverrides")
            .field("description", &self.description)
            .field("traits", &self.traits)
            .field("arguments", &Vec::from_iter(self.configured.arguments.keys()))
            .field("approval", &self.configured.approval)
            .finish()
    }
}

impl Overrides {
    /// Creates overrides that change nothing.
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
        self,
        tool: impl Into<String>,
        name: impl Into<String>,
        value: impl Into<Value>,
    ) -> Overrides {
        self.hide(tool.into(), name.into(), Supply::Value(Some(value.into())))
    }

    /// Hides one of a tool's arguments from the model, and gives it the id of each call's [`User`](crate::User).
    /// Nothing else can set it, and a call with no user is refused.
    pub fn argument_from_user_id(self, tool: impl Into<String>, name: impl Into<String>) -> Overrides {
        self.hide(tool.into(), name.into(), Supply::UserId)
    }

    /// Like [`argument_from_user_id`](Overrides::argument_from_user_id), for one of the user's
    /// [claims](crate::User::claim). A user who lacks it is refused.
    pub fn argument_from_claim(
        self,
        tool: impl Into<String>,
        name: impl Into<String>,
        claim: impl Into<String>,
    ) -> Overrides {
        self.hide(tool.into(), name.into(), Supply::Claim(claim.into()))
    }

    fn hide(mut self, tool: String, name: String, supply: Supply) -> Overrides {
        self.tools.entry(tool).or_default().configured.arguments.insert(name, supply);
        self
    }

    /// Sets whether each call to a tool needs a [person's approval](crate::Context::with_approver), whatever the
    /// configuration's `[approval]` says.
    pub fn approval(mut self, tool: impl Into<String>, is_needed: bool) -> Overrides {
        self.tools.entry(tool.into()).or_default().configured.approval = Some(is_needed);
        self
    }

    /// Returns the provider with these changes made. An override for a tool that the provider lacks is
    /// logged as a warning.
    ///
    /// # Errors
    /// [`Definition`](crate::ProblemKind::Definition) if a change makes a tool invalid, such as a trait
    /// of the wrong type or a name that is too long, or if hiding an argument makes its schema too
    /// large. [`Config`](crate::ProblemKind::Config) if the provider lacks a tool that is to need approval,
    /// or to get an argument from the user.
    pub fn apply(&self, provider: Provider) -> Result<Provider, Problem> {
        for problem in self.unmatched(&provider) {
            tracing::warn!("{problem:#}");
        }
        self.apply_quietly(provider)
    }

    /// Like [`Overrides::apply`], for a caller that reports [`Overrides::unmatched`] itself.
    pub(crate) fn apply_quietly(&self, provider: Provider) -> Result<Provider, Problem> {
        // With a misspelled name, or a tool that has been renamed, the tool would run without its guard.
        for (name, ToolOverrides { configured, .. }) in &self.tools {
            let from_user = configured.arguments.values().any(Supply::is_from_user);
            if (from_user || configured.approval == Some(true)) && lacks(&provider, name) {
                return Err(no_such_tool(&provider, name));
            }
        }
        let is_kept = |tool: &&AnyTool| {
            self.only.as_ref().is_none_or(|only| only.iter().any(|name| name == tool.name()))
        };
        let tools =
            provider.tools.iter().filter(is_kept).map(|tool| self.apply_to_tool(tool, &provider.tools));
        Provider::new(provider.id(), tools)
    }

    /// One problem for each tool that these overrides name and the provider lacks.
    pub(crate) fn unmatched(&self, provider: &Provider) -> Vec<Problem> {
        let named = self.only.iter().flatten().chain(self.tools.keys());
        named.filter(|name| lacks(provider, name)).map(|name| no_such_tool(provider, name)).collect()
    }

    /// Whether a source with these overrides can have a tool that callers know as `name`.
    pub(super) fn allows(&self, name: &str) -> bool {
        name.strip_prefix(&self.prefix)
            .is_some_and(|own| self.only.as_ref().is_none_or(|only| only.iter().any(|kept| kept == own)))
    }

    /// Whether a call that `earlier` let through to `tool`, by its original name, is the same under these.
    pub(crate) fn still_allow(&self, earlier: &Overrides, tool: &str) -> bool {
        let (now, before) = (self.tools.get(tool), earlier.tools.get(tool));
        let is_disabled = now.and_then(|own| own.traits.get("disabled")).is_some_and(|it| *it == true);
        let [hidden, were_hidden] = [now, before]
            .map(|own| own.map(|own| &own.configured.arguments).filter(|hidden| !hidden.is_empty()));
        let [asks, asked] =
            [now, before].map(|own| own.is_some_and(|own| own.configured.approval == Some(true)));
        self.only.as_ref().is_none_or(|only| only.iter().any(|kept| kept == tool))
            && !is_disabled
            && hidden == were_hidden
            && (asked || !asks)
    }

    /// Whether the overrides suggest that the source has a tool with this name, given that they allow it.
    pub(super) fn expects(&self, name: &str) -> bool {
        !self.prefix.is_empty() || self.only.is_some() || self.tools.contains_key(name)
    }

    fn apply_to_tool(&self, tool: &AnyTool, siblings: &[AnyTool]) -> Result<AnyTool, Problem> {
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
        let hidden = &own.configured.arguments;
        if !hidden.is_empty() {
            hide_arguments(&mut definition, &|name| hidden.contains_key(name))?;
        }
        let own_name = (!self.prefix.is_empty()).then(|| tool.name().to_owned());
        tool.redefined(definition, Configured { own_name, ..own.configured })
    }
}

fn lacks(provider: &Provider, name: &str) -> bool {
    provider.tools.iter().all(|tool| tool.name() != name)
}

fn no_such_tool(provider: &Provider, name: &str) -> Problem {
    let nearest = text::quoted(text::nearest(name, provider.tools.iter().map(AnyTool::name), 1));
    Problem::new(ProblemKind::Config, format_args!("`{}` has no tool named `{name}`", provider.id))
        .with_help(format!("name a tool without its prefix; the nearest is {nearest}"))
}
