//! The configuration's `[sources]`: which sources must be signed, and which may use plain HTTP.

use std::collections::BTreeMap;
use std::path::PathBuf;

use url::Url;

use super::oci::{Key, Reference, registry_name};
use super::source::{Source, package_parts, url_parts};
use crate::tool::{Problem, text};

/// One section. A key that it leaves out comes from the next wider section.
pub(crate) struct Rule {
    pub signed_by: Option<Vec<PathBuf>>,
    pub allow_http: Option<bool>,
}

/// Each map's key is the start of a source's [origin](Source::origin).
#[derive(Default)]
pub(crate) struct Policy {
    keys: BTreeMap<Vec<String>, Vec<Key>>,
    allows_http: BTreeMap<Vec<String>, bool>,
}

impl Policy {
    /// A pattern that could match nothing is an error, because it would silently require nothing.
    pub fn add(&mut self, pattern: &str, Rule { signed_by, allow_http }: Rule) -> Result<(), Problem> {
        let start = parse_pattern(pattern).ok_or_else(|| {
            Problem::config("this is not the start of a source").with_help(
                r#"write "oci://REGISTRY", "oci://REGISTRY/PATH", "https://HOST/PATH", "pypi:", "npm:@SCOPE", "file:", "standard:" or "*", with no tag, version or other wildcard"#,
            )
        })?;
        let keys = signed_by.map(|paths| paths.iter().map(|path| Key::read(path)).collect()).transpose()?;
        let repeats_keys = keys.and_then(|keys| self.keys.insert(start.clone(), keys)).is_some();
        let repeats_http = allow_http.and_then(|allows| self.allows_http.insert(start, allows)).is_some();
        if repeats_keys || repeats_http {
            return Err(Problem::config("another section is for the same sources").with_help("merge them"));
        }
        Ok(())
    }

    /// One of these must have signed a plugin from `source`. It is `None` if no section says.
    pub(super) fn keys(&self, source: &Source) -> Option<&[Key]> {
        narrowest(&self.keys, source).map(Vec::as_slice)
    }

    pub(super) fn allows_http(&self, source: &Source) -> bool {
        narrowest(&self.allows_http, source) == Some(&true)
    }

    /// A section's header, for messages.
    pub fn header(pattern: &str) -> String {
        format!("[sources.\"{}\"]:", text::without_secrets(pattern))
    }
}

fn narrowest<'a, T>(rules: &'a BTreeMap<Vec<String>, T>, source: &Source) -> Option<&'a T> {
    let origin = source.origin();
    (0..=origin.len()).rev().find_map(|length| rules.get(&origin[..length]))
}

fn parse_pattern(pattern: &str) -> Option<Vec<String>> {
    let pattern = pattern.trim();
    let pattern = pattern.strip_suffix("/*").unwrap_or(pattern);
    let Some((scheme, rest)) = pattern.split_once(':') else { return (pattern == "*").then(Vec::new) };
    match (scheme, rest.trim_matches('/')) {
        ("oci" | "https" | "http" | "file" | "pypi" | "npm" | "standard", "" | "*") => {
            Some(vec![scheme.to_owned()])
        }
        (_, rest) if rest.contains(['*', '?', '#']) => None,
        ("oci", rest) => {
            let (registry, path) = rest.split_once('/').unwrap_or((rest, ""));
            let is_valid = path.is_empty()
                || Reference::parse(rest).is_ok_and(|it| it.tag.is_none() && it.digest.is_none());
            let path = path.split_terminator('/').map(Into::into);
            Some(
                ["oci".to_owned(), registry_name(registry).ok().filter(|_| is_valid)?]
                    .into_iter()
                    .chain(path)
                    .collect(),
            )
        }
        ("https" | "http", _) => Url::parse(pattern).ok().as_ref().map(url_parts),
        ("npm", scope) if scope.starts_with('@') && !scope.contains('/') => {
            Some(vec!["npm".to_owned(), scope.to_owned()])
        }
        ("pypi" | "npm", name) if !name.trim_start_matches('@').contains(['@', '=', '<', '>', '~', '[']) => {
            package_parts(pattern)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn applies(pattern: &str, source: &str) -> bool {
        let mut policy = Policy::default();
        policy.add(pattern, Rule { signed_by: None, allow_http: Some(true) }).unwrap();
        policy.allows_http(&Source::parse_in(source, Path::new("")).unwrap())
    }

    #[test]
    fn a_pattern_matches_whole_parts_however_the_source_is_spelled() {
        for (pattern, source) in [
            ("*", "a.wasm"),
            ("oci://r.test", "oci://R.TEST.:443/a/b:1"),
            ("oci://r.test/a/", "oci://r.test/a/b"),
            ("oci://r.test/a/*", "oci://r.test/a/b"),
            ("oci://docker.io/a", "oci://index.docker.io/a/b"),
            ("https://h.test/a", "https://h.test:443//%61/b.wasm"),
            ("pypi:A_b", "pypi:a.b==1"),
            ("npm:@a", "npm:@a/b@1"),
            ("npm:", "npm:b"),
        ] {
            assert!(applies(pattern, source), "{pattern} {source}");
        }
        for source in ["oci://r.test/ab", "oci://r.test:5000/a", "oci://r.test.evil/a", "https://r.test/a"] {
            assert!(!applies("oci://r.test/a", source), "{source}");
        }
    }

    #[test]
    fn a_pattern_that_could_match_nothing_is_refused() {
        for pattern in [
            "",
            "r.test/a",
            "r.test:5000/a",
            "oci://r.test/a:1",
            "oci://r.test/A",
            "oci://*.test",
            "oci://r/a*",
            "pypi:a==1",
            "npm:é",
        ] {
            assert_eq!(parse_pattern(pattern), None, "{pattern}");
        }
    }
}
