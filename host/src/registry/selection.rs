//! Picks tools by name, pattern, source, capability or trait, as roles, approval rules and grants do.

use std::str::FromStr;

use wildmatch::WildMatch;

use super::AnyTool;
use crate::tool::text;

const KINDS: [&str; 5] = ["tool", "plugin", "mcp", "capability", "trait"];
const TRAITS: [&str; 5] = ["destructive", "read_only", "idempotent", "deprecated", "is_core"];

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

    /// The entries that match none of `tools`, and so may be misspelled. A trait's name has been checked.
    pub fn unmatched<'a>(&'a self, tools: &'a [AnyTool]) -> impl Iterator<Item = &'a str> {
        let is_unmatched =
            |it: &&Selector| !matches!(it.test, Test::Trait(_)) && !tools.iter().any(|tool| it.matches(tool));
        self.tools.iter().chain(&self.except).filter(is_unmatched).map(|selector| selector.text.as_str())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selector {
    text: String,
    test: Test,
    ignores_prefix: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Name(WildMatch),
    Plugin(WildMatch),
    Server(WildMatch),
    Capability(WildMatch),
    Trait(String),
}

impl Selector {
    /// Makes an entry that restricts a tool match its name without the prefix too, so that adding a prefix
    /// lifts no restriction.
    pub fn restricting(self) -> Selector {
        Selector { ignores_prefix: true, ..self }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether this picks all that the entry `other` does, as far as their texts show.
    pub fn covers(&self, other: &str) -> bool {
        self.text == other || matches!(&self.test, Test::Name(name) if name.matches(other))
    }

    fn matches(&self, tool: &AnyTool) -> bool {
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

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Selector, String> {
        let (kind, name) = text.split_once(':').unwrap_or(("tool", text));
        let (kind, name, shown) = (kind.trim(), name.trim(), text::quoted([text]));
        let test = match kind {
            _ if name.is_empty() => return Err(format!("{shown} names no tool")),
            _ if name.contains(',') => {
                return Err(format!("{shown} has a comma; give each entry its own quotes"));
            }
            "tool" => Test::Name(WildMatch::new(name)),
            "plugin" => Test::Plugin(WildMatch::new_case_insensitive(name)),
            "mcp" => Test::Server(WildMatch::new(name)),
            "capability" => Test::Capability(WildMatch::new(name)),
            "trait" if TRAITS.contains(&name) || name.starts_with("x_") => Test::Trait(name.to_owned()),
            "trait" => {
                let known = text::quoted(TRAITS);
                return Err(format!(
                    "{shown} is not a trait to select by; use {known}, or one that starts with `x_`"
                ));
            }
            _ => {
                let nearest = text::nearest(kind, KINDS, 1).concat();
                return Err(format!(
                    "{shown} starts with an unknown kind; did you mean `{nearest}:`? A tool whose name has a colon needs `tool:` before it"
                ));
            }
        };
        Ok(Selector { text: text.to_owned(), test, ignores_prefix: false })
    }
}
