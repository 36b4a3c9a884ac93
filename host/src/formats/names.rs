//! Stand-ins for the names that a provider forbids.
//!
//! An alias depends on its own name alone, so it stays the same as other tools come and go, and no
//! table has to outlive a request.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::registry::Registry;

/// Hexadecimal digits of the hash in an alias, and in one that clashed with another.
const SHORT_HASH: usize = 8;
const LONG_HASH: usize = 32;

/// The names that a provider takes. ASCII letters, digits and `_` are always among the characters.
#[derive(Clone, Copy)]
pub(super) struct Rule {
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

/// Both directions between a set of names and what a provider sees.
pub(super) struct Aliases {
    outward: HashMap<String, String>,
    inward: HashMap<String, String>,
}

impl Aliases {
    /// `names` must be distinct.
    pub fn new(names: impl IntoIterator<Item = String>, rule: Rule) -> Aliases {
        let (allowed, forbidden): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| rule.allows(name));
        let mut claims = HashMap::<String, Vec<String>>::new();
        for name in forbidden {
            claims.entry(rule.alias(&name, SHORT_HASH)).or_default().push(name);
        }
        let mut inward = HashMap::new();
        for (alias, names) in claims {
            match <[String; 1]>::try_from(names) {
                Ok([name]) => drop(inward.insert(alias, name)),
                Err(names) => {
                    inward.extend(names.into_iter().map(|name| (rule.alias(&name, LONG_HASH), name)))
                }
            }
        }
        // A name that spells another's alias gives way, or a dropped file could take a trusted tool's calls.
        let mut allowed: std::collections::HashSet<_> = allowed.into_iter().collect();
        let mut taken: Vec<_> = inward.keys().cloned().collect();
        while let Some(alias) = taken.pop() {
            if let Some(name) = allowed.take(&alias) {
                taken.push(rule.alias(&name, LONG_HASH));
                inward.insert(rule.alias(&name, LONG_HASH), name);
            }
        }
        let outward = inward.iter().map(|(alias, name)| (name.clone(), alias.clone())).collect();
        Aliases { outward, inward }
    }

    /// Tools outside the view count too, so that a call to one's alias is `not-allowed`.
    pub fn of_tools(registry: &Registry, rule: Rule) -> Aliases {
        Aliases::new(registry.every_name(), rule)
    }

    pub fn is_empty(&self) -> bool {
        self.inward.is_empty()
    }

    /// What the provider calls `name`.
    pub fn outward<'a>(&'a self, name: &'a str) -> &'a str {
        self.outward.get(name).map_or(name, String::as_str)
    }

    /// What the provider means by `name`.
    pub fn inward<'a>(&'a self, name: &'a str) -> &'a str {
        self.inward.get(name).map_or(name, String::as_str)
    }
}
