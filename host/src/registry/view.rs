//! Which tools one run may use.

use std::collections::HashSet;

use crate::tool::Definition;

/// A filter for [`Registry::view`](crate::Registry::view). A tool must meet every condition that is set.
///
/// A plugin declares its own capabilities. To exclude a plugin that you do not trust, filter by name or
/// [override](crate::Overrides) its traits.
///
/// ```
/// use toolcrib::{Registry, View};
///
/// let registry = Registry::new();
/// let research = registry.view(View::new().include(["web", "text"]).exclude(["write"]));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct View {
    names: Option<HashSet<String>>,
    included: Option<HashSet<String>>,
    excluded: HashSet<String>,
}

impl View {
    /// Creates a view that allows every tool.
    pub fn new() -> View {
        View::default()
    }

    /// Allows only tools with these names.
    pub fn only(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> View {
        self.names.get_or_insert_default().extend(names.into_iter().map(Into::into));
        self
    }

    /// Allows only tools with at least one of these capabilities.
    pub fn include(mut self, capabilities: impl IntoIterator<Item = impl Into<String>>) -> View {
        self.included.get_or_insert_default().extend(capabilities.into_iter().map(Into::into));
        self
    }

    /// Excludes every tool that has any of these capabilities.
    pub fn exclude(mut self, capabilities: impl IntoIterator<Item = impl Into<String>>) -> View {
        self.excluded.extend(capabilities.into_iter().map(Into::into));
        self
    }

    pub(crate) fn nothing() -> View {
        View::new().only([""; 0])
    }

    pub(super) fn allows(&self, tool: &Definition) -> bool {
        let has_any = |set: &HashSet<String>| {
            tool.traits.capabilities.iter().any(|capability| set.contains(capability))
        };
        self.names.as_ref().is_none_or(|names| names.contains(&tool.name))
            && self.included.as_ref().is_none_or(has_any)
            && !has_any(&self.excluded)
    }
}
