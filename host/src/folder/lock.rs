//! The format of `toolcrib.lock`, which records where each plugin came from and what its bytes are.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::listing::plugin_id;
use crate::sandbox::Hash;
use crate::tool::{Problem, ProblemKind, text, text_file};

pub(crate) const LOCK_FILE: &str = "toolcrib.lock";
pub(crate) const LOCK_VERSION: i64 = 1;
/// A built server takes about 50 KiB, and any other plugin 250 bytes.
pub(crate) const MAX_LOCK_SIZE: usize = 16 << 20;
/// With its extension, an id then fits in a file's name on every system.
const MAX_ID: usize = 200;

/// The locked plugins, by id.
pub type Lock = BTreeMap<String, Locked>;

/// One plugin's entry in the lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    /// Where `update` looks for a newer version.
    pub source: String,
    /// The digest of the plugin's file.
    pub digest: Digest,
    /// The OCI manifest or index that the source named. It is what a signature covers.
    pub manifest: Option<Digest>,
    /// The public key whose signature was verified, as DER in Base64.
    pub signed_by: Option<String>,
    /// How to build it again, if it is a server from PyPI or npm.
    pub build: Option<Recipe>,
}

/// What a server was built from, besides its package. It has no secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The value of `--entry`.
    pub entry: Option<String>,
    /// The server's command line.
    pub arguments: Vec<String>,
    /// The values of `--env`.
    pub env: Vec<String>,
    /// Every installed package, as the builder describes it.
    pub dependencies: BTreeMap<String, toml::Table>,
}

/// A SHA-256 digest, written as OCI does: `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(pub(crate) Hash);

impl Digest {
    pub(crate) fn parse(text: &str) -> Option<Digest> {
        Hash::from_hex(text.strip_prefix("sha256:")?).map(Digest)
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Digest, &'static str> {
        Digest::parse(&text).ok_or("a digest is `sha256:` and 64 hexadecimal digits")
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> String {
        digest.to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

/// Whether `id` is a plugin's id, and is safe as the name of a file. A lock may come from someone else.
pub(crate) fn is_lockable(id: &str) -> bool {
    id.len() <= MAX_ID
        && id == plugin_id(id)
        && id.starts_with(char::is_alphanumeric)
        && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

/// Returns `None` if there is no such file.
pub(crate) fn read_lock(path: &Path) -> Result<Option<Lock>, Problem> {
    read_text(path)?.map(|text| parse_lock(&text, path)).transpose()
}

pub(super) fn read_text(path: &Path) -> Result<Option<String>, Problem> {
    // Checked before opening, since opening a FIFO waits for a writer.
    let read = path.metadata().and_then(|metadata| match metadata.is_file() {
        true => text_file::read(path, MAX_LOCK_SIZE),
        false => Err(io::Error::other("it is not a regular file")),
    });
    match read {
        Ok(text) => Ok(Some(text)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(Problem::caused_by(
            ProblemKind::Plugin,
            format_args!("cannot read {}", path.display()),
            error,
        )),
    }
}

pub(crate) fn parse_lock(text: &str, path: &Path) -> Result<Lock, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        version: i64,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(rename = "version")]
        _version: i64,
        #[serde(default)]
        plugins: Lock,
    }

    let text = &text::with_lf(text);
    let invalid =
        |cause: &dyn fmt::Display, help| Problem::plugin(format_args!("{} {cause}", path.display()), help);
    let mend = "correct it, or restore it from version control";
    let unparsed = |error: toml::de::Error| {
        let start = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
        let line = text[..start].matches('\n').count() + 1;
        match text.lines().any(|line| line.starts_with("<<<<<<<")) {
            true => invalid(&"has an unresolved merge conflict", "keep one side of each plugin's entry"),
            false => invalid(
                &format_args!("is invalid at line {line}: {}", text::one_line(error.message(), 200)),
                mend,
            ),
        }
    };
    let Versioned { version } = toml::from_str(text).map_err(unparsed)?;
    if version != LOCK_VERSION {
        let cause = format_args!("has format {version}, and this program reads only format {LOCK_VERSION}");
        return Err(invalid(&cause, "upgrade toolcrib"));
    }
    let File { plugins, .. } = toml::from_str(text).map_err(unparsed)?;
    match plugins.keys().find(|id| !is_lockable(id)) {
        Some(id) => Err(invalid(
            &format_args!("has {}, which is not a plugin's id in lower case", text::quoted([id])),
            mend,
        )),
        None => Ok(plugins),
    }
}
