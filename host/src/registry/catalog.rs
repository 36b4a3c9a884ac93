//! The tools that one handle allows: a registry's shared state, filtered by views and by a user's roles.

use std::sync::Arc;

use super::shared::Shared;
use super::{AnyTool, View};
use crate::tool::User;

#[derive(Clone, Default)]
pub(super) struct Catalog {
    pub shared: Arc<Shared>,
    /// A tool must be allowed by all of them.
    views: Arc<[View]>,
    pub user: Option<User>,
}

impl Catalog {
    /// The same tools, further filtered by `view`.
    pub fn narrowed(&self, view: View) -> Catalog {
        Catalog { views: self.views.iter().cloned().chain([view]).collect(), ..self.clone() }
    }

    /// Like a view, this can only narrow. A catalog that has a user never becomes another's.
    pub fn for_user(&self, user: User) -> Catalog {
        let user = match &self.user {
            None => user,
            Some(own) if own.id() == user.id() => own.with_details_of(&user),
            Some(_) => return self.narrowed(View::nothing()),
        };
        Catalog { shared: self.shared.clone(), views: self.views.clone(), user: Some(user) }
    }

    pub fn allows(&self, tool: &AnyTool) -> bool {
        if tool.configured().is_reader {
            let snapshot = self.shared.snapshot();
            return snapshot.tools.values().any(|other| !other.configured().is_reader && self.allows(other));
        }
        !tool.definition().traits.disabled
            && self.views.iter().all(|view| view.allows(tool.definition()))
            && self.user.as_ref().is_none_or(|user| self.shared.roles_allow(user, tool))
    }

    /// Up to `limit` allowed tools that match `query`, the best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<AnyTool> {
        let snapshot = self.shared.snapshot();
        snapshot.search(query).filter(|tool| self.allows(tool)).take(limit).cloned().collect()
    }
}
