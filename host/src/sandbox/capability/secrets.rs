//! Secrets that the host adds to requests, and masks in whatever comes back.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::Regex;
use serde_json::Value;
use url::Url;

use super::http::HostGrant;
use crate::tool::{Problem, ProblemKind, text, text_file};

const MASKED: &str = "[redacted]";
/// Longest secret. It must fit in a header.
const MAX_SECRET: usize = 8 << 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A value that the host adds to a plugin's requests to one host, and that the plugin never sees.
/// It goes in the `Authorization` header unless told otherwise.
#[derive(Clone, PartialEq)]
pub struct Secret {
    value: String,
    file: Option<PathBuf>,
    host: HostGrant,
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
enum Place {
    Header { name: HeaderName, prefix: String },
    Query { name: String, prefix: String },
}

fn invalid(cause: impl fmt::Display) -> Problem {
    Problem::new(ProblemKind::Config, cause)
}

impl Secret {
    /// A secret for requests that `host` matches. Space around `value` is dropped.
    pub fn new(value: &str, host: HostGrant) -> Result<Secret, Problem> {
        let value = value.trim_start_matches('\u{feff}').trim();
        if value.is_empty() || value.len() > MAX_SECRET || value.contains(char::is_control) {
            return Err(invalid(format_args!(
                "the secret for {host} must be one line of 1 byte to {}",
                text::size(MAX_SECRET)
            )));
        }
        if host.is_any() {
            return Err(
                invalid("a secret cannot go to every host").with_help("name the host that it belongs to")
            );
        }
        Ok(Secret {
            value: value.to_owned(),
            file: None,
            host,
            place: Place::Header { name: http::header::AUTHORIZATION, prefix: String::new() },
        })
    }

    /// A secret from one of the host's environment variables.
    pub fn from_env(name: &str, host: HostGrant) -> Result<Secret, Problem> {
        let unset = |_| {
            invalid(format_args!("the variable {name} is not set")).with_help("set it, or remove the secret")
        };
        Secret::new(&std::env::var(name).map_err(unset)?, host)
    }

    /// A secret from a file, which no grant may then expose.
    pub fn from_file(path: impl AsRef<Path>, host: HostGrant) -> Result<Secret, Problem> {
        let path = path.as_ref();
        let bytes = text_file::read(path, 4 * MAX_SECRET).map_err(|cause| {
            invalid(format_args!("cannot read the secret in {}: {cause}", path.display()))
        })?;
        Ok(Secret { file: Some(path.to_owned()), ..Secret::new(&bytes, host)? })
    }

    /// Sends it in this header, after `prefix`.
    pub fn in_header(self, name: &str, prefix: &str) -> Result<Secret, Problem> {
        let header = HeaderName::try_from(name).ok().filter(|name| !super::http::is_the_hosts_own(name));
        let name =
            header.ok_or_else(|| invalid(format_args!("a secret cannot go in a header named `{name}`")))?;
        HeaderValue::try_from(prefix)
            .map_err(|_| invalid("a secret's prefix cannot hold a control character"))?;
        Ok(Secret { place: Place::Header { name, prefix: prefix.to_owned() }, ..self })
    }

    /// Sends it as this query parameter, after `prefix`.
    pub fn in_query(self, name: &str, prefix: &str) -> Result<Secret, Problem> {
        if name.is_empty() {
            return Err(invalid("a secret's query parameter needs a name"));
        }
        Ok(Secret { place: Place::Query { name: name.to_owned(), prefix: prefix.to_owned() }, ..self })
    }

    /// The requests that carry it.
    pub fn host(&self) -> &HostGrant {
        &self.host
    }

    pub(super) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Adds it to a request, in place of whatever the guest put there.
    pub(super) fn add_to(&self, url: &mut Url, headers: &mut HeaderMap) {
        match &self.place {
            Place::Header { name, prefix } => {
                // Both parts were checked for control characters, which is all that a value forbids.
                if let Ok(mut value) = HeaderValue::try_from(format!("{prefix}{}", self.value)) {
                    value.set_sensitive(true);
                    headers.insert(name, value);
                }
            }
            Place::Query { name, prefix } => {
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

    /// The ways in which a server is likely to echo it.
    fn spellings(&self) -> Vec<String> {
        let json = Value::from(self.value.as_str()).to_string();
        let json = &json[1..json.len() - 1];
        let lower_hex = |(at, piece): (usize, &str)| {
            if at == 0 { piece.to_owned() } else { piece[..2].to_lowercase() + &piece[2..] }
        };
        let mut spellings = vec![
            self.value.clone(),
            json.to_owned(),
            json.replace('/', "\\/"),
            encoded(&self.value),
            encoded(&self.value).split('%').enumerate().map(lower_hex).collect::<Vec<_>>().join("%"),
            url::form_urlencoded::byte_serialize(self.value.as_bytes()).collect(),
        ];
        // Inside Base64 it may start at any of three offsets. Its whole groups spell the same each time.
        for skipped in 0..3 {
            let rest = self.value.as_bytes().get(skipped..).unwrap_or_default();
            let groups = &rest[..rest.len() / 3 * 3];
            if groups.len() >= 6 {
                spellings
                    .extend([BASE64_STANDARD_NO_PAD.encode(groups), BASE64_URL_SAFE_NO_PAD.encode(groups)]);
            }
        }
        spellings
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("host", &self.host).field("place", &self.place).finish_non_exhaustive()
    }
}

/// Finds a plugin's secrets in text. With no secrets it costs nothing.
pub(in crate::sandbox) struct Mask(Vec<Regex>);

impl Mask {
    pub fn of(secrets: &[Secret]) -> Mask {
        let mut secrets: Vec<_> = secrets.iter().collect();
        // The longest go first, so that one inside another leaves nothing of the outer.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.value.len()));
        let pattern = |secret: &Secret| {
            let mut spellings = secret.spellings();
            spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
            let pattern =
                spellings.iter().map(|spelling| regex::escape(spelling)).collect::<Vec<_>>().join("|");
            regex::bytes::RegexBuilder::new(&pattern)
                .size_limit(usize::MAX)
                .build()
                .expect("escaped text is a valid pattern")
        };
        Mask(secrets.into_iter().map(pattern).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, secret| {
            match secret.replace_all(&bytes, MASKED.as_bytes()) {
                Cow::Owned(masked) => Cow::Owned(masked),
                Cow::Borrowed(_) => bytes,
            }
        })
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    pub fn string(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => self.string(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => self.fields(fields),
            _ => {}
        }
    }

    pub fn fields(&self, fields: &mut serde_json::Map<String, Value>) {
        let mask = |(mut key, mut field)| {
            self.string(&mut key);
            self.value(&mut field);
            (key, field)
        };
        *fields = std::mem::take(fields).into_iter().map(mask).collect();
    }
}
