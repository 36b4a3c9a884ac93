//! Who is calling, and the names under which that user's files and state are kept.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{text, text_file};

/// The maximum length of a user's id, in bytes.
const MAX_ID: usize = 256;
/// A storage name that would be longer is cut, and ends in a digest. File systems allow 255 bytes.
const MAX_STORAGE_NAME: usize = 160;
/// The maximum size of a file with one secret.
const MAX_SECRET_FILE: usize = 32 << 10;

/// Who is calling. Only authentication or the embedder creates one. It is cheap to clone.
///
/// Each user has their own plugin state, sessions, cached results and turns. If the registry's
/// [`Config`](crate::Config) has users or roles, those decide which tools the user may call, and how often.
///
/// ```
/// use toolcrib::{Context, User};
///
/// let ada = User::new("ada").with_roles(["staff"]).with_claim("org", 7).with_secret("github", "ghp_…");
/// let context = Context::new("chat-7").with_user(ada);
/// assert_eq!(context.user().unwrap().id(), "ada");
/// ```
#[derive(Clone)]
pub struct User {
    given: Arc<(String, Profile)>,
    /// What the configuration adds. The registry sets it as each call begins.
    configured: Option<Arc<Profile>>,
}

/// What is known of a user besides the id.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Profile {
    pub roles: Vec<String>,
    pub claims: Map<String, Value>,
    pub secrets: BTreeMap<String, String>,
    /// It has a directory for each user, with a file for each secret.
    pub secrets_dir: Option<Arc<Path>>,
}

impl User {
    /// Creates a user with no roles. Ids are case-sensitive. A call is refused if its user's id is empty,
    /// is longer than 256 bytes or contains a control character.
    pub fn new(id: impl Into<String>) -> User {
        User { given: Arc::new((id.into(), Profile::default())), configured: None }
    }

    /// Adds roles. One that the configuration does not define has no effect.
    #[must_use]
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> User {
        self.with(|profile| profile.roles.extend(roles.into_iter().map(Into::into)))
    }

    /// Adds a fact about the user, from which a hidden argument can take its value.
    #[must_use]
    pub fn with_claim(self, name: impl Into<String>, value: impl Into<Value>) -> User {
        self.with(|profile| drop(profile.claims.insert(name.into(), value.into())))
    }

    /// Supplies the value of each [`Secret::from_user`](crate::Secret::from_user) of this name.
    #[must_use]
    pub fn with_secret(self, name: impl Into<String>, value: impl Into<String>) -> User {
        self.with(|profile| drop(profile.secrets.insert(name.into(), value.into())))
    }

    fn with(mut self, change: impl FnOnce(&mut Profile)) -> User {
        change(&mut Arc::make_mut(&mut self.given).1);
        self
    }

    /// The user's id.
    pub fn id(&self) -> &str {
        &self.given.0
    }

    /// The user's roles. During a call, they include those from the configuration, and one may come twice.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.profiles().flat_map(|profile| &profile.roles).map(String::as_str)
    }

    /// A claim by its name, or a nested one by its path, such as `org.id`.
    pub fn claim(&self, path: &str) -> Option<&Value> {
        self.profiles().find_map(|profile| find_claim(&profile.claims, path))
    }

    /// The name of the user's directories. No two ids have the same one, even where case is ignored.
    ///
    /// ```
    /// assert_eq!(toolcrib::User::new("ada@example.com").storage_name(), "ada@example.com");
    /// assert_eq!(toolcrib::User::new("../Ada").storage_name(), "%2E.%2F%41da");
    /// ```
    pub fn storage_name(&self) -> String {
        let id = self.id();
        let mut name = String::with_capacity(id.len());
        for (index, byte) in id.bytes().enumerate() {
            let is_plain = match byte {
                _ if index == 0 && is_device_name(id) => false,
                // Windows drops a dot at the end.
                b'.' => index > 0 && index + 1 < id.len(),
                _ => matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'@'),
            };
            let _ = if is_plain { name.write_char(byte.into()) } else { write!(name, "%{byte:02X}") };
        }
        if name.is_empty() || name.len() > MAX_STORAGE_NAME {
            name.truncate(MAX_STORAGE_NAME / 2);
            let _ = write!(name, "+{:x}", Sha256::digest(id));
        }
        name
    }

    /// The name by which a [`StateStore`](crate::StateStore) knows one of this user's sessions.
    pub fn stored_session(&self, session: &str) -> String {
        format!("user:{}/{session}", self.storage_name())
    }

    /// The name by which a store knows this user's part of a plugin's state.
    pub(crate) fn stored_plugin(&self, plugin: &str) -> String {
        format!("{plugin}/user:{}", self.storage_name())
    }

    pub(crate) fn configured_as(&self, profile: &Arc<Profile>) -> User {
        User { given: self.given.clone(), configured: Some(profile.clone()) }
    }

    /// This user, with the claims that they lack and the secrets of `other`. They gain no role.
    pub(crate) fn with_details_of(&self, other: &User) -> User {
        let Profile { claims, secrets, .. } = &other.given.1;
        if Arc::ptr_eq(&self.given, &other.given) || (claims.is_empty() && secrets.is_empty()) {
            return self.clone();
        }
        self.clone().with(|own| {
            own.claims = claims.clone().into_iter().chain(std::mem::take(&mut own.claims)).collect();
            own.secrets.extend(secrets.clone());
        })
    }

    /// The roles that came with the user, without any that an earlier configuration added.
    pub(crate) fn given_roles(&self) -> &[String] {
        &self.given.1.roles
    }

    pub(crate) fn secret(&self, name: &str) -> io::Result<Option<String>> {
        if let Some(value) = self.profiles().find_map(|profile| profile.secrets.get(name)) {
            return Ok(Some(value.clone()));
        }
        let Some(file) = self.secret_file(name) else { return Ok(None) };
        match text_file::read(&file, MAX_SECRET_FILE) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    pub(crate) fn secret_file(&self, name: &str) -> Option<PathBuf> {
        Some(self.configured.as_ref()?.secrets_dir.as_ref()?.join(self.storage_name()).join(name))
    }

    fn profiles(&self) -> impl Iterator<Item = &Profile> {
        [&self.given.1].into_iter().chain(self.configured.as_deref())
    }
}

/// The error completes the sentence "a user's id ...".
pub(crate) fn check_id(id: &str) -> Result<(), String> {
    match id {
        _ if id.trim().is_empty() => Err("must not be empty".into()),
        _ if id.len() > MAX_ID => Err(format!("must be at most {MAX_ID} bytes long")),
        _ if id.contains(char::is_control) => Err("must not contain a control character".into()),
        _ => Ok(()),
    }
}

/// A claim's own name may contain dots, as a URL does, so each way to split the path is tried.
pub(crate) fn find_claim<'a>(claims: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    let nested = |(dot, _)| find_claim(claims.get(&path[..dot])?.as_object()?, &path[dot + 1..]);
    claims.get(path).filter(|value| !value.is_null()).or_else(|| path.match_indices('.').find_map(nested))
}

/// Whether Windows would take the name for a device, whatever its extension.
fn is_device_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).as_bytes();
    matches!(
        stem,
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    )
}

impl From<&str> for User {
    fn from(id: &str) -> User {
        User::new(id)
    }
}

impl From<String> for User {
    fn from(id: String) -> User {
        User::new(id)
    }
}

/// Prints the id in backticks, on one line.
impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", text::one_line(self.id(), MAX_ID))
    }
}

// Claims and secrets stay out of logs.
impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let roles = Vec::from_iter(self.roles());
        f.debug_struct("User").field("id", &self.id()).field("roles", &roles).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::path::Component;

    use rand::{RngExt, SeedableRng};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_storage_name_is_one_ordinary_component_that_no_other_id_has() {
        let mut random = rand::rngs::StdRng::seed_from_u64(20);
        let long = "é".repeat(30);
        let pieces = [
            "a", "A", ".", "..", "/", "\\", "%", "41", "2E", "+", " ", "con", "com1", ":", "e\u{301}", &long,
        ];
        let mut seen = HashMap::new();
        for _ in 0..20_000 {
            let id: String = (0..random.random_range(0..5))
                .map(|_| pieces[random.random_range(0..pieces.len())])
                .collect();
            let name = User::new(&id).storage_name();
            let components: Vec<_> = Path::new(&name).components().collect();
            assert_eq!(components, [Component::Normal(name.as_ref())], "{id}");
            assert!(name.is_ascii() && !name.contains(['\\', ':', ' ']) && !name.ends_with('.'), "{name}");
            assert!(name.len() <= MAX_STORAGE_NAME && !is_device_name(&name.to_lowercase()), "{name}");
            assert_eq!(*seen.entry(name.to_lowercase()).or_insert(id.clone()), id);
        }
    }

    #[test]
    fn a_claim_is_found_by_a_name_with_dots_or_by_a_path() {
        let user = User::new("a")
            .with_claim("https://a.example/org", json!({"id": 7}))
            .with_claim("realm", json!({"roles": ["x"], "none": null}));
        assert_eq!(user.claim("https://a.example/org.id"), Some(&json!(7)));
        assert_eq!(user.claim("realm.roles"), Some(&json!(["x"])));
        assert_eq!(["realm.none", "realm.roles.0", "."].map(|path| user.claim(path)), [None; 3]);
    }
}
