//! Secrets, which the host adds to a plugin's requests and masks in the responses.

use std::fmt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::grant::HostGrant;
use super::message::is_reserved_header;
use crate::sandbox::mask::Mask;
use crate::tool::{Problem, ProblemKind, User, text, text_file};

/// The maximum size of a secret. It must fit in a header.
const MAX_SECRET: usize = 8 << 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A value that the host adds to a plugin's requests to one host, and that the plugin never sees.
/// By default it is sent as the `Authorization` header.
///
/// ```
/// let secret = toolcrib::Secret::new("s3cret", "api.example.com".parse()?)?;
/// let grants = toolcrib::Grants::new().secret(secret.in_header("Authorization", "Bearer ")?);
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Secret {
    /// It is empty in a secret that comes from the user, until a call has one.
    value: String,
    file: Option<PathBuf>,
    variable: Option<String>,
    is_from_user: bool,
    host: HostGrant,
    sent_as: SentAs,
}

#[derive(Clone, Debug, PartialEq)]
enum SentAs {
    Header { name: HeaderName, prefix: String },
    Query { name: String, prefix: String },
}

impl Secret {
    /// Creates a secret for the requests that `host` matches. White space around `value` is removed.
    ///
    /// # Errors
    ///
    /// A [`Config`](ProblemKind::Config) problem if `host` is `*`, or if `value` is empty, is larger
    /// than 8 KiB or contains a control character.
    pub fn new(value: &str, host: HostGrant) -> Result<Secret, Problem> {
        let value = value.trim_start_matches('\u{feff}').trim();
        if value.is_empty() {
            return Err(Problem::config(format_args!("the secret for {host} is empty")));
        }
        if value.len() > MAX_SECRET || value.contains(char::is_control) {
            return Err(Problem::config(format_args!(
                "the secret for {host} must be one line of 1 byte to {}",
                text::size(MAX_SECRET)
            )));
        }
        if host.is_any_host() {
            return Err(Problem::config("a secret cannot go to every host")
                .with_help("name the host that it belongs to"));
        }
        Ok(Secret {
            value: value.to_owned(),
            file: None,
            variable: None,
            is_from_user: false,
            host,
            sent_as: SentAs::Header { name: http::header::AUTHORIZATION, prefix: String::new() },
        })
    }

    /// Reads a secret from one of the host's environment variables.
    ///
    /// # Errors
    ///
    /// A [`Config`](ProblemKind::Config) problem if the variable is not set or is not Unicode, and as
    /// for [`new`](Secret::new).
    pub fn from_env(name: &str, host: HostGrant) -> Result<Secret, Problem> {
        let unusable = |cause| {
            Problem::config(format_args!("the variable {} {cause}", text::without_secrets(name)))
                .with_help("set it, or remove the secret")
        };
        let secret = Secret::new(&text::variable(name).map_err(unusable)?, host)?;
        Ok(Secret { variable: Some(name.to_owned()), ..secret })
    }

    /// Stands for a secret whose value is not needed.
    pub(crate) fn unread(variable: Option<&str>, host: HostGrant) -> Result<Secret, Problem> {
        Ok(Secret { variable: variable.map(str::to_owned), ..Secret::new("unread", host)? })
    }

    /// Reads a secret from a file. A directory grant that would expose the file is then refused.
    ///
    /// # Errors
    ///
    /// A [`Config`](ProblemKind::Config) problem if the file cannot be read, and as for [`new`](Secret::new).
    pub fn from_file(path: impl AsRef<Path>, host: HostGrant) -> Result<Secret, Problem> {
        let path = path.as_ref();
        let value = text_file::read(path, 4 * MAX_SECRET).map_err(|error| {
            Problem::caused_by(
                ProblemKind::Config,
                format_args!("cannot read the secret in {}", shown_path(path)),
                error,
            )
        })?;
        let in_file = |problem: Problem| problem.with_prefix(format_args!("in {},", shown_path(path)));
        Ok(Secret { file: Some(path.to_owned()), ..Secret::new(&value, host).map_err(in_file)? })
    }

    /// Creates a secret whose value is each call's [user's own](User::with_secret) of this name. For a user who
    /// has none, requests to `host` are denied.
    ///
    /// # Errors
    ///
    /// A [`Config`](ProblemKind::Config) problem if `host` is `*`, or `name` has other characters than ASCII
    /// letters, digits, `_` and `-`.
    pub fn from_user(name: &str, host: HostGrant) -> Result<Secret, Problem> {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            let message =
                format_args!("`{}` cannot be the name of a user's secret", text::without_secrets(name));
            return Err(Problem::config(message).with_help("use letters, digits, `_` and `-`"));
        }
        let secret = Secret::new("unknown", host)?;
        Ok(Secret { value: String::new(), variable: Some(name.to_owned()), is_from_user: true, ..secret })
    }

    /// Sends the secret in the header `name`, after `prefix`.
    ///
    /// # Errors
    ///
    /// A [`Config`](ProblemKind::Config) problem if `name` is invalid or is reserved for the host, as
    /// `Host` is, or if `prefix` contains a control character.
    pub fn in_header(self, name: &str, prefix: &str) -> Result<Secret, Problem> {
        let header = HeaderName::try_from(name).ok().filter(|name| !is_reserved_header(name));
        let name = header.ok_or_else(|| {
            Problem::config(format_args!(
                "a secret cannot go in a header named `{}`",
                text::without_secrets(name)
            ))
        })?;
        HeaderValue::try_from(prefix)
            .map_err(|_| Problem::config("a secret's prefix cannot contain a control character"))?;
        Ok(Secret { sent_as: SentAs::Header { name, prefix: prefix.to_owned() }, ..self })
    }

    /// Sends the secret as the query parameter `name`, after `prefix`.
    ///
    /// # Errors
    ///
    /// A [`Config`](ProblemKind::Config) problem if `name` is empty.
    pub fn in_query(self, name: &str, prefix: &str) -> Result<Secret, Problem> {
        if name.is_empty() {
            return Err(Problem::config("a secret's query parameter needs a name"));
        }
        Ok(Secret { sent_as: SentAs::Query { name: name.to_owned(), prefix: prefix.to_owned() }, ..self })
    }

    /// The requests to which the secret is added.
    pub fn host(&self) -> &HostGrant {
        &self.host
    }

    /// The name under which each user has it, if it is [`from_user`](Secret::from_user).
    pub fn name_for_users(&self) -> Option<&str> {
        self.variable().filter(|_| self.is_from_user)
    }

    /// Takes the value from `user`, if it comes from there. One that cannot be used counts as missing.
    pub(in crate::sandbox) fn take_from(&mut self, user: &User) {
        let Some(name) = self.name_for_users() else { return };
        let file = user.secret_file(name);
        let value = user.secret(name).map_err(Problem::config);
        match value.and_then(|value| value.map(|value| Secret::new(&value, self.host.clone())).transpose()) {
            Ok(secret) => self.value = secret.map(|secret| secret.value).unwrap_or_default(),
            Err(problem) => tracing::warn!("cannot use the secret `{name}` of user {user}: {problem}"),
        }
        self.file = file;
    }

    /// Its name, if it comes from a user who has none.
    pub(super) fn missing(&self) -> Option<&str> {
        self.name_for_users().filter(|_| self.value.is_empty())
    }

    pub(in crate::sandbox) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(in crate::sandbox) fn variable(&self) -> Option<&str> {
        self.variable.as_deref()
    }

    /// Adds the secret to a request, replacing any value that the guest gave under the same name.
    pub(super) fn add_to(&self, url: &mut Url, headers: &mut HeaderMap) {
        match &self.sent_as {
            SentAs::Header { name, prefix } => {
                // This cannot fail: only control characters are invalid, and both parts were checked.
                if let Ok(mut value) = HeaderValue::try_from(format!("{prefix}{}", self.value)) {
                    value.set_sensitive(true);
                    headers.insert(name, value);
                }
            }
            SentAs::Query { name, prefix } => {
                let is_other = |pair: &&str| {
                    url::form_urlencoded::parse(pair.as_bytes()).next().is_some_and(|(key, _)| key != *name)
                };
                let own = format!("{}={}", encoded(name), encoded(&format!("{prefix}{}", self.value)));
                let pairs: Vec<_> = url
                    .query()
                    .unwrap_or_default()
                    .split('&')
                    .filter(is_other)
                    .chain([own.as_str()])
                    .collect();
                url.set_query(Some(&pairs.join("&")));
            }
        }
    }

    /// The forms in which a server is likely to echo the secret. The mask finds them however they are escaped.
    fn encodings(&self) -> Vec<String> {
        let mut encodings = vec![self.value.clone()];
        // Base64 encodes groups of three bytes, and the secret may start at any offset in a group. For
        // each offset, the groups that lie wholly inside the secret always encode the same.
        for skipped in 0..3 {
            let rest = self.value.as_bytes().get(skipped..).unwrap_or_default();
            let groups = &rest[..rest.len() / 3 * 3];
            if groups.len() >= 6 {
                encodings
                    .extend([BASE64_STANDARD_NO_PAD.encode(groups), BASE64_URL_SAFE_NO_PAD.encode(groups)]);
            }
        }
        encodings
    }
}

/// The secret itself is sometimes given in place of its file's name.
fn shown_path(path: &Path) -> String {
    let name = text::without_secrets(&path.file_name().unwrap_or_default().to_string_lossy());
    path.with_file_name(name).display().to_string()
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret")
            .field("host", &self.host)
            .field("sent_as", &self.sent_as)
            .finish_non_exhaustive()
    }
}

/// Returns a mask that finds each of `secrets` in any encoding that a server is likely to echo.
pub fn mask_for(secrets: &[Secret]) -> Mask {
    Mask::new(secrets.iter().flat_map(Secret::encodings))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(value: &str) -> Secret {
        Secret::new(value, "api.test".parse().unwrap()).unwrap()
    }

    #[test]
    fn a_secret_that_contains_another_is_masked_whole() {
        assert_eq!(mask_for(&[secret("inner"), secret("an-inner-one")]).text("an-inner-one"), "[redacted]");
    }

    #[test]
    fn a_secret_in_the_query_replaces_the_guests_value_and_keeps_the_rest() {
        let mut url = Url::parse("https://api.test/?a=1&k%65y=guess&b=%20").unwrap();
        secret("x&y").in_query("key", "").unwrap().add_to(&mut url, &mut HeaderMap::new());
        assert_eq!(url.query(), Some("a=1&b=%20&key=x%26y"));
    }
}
