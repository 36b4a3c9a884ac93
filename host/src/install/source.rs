//! Where a plugin comes from, as it is typed and as the lock has it.

use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use toolcrib_builder::Package;
use url::{Position, Url};

use super::oci::Reference;
use super::standard::STANDARD_PLUGINS;
use crate::folder::lock::Digest;
use crate::sandbox::Hash;
use crate::tool::{Problem, text, units};

const FORMS: &str = "a source is a standard plugin's name, oci://REGISTRY/REPOSITORY:TAG, an https:// URL, a file, pypi:NAME or npm:NAME";

/// Where a plugin comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// An artifact in an OCI registry.
    Oci(Reference),
    /// A file on the web. Its fragment may be `sha256=` and a digest.
    Url(Url),
    /// A file on this machine.
    File(PathBuf),
    /// An MCP server to build, as `pypi:…` or `npm:…`.
    Server(String),
    /// A plugin that comes with the command, by its name.
    Standard(&'static str),
}

impl Source {
    /// Parses a command's argument. A relative path starts at the working directory.
    pub fn parse(text: &str) -> Result<Source, Problem> {
        let source = Source::parse_in(text, Path::new(""))?;
        let is_bare = text.trim().chars().all(char::is_alphanumeric);
        match &source {
            Source::File(path)
                if is_bare && !path.is_file() && (!path.is_dir() || standard(text).is_ok()) =>
            {
                standard(text)
            }
            Source::File(path) if path.is_dir() => Err(invalid(text, "it is a folder")
                .with_help("`toolcrib build` makes a plugin of a project or of a server's folder")),
            Source::File(path) if !path.exists() => Err(invalid(text, "there is no such file")),
            _ => Ok(source),
        }
    }

    /// Parses a place to publish to.
    pub fn parse_tag(text: &str) -> Result<Reference, Problem> {
        match Source::parse_in(text, Path::new(""))? {
            Source::Oci(reference) if reference.digest.is_none() => Ok(reference),
            _ => Err(Problem::config("a plugin is published to a tag in a registry")
                .with_help("write oci://REGISTRY/REPOSITORY:TAG")),
        }
    }

    /// Parses a lock's entry. A relative path starts at `dir`.
    pub(crate) fn parse_in(text: &str, dir: &Path) -> Result<Source, Problem> {
        let text = text.trim();
        if let Some(package) = Package::parse(text) {
            return package
                .map(|_| Source::Server(text.to_owned()))
                .map_err(|error| Problem::config(format_args!("{error:#}")));
        }
        if let Some(name) = text.strip_prefix("standard:") {
            return standard(name);
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            let path = Path::new(text.strip_prefix("file:").unwrap_or(text));
            return Ok(Source::File(dir.join(units::expand_home(path))));
        };
        let source = match (scheme.to_ascii_lowercase().as_str(), Url::parse(text)) {
            ("oci", _) => Reference::parse(rest).map(Source::Oci),
            ("http" | "https", Ok(url)) => check_url(&url).map(|()| Source::Url(url)),
            ("file", Ok(url)) => url.to_file_path().map(Source::File).map_err(|()| "it is not a local path"),
            ("http" | "https" | "file", Err(_)) => Err("it is not a valid URL"),
            _ => Err("its scheme is not known"),
        };
        source.map_err(|cause| invalid(text, cause))
    }

    /// The text for the lock of the plugin folder `dir`. A path that was typed as relative is kept relative, so
    /// that it holds in another clone.
    pub(super) fn for_lock(&self, dir: &Path) -> String {
        match self {
            Source::Oci(reference) => reference.to_string(),
            Source::Url(url) => url.to_string(),
            Source::Server(package) => package.clone(),
            Source::Standard(_) => self.to_string(),
            Source::File(path) => {
                let from_dir = || pathdiff::diff_paths(real_path(path), real_path(dir));
                let path = path.is_relative().then(from_dir).flatten().unwrap_or_else(|| path.clone());
                format!("file:{}", path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
            }
        }
    }

    /// The source without its version, in parts from the widest to the narrowest. Sources with the same origin
    /// are versions of one plugin.
    pub(super) fn origin(&self) -> Vec<String> {
        match self {
            Source::Oci(Reference { registry, repository, .. }) => {
                ["oci", registry].into_iter().chain(repository.split('/')).map(Into::into).collect()
            }
            Source::Url(url) => {
                url_parts(url).into_iter().chain(url.query().map(|query| format!("?{query}"))).collect()
            }
            Source::File(path) => vec!["file".to_owned(), real_path(path).display().to_string()],
            Source::Server(text) => package_parts(text).unwrap_or_default(),
            Source::Standard(name) => vec!["standard".to_owned(), (*name).to_owned()],
        }
    }

    /// The name that its plugin has by default. It comes from what the user typed, and never from the publisher.
    pub fn name(&self) -> String {
        let stem = |file: &Path| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let has_extension = |name: &str| name.to_lowercase().ends_with(".wasm");
        let last = |mut parts: Vec<String>| {
            parts.pop().map(|name| if has_extension(&name) { stem(name.as_ref()) } else { name })
        };
        match self {
            Source::Oci(_) => last(self.origin()).unwrap_or_default(),
            Source::Url(url) => last(url_parts(url)).unwrap_or_default(),
            Source::File(path) => stem(path),
            Source::Standard(name) => (*name).to_owned(),
            Source::Server(text) => Package::parse(text)
                .and_then(Result::ok)
                .map(|(package, _)| package.plugin_name())
                .unwrap_or_default(),
        }
    }
}

/// A URL's query is left out, because it may have a token.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Oci(reference) => reference.fmt(f),
            Source::Url(url) => {
                write!(f, "{}{}", &url[..Position::AfterPath], url.query().map_or("", |_| "?…"))
            }
            Source::File(path) => f.write_str(&text::one_line(&path.to_string_lossy(), 4096)),
            Source::Server(package) => f.write_str(package),
            Source::Standard(name) => write!(f, "standard:{name}"),
        }
    }
}

fn standard(name: &str) -> Result<Source, Problem> {
    let known = STANDARD_PLUGINS.into_iter().find(|known| known.eq_ignore_ascii_case(name.trim()));
    known.map(Source::Standard).ok_or_else(|| {
        invalid(name, "there is no such file or standard plugin")
            .with_help(format!("the standard plugins are {}; {FORMS}", STANDARD_PLUGINS.join(", ")))
    })
}

/// The digest in a URL's fragment, as pip writes it.
pub(super) fn digest_in(url: &Url) -> Option<Digest> {
    Hash::from_hex(url.fragment()?.strip_prefix("sha256=")?).map(Digest)
}

fn check_url(url: &Url) -> Result<(), &'static str> {
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it has a user's name or a password, which the lock would record");
    }
    match url.fragment() {
        Some(_) if digest_in(url).is_none() => {
            Err("only `sha256=` and 64 hexadecimal digits may follow its `#`")
        }
        _ => Ok(()),
    }
}

pub(super) fn url_parts(url: &Url) -> Vec<String> {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let authority = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    [url.scheme(), &authority]
        .into_iter()
        .chain(path.split('/').filter(|part| !part.is_empty()))
        .map(Into::into)
        .collect()
}

pub(super) fn package_parts(text: &str) -> Option<Vec<String>> {
    let (package, _) = Package::parse(text)?.ok()?;
    Some(text.split(':').take(1).chain(package.name.split('/')).map(Into::into).collect())
}

/// Resolves the links in as much of `path` as exists, except in its last part.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let start = usize::from(!path.is_dir());
    let resolved = path
        .ancestors()
        .skip(start)
        .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)));
    resolved.unwrap_or(path)
}

fn invalid(text: &str, cause: &str) -> Problem {
    let shown = text::one_line(&text::without_secrets(text), 300);
    Problem::config(format_args!("`{shown}` is not a source: {cause}")).with_help(FORMS)
}
