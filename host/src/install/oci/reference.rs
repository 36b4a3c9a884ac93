//! An artifact's address: `oci://REGISTRY/REPOSITORY[:TAG][@DIGEST]`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::folder::lock::Digest;

pub(super) const DOCKER_HUB: &str = "docker.io";
/// Registries commonly refuse a longer name.
const MAX_REPOSITORY: usize = 255;

// The grammar is the OCI distribution specification's. It keeps `..`, `?` and `#` out of requests' paths.
static REPOSITORY_PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*$"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$"));

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// An artifact in a registry.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The host in lower case, with its port if one was given.
    pub(crate) registry: String,
    pub(crate) repository: String,
    pub(crate) tag: Option<String>,
    pub(crate) digest: Option<Digest>,
}

impl Reference {
    /// `text` is what follows `oci://`. The error never quotes it, since it may have a password.
    pub(crate) fn parse(text: &str) -> Result<Reference, &'static str> {
        let (registry, path) = text.split_once('/').ok_or("it has no repository")?;
        let registry = registry_name(registry)?;
        let (path, digest) = match path.split_once('@') {
            Some((path, digest)) => (
                path,
                Some(
                    Digest::parse(digest)
                        .ok_or("a tag follows `:`, and `@` is for `sha256:` and 64 hexadecimal digits")?,
                ),
            ),
            None => (path, None),
        };
        let (repository, tag) = path.split_once(':').map_or((path, None), |(path, tag)| (path, Some(tag)));
        if repository.len() > MAX_REPOSITORY
            || !repository.split('/').all(|part| REPOSITORY_PART.is_match(part))
        {
            return Err(
                "a repository's name is up to 255 lower-case letters and digits, joined by `/`, `.`, `_` or `-`",
            );
        }
        if tag.is_some_and(|tag| !TAG.is_match(tag)) {
            return Err("a tag is up to 128 letters, digits, `.`, `_` and `-`");
        }
        let owner = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        Ok(Reference {
            registry,
            repository: format!("{owner}{repository}"),
            tag: tag.map(Into::into),
            digest,
        })
    }

    /// The digest if there is one, and otherwise the tag.
    pub(crate) fn version(&self) -> String {
        self.digest.map_or_else(|| self.tag.as_deref().unwrap_or("latest").to_owned(), String::from)
    }
}

/// Gives each registry one spelling.
pub fn registry_name(text: &str) -> Result<String, &'static str> {
    if text.contains('@') {
        return Err("it has a user's name or a password, which belong in `docker login` or `oras login`");
    }
    let url = Url::parse(&format!("https://{text}")).ok().filter(|_| !text.contains(['\\', '?', '#']));
    let url = url.ok_or("its registry is not a host with an optional port")?;
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    Ok(match (host, url.port()) {
        ("", _) => return Err("it has no registry"),
        ("index.docker.io" | "registry-1.docker.io", None) => DOCKER_HUB.to_owned(),
        (_, Some(port)) => format!("{host}:{port}"),
        (_, None) => host.to_owned(),
    })
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "oci://{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::Reference;

    #[test]
    fn each_registry_has_one_spelling() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        for (typed, canonical) in [
            ("Reg.Test.:443/a/b:V1", "reg.test/a/b:V1"),
            ("[::1]:5000/a", "[::1]:5000/a"),
            ("index.docker.io/text", "docker.io/library/text"),
            (&format!("r.test/a:1@{digest}"), &format!("r.test/a:1@{digest}")),
        ] {
            assert_eq!(Reference::parse(typed).unwrap().to_string(), format!("oci://{canonical}"));
        }
    }

    #[test]
    fn nothing_that_could_change_a_requests_path_is_taken() {
        for text in [
            "r",
            "r/",
            "/a",
            "r/../a",
            "r/a//b",
            "r/a?b",
            "r/A",
            "r/a:../b",
            "r/a:",
            "r/a@sha256:1",
            "u:p@r/a",
            "r#/a",
        ] {
            assert!(Reference::parse(text).is_err(), "{text}");
        }
    }
}
