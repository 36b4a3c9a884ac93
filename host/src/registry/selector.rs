//! One entry of a role, an approval rule or a grant, such as `read_*` or `plugin:files`.

use std::str::FromStr;

use wildmatch::WildMatch;

use crate::tool::text;

const KINDS: [&str; 5] = ["tool", "plugin", "mcp", "capability", "trait"];
const TRAITS: [&str; 5] = ["destructive", "read_only", "idempotent", "deprecated", "is_core"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selector {
    text: String,
    pub(super) test: Test,
    pub(super) ignores_prefix: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Test {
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
