//! Minimal URL handling.
//!
//! The `url` crate would add large Unicode tables to the plugin. It is not needed, because the host
//! parses and validates the URL of every request.

/// Turns what a model wrote into a URL to request: drops the fragment, escapes spaces, and adds
/// `https://` if there is no scheme.
pub fn normalise(url: &str) -> String {
    let url = url.trim().split('#').next().unwrap_or_default().replace(' ', "%20");
    if has_scheme(&url) && url.split_once(':').is_some_and(|(_, rest)| rest.starts_with("//")) {
        url
    } else {
        format!("https://{}", url.trim_start_matches('/'))
    }
}

/// Returns the absolute URL of a link on the page at `base`.
pub fn resolve(base: &str, link: &str) -> String {
    let (scheme, rest) = base.split_once("://").unwrap_or(("https", base));
    let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let path = path.split('?').next().unwrap_or_default();
    let (link_path, suffix) = link.split_at(link.find(['?', '#']).unwrap_or(link.len()));
    let path = match link_path {
        _ if has_scheme(link) => return link.to_owned(),
        _ if link.starts_with("//") => return format!("{scheme}:{link}"),
        "" => path.to_owned(),
        _ if link.starts_with('/') => link_path.to_owned(),
        _ => format!("{}/{link_path}", path.rsplit_once('/').unwrap_or_default().0),
    };
    format!("{scheme}://{host}/{}{suffix}", remove_dot_segments(&path))
}

fn has_scheme(url: &str) -> bool {
    url.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c)).starts_with(':')
}

/// Resolves the `.` and `..` segments of an absolute path, and returns it without its leading slash.
fn remove_dot_segments(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        segments.push("");
    }
    segments.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_host_gets_https() {
        assert_eq!(
            normalise("example.com:8443/a b?to=http://x"),
            "https://example.com:8443/a%20b?to=http://x"
        );
        assert_eq!(normalise("http://example.com"), "http://example.com");
    }

    #[test]
    fn each_kind_of_link_resolves() {
        for (link, expected) in [
            ("d", "http://example.com/a/b/d"),
            ("./d/?to=/../x", "http://example.com/a/b/d/?to=/../x"),
            ("..", "http://example.com/a/"),
            ("../../../d", "http://example.com/d"),
            ("/wiki/Help:Index", "http://example.com/wiki/Help:Index"),
            ("?page=2", "http://example.com/a/b/c?page=2"),
            ("//example.org/d", "http://example.org/d"),
            ("mailto:a@example.com", "mailto:a@example.com"),
        ] {
            assert_eq!(resolve("http://example.com/a/b/c?q=/x", link), expected);
        }
        assert_eq!(resolve("http://example.com", "d"), "http://example.com/d");
    }
}
