//! Aliases for the tool and property names that a provider forbids.
//!
//! An alias is computed from the name alone, so it stays the same as other tools are added and removed,
//! and no table has to outlive a request.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::registry::Registry;

/// The number of hexadecimal digits of the name's hash in an alias.
const SHORT_HASH: usize = 8;
/// The number of digits where a short alias would collide with another name or alias.
const LONG_HASH: usize = 32;

/// The names that a provider accepts. ASCII letters, digits and `_` are always allowed.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// The other characters that are allowed.
    pub punctuation: &'static str,
    pub max_length: usize,
    /// Whether the first character must be a letter or `_`.
    pub starts_as_identifier: bool,
}

impl Rule {
    fn allows_character(&self, c: char) -> bool {
        c.is_ascii_alphanumeric() || c == '_' || self.punctuation.contains(c)
    }

    fn allows_start(&self, name: &str) -> bool {
        name.starts_with(|c: char| !self.starts_as_identifier || c.is_ascii_alphabetic() || c == '_')
    }

    fn allows(&self, name: &str) -> bool {
        name.len() <= self.max_length
            && self.allows_start(name)
            && name.chars().all(|c| self.allows_character(c))
    }

    fn alias(&self, name: &str, digits: usize) -> String {
        let mut stem: String = name.chars().map(|c| if self.allows_character(c) { c } else { '_' }).collect();
        if !self.allows_start(&stem) {
            stem.insert(0, '_');
        }
        stem.truncate(self.max_length - digits - 1);
        format!("{stem}_{}", &format!("{:x}", Sha256::digest(name))[..digits])
    }
}

/// Maps real names to the names that a provider sees, and back.
pub(super) struct Aliases {
    by_name: HashMap<String, String>,
    by_alias: HashMap<String, String>,
}

impl Aliases {
    /// `names` must be distinct.
    pub fn new(names: impl IntoIterator<Item = String>, rule: Rule) -> Aliases {
        let (allowed, forbidden): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| rule.allows(name));
        let mut claims = HashMap::<String, Vec<String>>::new();
        for name in forbidden {
            claims.entry(rule.alias(&name, SHORT_HASH)).or_default().push(name);
        }
        let mut by_alias = HashMap::new();
        for (alias, names) in claims {
            match <[String; 1]>::try_from(names) {
                Ok([name]) => drop(by_alias.insert(alias, name)),
                Err(names) => {
                    by_alias.extend(names.into_iter().map(|name| (rule.alias(&name, LONG_HASH), name)))
                }
            }
        }
        // A name that equals another name's alias gets an alias itself. Otherwise a plugin that is
        // dropped into the folder could take a trusted tool's calls.
        let mut allowed: HashSet<_> = allowed.into_iter().collect();
        let mut taken: Vec<_> = by_alias.keys().cloned().collect();
        while let Some(alias) = taken.pop() {
            if let Some(name) = allowed.take(&alias) {
                taken.push(rule.alias(&name, LONG_HASH));
                by_alias.insert(rule.alias(&name, LONG_HASH), name);
            }
        }
        let by_name = by_alias.iter().map(|(alias, name)| (name.clone(), alias.clone())).collect();
        Aliases { by_name, by_alias }
    }

    /// The aliases of a registry's tools. It includes tools outside the view, so that a call to the
    /// alias of one fails as `not-allowed`.
    pub fn of_tools(registry: &Registry, rule: Rule) -> Aliases {
        Aliases::new(registry.all_names(), rule)
    }

    pub fn is_empty(&self) -> bool {
        self.by_alias.is_empty()
    }

    /// The name that the provider sees for the real name `name`.
    pub fn to_provider<'a>(&'a self, name: &'a str) -> &'a str {
        self.by_name.get(name).map_or(name, String::as_str)
    }

    /// The real name behind a `name` that the provider sent.
    pub fn to_original<'a>(&'a self, name: &'a str) -> &'a str {
        self.by_alias.get(name).map_or(name, String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: Rule = Rule { punctuation: "-", max_length: 64, starts_as_identifier: true };

    #[test]
    fn every_alias_is_allowed_and_maps_back() {
        let names = ["notes.add".to_owned(), "2fa".to_owned(), "n".repeat(100), "a-b".to_owned()];
        let aliases = Aliases::new(names.clone(), RULE);
        for name in &names {
            let alias = aliases.to_provider(name);
            assert!(RULE.allows(alias), "{alias}");
            assert_eq!(aliases.to_original(alias), name);
        }
        assert_eq!(aliases.to_provider("a-b"), "a-b");
    }
}
