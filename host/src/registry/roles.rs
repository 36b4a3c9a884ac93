//! The users and roles that a configuration defines, which decide each user's tools and limits.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::AnyTool;
use super::selection::Selection;
use crate::admission::{Allowance, Rate};
use crate::tool::User;
use crate::tool::user::Profile;

#[derive(Default, PartialEq)]
pub(crate) struct Roles {
    pub roles: BTreeMap<String, Role>,
    pub users: HashMap<String, Member>,
    /// What applies to a user who is not in `users`.
    pub others: Member,
}

#[derive(PartialEq)]
pub(crate) struct Role {
    pub tools: Selection,
    pub limits: UserLimits,
}

/// A profile's roles include those that every user has.
#[derive(Default, PartialEq)]
pub(crate) struct Member {
    pub profile: Arc<Profile>,
    pub limits: UserLimits,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct UserLimits {
    pub calls: Limit<Rate>,
    pub fuel: Limit<Rate>,
    pub concurrency: Limit<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Limit<T> {
    #[default]
    Unset,
    AtMost(T),
    Unlimited,
}

impl Roles {
    pub fn member(&self, user: &User) -> &Member {
        self.users.get(user.id()).unwrap_or(&self.others)
    }

    fn roles_of<'a>(&'a self, user: &'a User, member: &'a Member) -> impl Iterator<Item = &'a Role> + Clone {
        user.given_roles().iter().chain(&member.profile.roles).filter_map(|name| self.roles.get(name))
    }

    pub fn has_any_role(&self, user: &User) -> bool {
        self.roles_of(user, self.member(user)).next().is_some()
    }

    pub fn allows(&self, user: &User, tool: &AnyTool) -> bool {
        self.roles_of(user, self.member(user)).any(|role| role.tools.contains(tool))
    }

    pub fn allowance(&self, user: &User, member: &Member) -> Allowance {
        let (own, roles) = (&member.limits, self.roles_of(user, member).map(|role| &role.limits));
        Allowance {
            calls: choose(own.calls, roles.clone().map(|it| it.calls), Rate::per_second),
            fuel: choose(own.fuel, roles.clone().map(|it| it.fuel), Rate::per_second),
            concurrency: choose(own.concurrency, roles.map(|it| it.concurrency), |count| count as f64),
        }
    }
}

/// The user's own limit, or else the most generous that any of the roles sets.
fn choose<T: Copy>(own: Limit<T>, of_roles: impl Iterator<Item = Limit<T>>, size: fn(T) -> f64) -> Option<T> {
    let rank = |limit: &Limit<T>| match limit {
        Limit::Unset => -1.0,
        Limit::AtMost(amount) => size(*amount),
        Limit::Unlimited => f64::INFINITY,
    };
    let chosen = match own {
        Limit::Unset => of_roles.max_by(|a, b| rank(a).total_cmp(&rank(b)))?,
        own => own,
    };
    if let Limit::AtMost(amount) = chosen { Some(amount) } else { None }
}
