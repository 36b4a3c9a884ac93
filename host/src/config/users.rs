//! Turns the sections about users, roles and approval into the registry's rules.

use std::path::Path;
use std::sync::Arc;

use super::file::File;
use super::{user_keys, values};
use crate::registry::roles::{Member, Role, Roles, UserLimits};
use crate::registry::{ApprovalRule, Selection, Selector};
use crate::sandbox::Protected;
use crate::tool::user::{Profile, check_id};
use crate::tool::{Problem, text, units};

/// Takes a problem and its consequence. It returns the problem, unless the rest is to be applied regardless.
type Withhold<'a> = &'a dyn Fn(Problem, &str) -> Result<(), Problem>;

pub(super) fn has_users(file: &File) -> bool {
    !file.users.is_empty() || !file.roles.is_empty() || file.auth.oidc.is_some() || file.auth.proxy.is_some()
}

pub(super) fn approval_rule(file: &File) -> ApprovalRule {
    let user_keys::Approval { tools, except, timeout } = &file.approval;
    ApprovalRule {
        tools: Selection { tools: restricting(tools), except: except.clone() },
        timeout: timeout.unwrap_or(ApprovalRule::default().timeout),
    }
}

/// Relative paths start from `base`.
pub(super) fn roles(
    file: &File,
    base: &Path,
    protected: &mut Protected,
    withhold: Withhold,
) -> Result<Roles, Problem> {
    let secrets_dir = file.user_secrets.as_ref().map(|dir| base.join(units::expand_home(dir)));
    let secrets_dir = secrets_dir.map(|dir| Arc::<Path>::from(std::path::absolute(&dir).unwrap_or(dir)));
    if let Some(dir) = &secrets_dir {
        protected.forbid_access("the users' secrets", dir);
        if !dir.is_dir() {
            let problem = Problem::config(format_args!(
                "`user_secrets` names {}, which is not a directory",
                dir.display()
            ));
            withhold(problem.with_help("create it, or correct the path"), "its secrets are not sent")?;
        }
    }
    let for_everyone = file.roles.iter().filter(|(_, role)| role.everyone).map(|(name, _)| name.clone());
    let common = Profile { roles: for_everyone.collect(), secrets_dir, ..Profile::default() };

    let mut roles = Roles::default();
    for (name, role) in &file.roles {
        if role.tools.is_empty() && !role.except.is_empty() {
            let problem = Problem::config(format_args!(
                "[roles.{name}]: `except` takes only from the role's own `tools`"
            ));
            withhold(problem.with_help("put it in each role that gives those tools"), "it has no effect")?;
        }
        let tools = Selection { tools: role.tools.clone(), except: restricting(&role.except) };
        roles.roles.insert(name.clone(), Role { tools, limits: limits(&role.limits) });
    }
    for (id, user) in &file.users {
        check_id(id).map_err(|rule| Problem::config(format_args!("[users]: a user's id {rule}")))?;
        let withhold = |problem: Problem, consequence| withhold(in_section(id, problem), consequence);
        let mut profile = Profile { claims: user.claims.clone(), ..common.clone() };
        for role in &user.roles {
            // Deleting a role takes it away, even from users who still list it.
            match file.roles.contains_key(role) {
                true => profile.roles.push(role.clone()),
                false => withhold(unknown_role(role, file), "the user does not get it")?,
            }
        }
        for (name, secret) in &user.secrets {
            values::protect(secret, base, protected);
            match values::read(secret, base) {
                Ok(value) => drop(profile.secrets.insert(name.clone(), value)),
                Err(problem) => withhold(problem, "the secret is no longer sent")?,
            }
        }
        if let Some(token) = &user.token {
            values::protect(token, base, protected);
        }
        roles.users.insert(id.clone(), Member { profile: Arc::new(profile), limits: limits(&user.limits) });
    }
    if let Some(token) = file.auth.proxy.as_ref().and_then(|proxy| proxy.token.as_ref()) {
        values::protect(token, base, protected);
    }
    roles.others.profile = Arc::new(common);
    Ok(roles)
}

pub(super) fn in_section(user: &str, problem: Problem) -> Problem {
    problem.with_prefix(format_args!("[users.{user}]:"))
}

fn restricting(entries: &[Selector]) -> Vec<Selector> {
    entries.iter().cloned().map(Selector::restricting).collect()
}

fn limits(limits: &user_keys::UserLimits) -> UserLimits {
    UserLimits { calls: limits.rate, fuel: limits.fuel, concurrency: limits.concurrency }
}

fn unknown_role(name: &str, file: &File) -> Problem {
    let help = match text::nearest(name, file.roles.keys().map(String::as_str), 1)[..] {
        [nearest] => {
            format!("add a section for it under [roles]; the nearest is {}", text::quoted([nearest]))
        }
        _ => "add a section for it under [roles], with its `tools`".to_owned(),
    };
    Problem::config(format_args!("there is no role {}", text::quoted([name]))).with_help(help)
}
