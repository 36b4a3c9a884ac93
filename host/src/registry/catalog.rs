//! The tools that one handle allows: a registry's shared state, filtered by views.

use std::sync::Arc;

use super::shared::Shared;
use super::{AnyTool, View};

#[derive(Clone, Default)]
pub(super) struct Catalog {
    pub shared: Arc<Shared>,
    /// A tool must be allowed by all of them.
    views: Arc<[View]>,
}

impl Catalog {
    /// The same tools, further filtered by `view`.
    pub fn narrowed(&self, view: View) -> Catalog {
        Catalog { shared: self.shared.clone(), views: self.views.iter().cloned().chain([view]).collect() }
    }

    pub fn allows(&self, tool: &AnyTool) -> bool {
        !tool.definition().traits.disabled && self.views.iter().all(|view| view.allows(tool.definition()))
    }

    /// Up to `limit` allowed tools that match `query`, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<AnyTool> {
        let snapshot = self.shared.snapshot();
        snapshot.search(query).filter(|tool| self.allows(tool)).take(limit).cloned().collect()
    }
}
