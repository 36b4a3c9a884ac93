//! Applies a registry's roles and approval rule to a caller.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::approval::ApprovalRule;
use super::arguments::Checks;
use super::hooks::Hooks;
use super::roles::Roles;
use super::selector::Selector;
use super::{AnyTool, Registry, finder};
use crate::admission::Allowance;
use crate::schema::parse_arguments;
use crate::tool::{Context, Error, ErrorKind, Problem, User, text, user};

/// A call's user, as the handle and the context for that call.
pub(super) struct Identified {
    pub registry: Registry,
    pub context: Context,
    pub allowance: Allowance,
}

impl Registry {
    /// Whether this call needs a [person's approval](Context::with_approver). For `call_tool`, the answer is about
    /// the tool that it would run.
    pub fn needs_approval(&self, name: &str, arguments: &Value) -> bool {
        let tool = self.get(&self.real_name(name, arguments));
        tool.is_some_and(|tool| self.shared().hooks().approval_rule.applies_to(&tool))
    }

    /// The hidden arguments of the tool `name` that the configuration does not supply. Its calls fail unless
    /// their context has [those](Context::with_argument), or the user that they come from.
    pub fn unsupplied_arguments(&self, name: &str) -> Vec<String> {
        let tool = self.get(name).filter(|tool| tool.definition().traits.model_schema.is_some());
        let checks = tool.and_then(|tool| Checks::compile(tool.definition(), tool.configured()).ok());
        checks.map(|checks| checks.unsupplied(self.has_roles())).unwrap_or_default()
    }

    /// The name of the tool that a call runs, which for `call_tool` is among its arguments.
    pub(crate) fn real_name(&self, name: &str, arguments: &Value) -> String {
        let inner_name = || match arguments {
            Value::String(_) => {
                Some(finder::inner_name(&parse_arguments(arguments.clone()).ok()?)?.to_owned())
            }
            parsed => finder::inner_name(parsed).map(str::to_owned),
        };
        self.is_call_tool(name).then(inner_name).flatten().unwrap_or_else(|| name.to_owned())
    }

    pub(crate) fn has_roles(&self) -> bool {
        self.shared().hooks().roles.is_some()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn approval_timeout(&self) -> std::time::Duration {
        self.shared().hooks().approval_rule.timeout
    }

    /// Also tells subscribers, whose tools may have changed.
    pub(crate) fn set_roles(&self, roles: Arc<Roles>) {
        self.shared().edit_hooks(|hooks| hooks.roles = Some(roles.clone()));
        self.shared().change(|_| ());
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn set_fleet(&self, fleet: Arc<dyn crate::admission::FleetMeters>) {
        self.shared().edit_hooks(|hooks| hooks.fleet = Some(fleet.clone()));
    }

    pub(crate) fn set_approval_rule(&self, rule: ApprovalRule) {
        let rule = Arc::new(rule);
        self.shared().edit_hooks(|hooks| hooks.approval_rule = rule.clone());
        // It decides whether a handle for scripts lists `call_tool`.
        self.shared().change(|_| ());
    }

    /// A warning for each entry of a role, of the approval rule or of a `calls` grant that matches no tool.
    pub(crate) fn unmatched_entries(&self) -> Vec<Problem> {
        let (hooks, tools) =
            (self.shared().hooks(), Vec::from_iter(self.shared().snapshot().tools.values().cloned()));
        let roles = hooks.roles.iter().flat_map(|roles| &roles.roles);
        let mut sections =
            Vec::from_iter(roles.map(|(name, role)| (format!("roles.{name}"), role.tools.entries())));
        // All of a plugin's tools have the same grant.
        let grants = tools.iter().filter_map(|tool| Some((tool.provider()?, tool.executor().calls())));
        let grants = BTreeMap::from_iter(grants.filter(|(_, grant)| !grant.is_empty()));
        sections
            .extend(grants.into_iter().map(|(id, grant)| (format!("plugins.{id}"), grant.iter().collect())));
        sections.push(("approval".to_owned(), hooks.approval_rule.tools.entries()));
        let mut warnings = Vec::new();
        for (section, entries) in sections {
            for entry in entries.into_iter().filter(|entry| entry.is_unmatched(&tools)).map(Selector::as_str)
            {
                let problem =
                    Problem::config(format_args!("[{section}]: {} matches no tool", text::quoted([entry])));
                let nearest = text::nearest(entry, tools.iter().map(AnyTool::name), 1);
                let kinds = "name a plugin as `plugin:ID`, a server as `mcp:ID` and a trait as `trait:NAME`";
                warnings.push(problem.with_help(match nearest[..] {
                    [] => kinds.to_owned(),
                    _ => format!("the nearest tool is {}; {kinds}", text::quoted(nearest)),
                }));
            }
        }
        warnings
    }

    /// How many calls the context's user may have running.
    pub(super) fn concurrency_for(&self, context: &Context) -> Option<usize> {
        self.identify(&self.shared().hooks(), context).ok()??.allowance.concurrency
    }

    /// Decides who is calling. It is `None` for a call that has no user, and needs none.
    #[inline]
    pub(super) fn identify(&self, hooks: &Hooks, context: &Context) -> Result<Option<Identified>, Error> {
        match (context.user().or(self.user()), &hooks.roles) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(Error::needs_user("the configuration has users")),
            (Some(user), roles) => self.identify_as(user, roles.as_deref(), context).map(Some),
        }
    }

    fn identify_as(
        &self,
        user: &User,
        roles: Option<&Roles>,
        context: &Context,
    ) -> Result<Identified, Error> {
        let refuse = |cause: &str| Error::new(ErrorKind::NotAllowed, cause);
        user::check_id(user.id()).map_err(|rule| refuse(&format!("a user's id {rule}")))?;
        if self.user().is_some_and(|own| own.id() != user.id()) {
            return Err(refuse("the call names one user, but was made through another user's view"));
        }
        let registry = self.for_user(user.clone());
        let user = registry.user().unwrap_or(user);
        let (user, allowance) = match roles.map(|roles| (roles, roles.member(user))) {
            Some((roles, member)) => (user.configured_as(&member.profile), roles.allowance(user, member)),
            None => (user.clone(), Allowance::default()),
        };
        Ok(Identified { registry, context: context.clone().with_user(user), allowance })
    }

    /// If this handle's user has no role, says so, with the names that came with the user.
    pub(crate) fn lack_of_roles(&self) -> Option<String> {
        let hooks = self.shared().hooks();
        let (_, user) =
            hooks.roles.as_ref().zip(self.user()).filter(|(roles, user)| !roles.has_any_role(user))?;
        let detail = match user.given_roles() {
            [] => "none came with the user".to_owned(),
            given => format!("the configuration does not define {}", text::quoted(given.iter().take(8))),
        };
        Some(format!("user {user} has no role, and so no tools: {detail}"))
    }

    /// The error for a tool that is outside the roles of this handle's user, if it is.
    pub(super) fn check_roles(&self, tool: &AnyTool) -> Result<(), Error> {
        let Some(user) = self.user().filter(|user| !self.shared().roles_allow(user, tool)) else {
            return Ok(());
        };
        let cause = self
            .lack_of_roles()
            .unwrap_or_else(|| format!("the roles of user {user} do not include this tool"));
        Err(Error::new(ErrorKind::NotAllowed, cause))
    }
}
