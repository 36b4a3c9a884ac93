//! Picks tools by name, pattern, source, capability or trait, as roles, approval rules and grants do.

use wildmatch::WildMatch;

use super::AnyTool;
use super::selector::{Selector, Test};

/// The tools that match any of `tools`, and none of `except`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Selection {
    pub tools: Vec<Selector>,
    pub except: Vec<Selector>,
}

impl Selection {
    pub fn contains(&self, tool: &AnyTool) -> bool {
        let matches = |selector: &Selector| selector.matches(tool);
        self.tools.iter().any(matches) && !self.except.iter().any(matches)
    }

    pub fn entries(&self) -> Vec<&Selector> {
        self.tools.iter().chain(&self.except).collect()
    }
}

impl Selector {
    /// Whether it matches none of `tools`, and so may be misspelled. A trait's name has been checked.
    pub(super) fn is_unmatched(&self, tools: &[AnyTool]) -> bool {
        !matches!(self.test, Test::Trait(_)) && !tools.iter().any(|tool| self.matches(tool))
    }

    pub(super) fn matches(&self, tool: &AnyTool) -> bool {
        let traits = &tool.definition().traits;
        let is_from = |id: &WildMatch| tool.provider().is_some_and(|provider| id.matches(provider));
        match &self.test {
            Test::Name(name) => {
                let own_name = tool.configured().own_name.as_deref().filter(|_| self.ignores_prefix);
                name.matches(tool.name()) || own_name.is_some_and(|own| name.matches(own))
            }
            // A file that is dropped into the folder must not pass for a server of the same name.
            Test::Plugin(id) => tool.is_sandboxed() && is_from(id),
            Test::Server(id) => !tool.is_sandboxed() && is_from(id),
            Test::Capability(name) => traits.capabilities.iter().any(|own| name.matches(own)),
            Test::Trait(name) => match name.as_str() {
                "destructive" => traits.is_destructive(),
                "read_only" => traits.read_only,
                "idempotent" => traits.idempotent,
                "deprecated" => traits.deprecated,
                "is_core" => traits.is_core,
                own => traits.extra.get(own).is_some_and(|value| *value == true),
            },
        }
    }
}
