//! Translates between the names that an operator knows, and those in a store.

use percent_encoding::percent_decode_str;

use crate::results::RESULTS;
use crate::tool::User;
use crate::tool::names::{APPROVALS, http_session};

/// A part of what is stored. Each field that is set must match, so the default is everything.
///
/// ```
/// let mut selection = toolcrib::storage::Selection::default();
/// selection.user = Some("ada".into());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// A plugin's id.
    pub plugin: Option<String>,
    /// A user's id.
    pub user: Option<String>,
    /// A session, by the name that is listed, or by the name or the `Mcp-Session-Id` that an HTTP client sent.
    pub session: Option<String>,
}

impl Selection {
    /// `plugin` and `scope` are the names in the store.
    pub(super) fn has_scope(&self, plugin: &str, scope: &str) -> bool {
        let names = Parts::of(plugin, scope);
        let is_user = |id: &String| names.user == Some(&User::new(id).storage_name());
        let user = || self.user.clone().or_else(|| id_of(names.user?));
        self.plugin.as_ref().is_none_or(|id| id.to_lowercase() == names.plugin.to_lowercase())
            && self.user.as_ref().is_none_or(is_user)
            && (self.session.is_none() || self.has_session(names.session, user().as_deref()))
    }

    /// The server keeps only the digest of a name that is a secret, so that is computed again here.
    pub(super) fn has_session(&self, session: Option<&str>, user: Option<&str>) -> bool {
        let Some(wanted) = &self.session else { return true };
        let Some(session) = session else { return false };
        let outer = session.split('/').next().filter(|outer| outer.starts_with("http-"));
        session == wanted || outer.is_some_and(|outer| outer == wanted || outer == http_session(wanted, user))
    }
}

/// Stored results, which soon expire, are left out of listings and copies. So are questions for approval, since
/// one that came back could be answered twice.
pub(super) fn is_transient(plugin: &str) -> bool {
    [APPROVALS, RESULTS].contains(&Parts::of(plugin, "").plugin)
}

/// The parts of a plugin's and a scope's names in a store. `user` is a storage name.
struct Parts<'a> {
    plugin: &'a str,
    user: Option<&'a str>,
    session: Option<&'a str>,
    is_shared: bool,
}

impl<'a> Parts<'a> {
    fn of(plugin: &'a str, scope: &'a str) -> Parts<'a> {
        let (plugin, owner) =
            plugin.rsplit_once("/user:").map_or((plugin, None), |(id, user)| (id, Some(user)));
        let session = scope.strip_prefix(':');
        match session.and_then(|session| session.strip_prefix("user:")?.split_once('/')) {
            Some((user, session)) if owner.is_none_or(|owner| owner == user) => {
                Parts { plugin, user: Some(user), session: Some(session), is_shared: owner.is_none() }
            }
            _ => Parts { plugin, user: owner, session, is_shared: false },
        }
    }
}

/// The id that has this storage name, unless it was too long to be kept whole.
fn id_of(name: &str) -> Option<String> {
    Some(percent_decode_str(name).decode_utf8().ok()?.into_owned())
        .filter(|id| User::new(id).storage_name() == name)
}

/// Whose a scope is, as a listing and an export show it.
#[derive(PartialEq)]
pub(super) struct Place {
    pub plugin: String,
    pub user: Option<String>,
    pub session: Option<String>,
    /// Whether it is a user's session in a plugin whose state is shared.
    pub shared: bool,
}

impl Place {
    /// Names that could not be put together again are left as they are in the store.
    pub fn of(plugin: &str, scope: &str) -> Place {
        let names = Parts::of(plugin, scope);
        let place = Place {
            plugin: names.plugin.to_owned(),
            user: names.user.and_then(id_of),
            session: names.session.map(str::to_owned),
            shared: names.is_shared,
        };
        if place.stored() == (plugin.to_owned(), scope.to_owned()) {
            return place;
        }
        Place {
            plugin: plugin.to_owned(),
            user: None,
            session: scope.get(1..).map(str::to_owned),
            shared: false,
        }
    }

    /// The names of the plugin and of the scope in a store.
    pub fn stored(&self) -> (String, String) {
        let user = self.user.as_ref().map(User::new);
        let owner = user.as_ref().filter(|_| !self.shared);
        let session = self
            .session
            .as_ref()
            .map(|name| user.as_ref().map_or(name.clone(), |it| it.stored_session(name)));
        (
            owner.map_or(self.plugin.clone(), |user| user.stored_plugin(&self.plugin)),
            scope_name(session.as_deref()),
        )
    }
}

/// It is empty for a plugin's own scope. The colon keeps a session with an empty name distinct from that.
pub(super) fn scope_name(session: Option<&str>) -> String {
    session.map(|session| format!(":{session}")).unwrap_or_default()
}

/// A session's scope, and the range of those within it.
pub(super) type Sessions = [String; 3];

pub(super) fn sessions(session: &str, with_inner: bool) -> Sessions {
    // `0` is the character after `/`.
    ["", "/", if with_inner { "0" } else { "/" }].map(|suffix| format!(":{session}{suffix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_come_back_from_their_place_and_belong_to_one_user() {
        let long = "é".repeat(100);
        let ids = ["ada", "Ada", "%41da", "a/b", "a/user:b", &long];
        for (id, session, shared) in ids.iter().flat_map(|id| {
            [(id, None, false), (id, Some(""), false), (id, Some("user:ada/x"), false), (id, Some("s"), true)]
        }) {
            let place = Place {
                plugin: "p".into(),
                user: Some(id.to_string()),
                session: session.map(Into::into),
                shared,
            };
            let (plugin, scope) = place.stored();
            assert_eq!(Place::of(&plugin, &scope).stored(), place.stored());
            assert_eq!(Place::of(&plugin, &scope) == place, *id != long);
            for other in ids {
                let selection = Selection { user: Some(other.into()), ..Selection::default() };
                assert_eq!(selection.has_scope(&plugin, &scope), other == *id, "{other} in {plugin} {scope}");
            }
        }
    }
}
