//! Decides whether a granted host, with its methods and paths, allows a request.

use std::fmt;
use std::str::FromStr;

use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use url::{Host, Url};

use crate::tool::{Problem, text};

/// The requests that a plugin may make to one host, or to a family of hosts.
///
/// Parse one from `api.example.com`, `*.example.org` (any subdomain), `http://127.0.0.1:8080` or `*`
/// (any host). The scheme defaults to https, and the port to the scheme's usual port.
///
/// ```
/// use toolcrib::HostGrant;
///
/// let grant = "git.example.com".parse::<HostGrant>()?.methods(["GET"])?.paths(["/repos/acme/"])?;
/// assert!(grant.permits("GET", "https://git.example.com/repos/acme/site"));
/// assert!(!grant.permits("GET", "https://git.example.com/repos/acme/../other"));
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostGrant {
    is_tls: bool,
    hosts: Hosts,
    port: u16,
    methods: Option<Vec<Method>>,
    paths: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    One(Host),
    /// The names that end in this suffix, which starts with a dot.
    Subdomains(String),
    Any,
}

impl FromStr for HostGrant {
    type Err = Problem;

    fn from_str(written: &str) -> Result<HostGrant, Problem> {
        let refuse = |cause: &dyn fmt::Display| {
            Problem::config(format_args!("`{}` is not a host: {cause}", text::without_secrets(written)))
                .with_help("write it as `api.example.com`, `*.example.org` or `http://127.0.0.1:8080`, and put paths in `paths`")
        };
        let (scheme, rest) = written.trim().split_once("://").unwrap_or(("https", written.trim()));
        // With `x` in place of the `*`, the URL parser can check and normalise the rest.
        let starred =
            rest.strip_prefix('*').filter(|rest| rest.is_empty() || rest.starts_with(['.', ':', '/']));
        let url =
            Url::parse(&format!("{scheme}://{}", starred.map_or(rest.to_owned(), |rest| format!("x{rest}"))))
                .map_err(|error| refuse(&error).with_source(error))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refuse(&"only http and https can be granted"));
        }
        if url.as_str() != format!("{}/", url.origin().ascii_serialization()) {
            return Err(refuse(&"it has a path, a query or a user name"));
        }
        let hosts = match (host_of(&url), starred) {
            (Some(Host::Domain(name)), _) if name.contains(['*', ',']) => {
                return Err(refuse(&"it contains a misplaced `*` or `,`"));
            }
            (Some(Host::Domain(name)), _) if name.split('.').any(str::is_empty) => {
                return Err(refuse(&"it has an extra dot"));
            }
            // A template such as `*.${DOMAIN}` gives `*.` if the variable is unset. That must not mean any host.
            (_, Some(_)) if url.host_str() == Some("x.") => return Err(refuse(&"no name follows `*.`")),
            (Some(Host::Domain(name)), Some(_)) if name == "x" => Hosts::Any,
            (Some(Host::Domain(name)), Some(_)) => Hosts::Subdomains(name[1..].to_owned()),
            (Some(host), None) => Hosts::One(host),
            _ => return Err(refuse(&"it has no host name")),
        };
        Ok(HostGrant {
            is_tls: url.scheme() == "https",
            hosts,
            port: url.port_or_known_default().unwrap_or_default(),
            methods: None,
            paths: None,
        })
    }
}

impl HostGrant {
    /// Allows only these methods.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if one is not a method, or is CONNECT or TRACE.
    pub fn methods(self, methods: impl IntoIterator<Item = impl AsRef<str>>) -> Result<HostGrant, Problem> {
        let parse = |name: &str| {
            let method = Method::from_bytes(name.trim().to_ascii_uppercase().as_bytes())
                .ok()
                .filter(|method| is_grantable(method) && method != "*");
            method.ok_or_else(|| {
                Problem::config(format_args!(
                    "`{}` is not a method that can be granted",
                    text::without_secrets(name)
                ))
            })
        };
        Ok(HostGrant {
            methods: Some(methods.into_iter().map(|name| parse(name.as_ref())).collect::<Result<_, _>>()?),
            ..self
        })
    }

    /// Allows only these paths and those below them. `/repos/acme` covers `/repos/acme/site`, and
    /// not `/repos/acme-two`.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if a path does not start with `/`, contains
    /// `*`, `?` or `#`, or has an encoded `..` in it.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Result<HostGrant, Problem> {
        let parse = |path: &str| {
            let url = Url::parse(&format!("http://host{path}"))
                .ok()
                .filter(|_| path.starts_with('/') && !path.contains(['?', '#', '*']));
            url.and_then(|url| normalised(url.path())).ok_or_else(|| {
                Problem::config(format_args!("`{path}` is not a path that can be granted"))
                    .with_help("write its start, such as `/repos/acme/`, with no `*` or query")
            })
        };
        Ok(HostGrant {
            paths: Some(paths.into_iter().map(|path| parse(path.as_ref())).collect::<Result<_, _>>()?),
            ..self
        })
    }

    /// Whether this grant allows a request. The host may still deny it for having a private address.
    pub fn permits(&self, method: &str, url: &str) -> bool {
        Method::from_str(method)
            .ok()
            .zip(Url::parse(url).ok())
            .is_some_and(|(method, url)| self.permits_parsed(&method, &url))
    }

    /// Whether this grant includes every host that `other` does. Methods and paths are ignored.
    pub(crate) fn covers(&self, other: &HostGrant) -> bool {
        let covers_hosts = match (&self.hosts, &other.hosts) {
            (_, Hosts::One(host)) => self.hosts.include(host),
            (Hosts::Subdomains(wider), Hosts::Subdomains(narrower)) => narrower.ends_with(wider),
            (hosts, _) => *hosts == Hosts::Any,
        };
        covers_hosts && (self.is_tls, self.port) == (other.is_tls, other.port)
    }

    pub(super) fn permits_parsed(&self, method: &Method, url: &Url) -> bool {
        self.permits_origin(url)
            && self.methods.as_ref().map_or(is_grantable(method), |methods| methods.contains(method))
            && self.permits_path(url)
    }

    pub(super) fn permits_origin(&self, url: &Url) -> bool {
        url.scheme() == self.scheme()
            && url.port_or_known_default() == Some(self.port)
            && host_of(url).is_some_and(|host| self.hosts.include(&host))
    }

    pub(super) fn permits_path(&self, url: &Url) -> bool {
        let is_below = |path: &str, start: &String| {
            path.strip_prefix(start)
                .is_some_and(|rest| start.ends_with('/') || rest.is_empty() || rest.starts_with('/'))
        };
        self.paths.as_ref().is_none_or(|starts| {
            normalised(url.path()).is_some_and(|path| starts.iter().any(|start| is_below(&path, start)))
        })
    }

    /// Whether the operator granted an IP address, which is then allowed even if it is private.
    pub(super) fn is_ip_address(&self) -> bool {
        matches!(self.hosts, Hosts::One(Host::Ipv4(_) | Host::Ipv6(_)))
    }

    pub(super) fn is_any_host(&self) -> bool {
        self.hosts == Hosts::Any
    }

    fn scheme(&self) -> &'static str {
        if self.is_tls { "https" } else { "http" }
    }
}

impl Hosts {
    fn include(&self, host: &Host) -> bool {
        match (self, host) {
            (Hosts::One(one), host) => one == host,
            (Hosts::Subdomains(end), Host::Domain(name)) => name.len() > end.len() && name.ends_with(end),
            (hosts, _) => *hosts == Hosts::Any,
        }
    }
}

impl fmt::Display for HostGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_tls { "" } else { "http://" })?;
        match &self.hosts {
            Hosts::One(host) => write!(f, "{host}")?,
            Hosts::Subdomains(end) => write!(f, "*{end}")?,
            Hosts::Any => f.write_str("*")?,
        }
        if self.port != if self.is_tls { 443 } else { 80 } {
            write!(f, ":{}", self.port)?;
        }
        let methods = self.methods.iter().flatten().map(Method::as_str);
        match methods.chain(self.paths.iter().flatten().map(String::as_str)).collect::<Vec<_>>() {
            limits if limits.is_empty() => Ok(()),
            limits => write!(f, " ({})", limits.join(" ")),
        }
    }
}

/// CONNECT opens a tunnel that no grant describes, and TRACE echoes a secret by design.
fn is_grantable(method: &Method) -> bool {
    !["CONNECT", "TRACE"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name))
}

fn host_of(url: &Url) -> Option<Host> {
    Some(match url.host()? {
        Host::Domain(name) => Host::Domain(name.strip_suffix('.').unwrap_or(name).to_owned()),
        address => address.to_owned(),
    })
}

/// Decodes each segment of `path`, from which the URL parser has already removed `.` and `..`.
///
/// Returns `None` if a careless server could still find a `..` in it, by decoding it repeatedly or by
/// splitting it at `;` or `\`.
fn normalised(path: &str) -> Option<String> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let is_parent =
        |segment: &str| segment.trim_end_matches(|c: char| c.is_whitespace() || c.is_control()) == "..";
    let fully_decoded = decode(&decode(&decode(path)));
    if fully_decoded != decode(&fully_decoded) || fully_decoded.split(['/', '\\', ';', '\0']).any(is_parent) {
        return None;
    }
    // A lossy decoding would make `%FE` and `%FF` the same segment.
    let normalise = |segment: &str| match String::from_utf8(percent_decode_str(segment).collect()) {
        Ok(text) => text.replace('%', "%25").replace('/', "%2F"),
        Err(error) => percent_encode(error.as_bytes(), NON_ALPHANUMERIC).to_string(),
    };
    Some(path.split('/').map(normalise).collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_with_an_empty_label_is_refused() {
        for written in ["a.example..", ".example.org", "a..example", ".", "*.", "*..", "*.:8443", "*.\u{ad}"]
        {
            assert!(written.parse::<HostGrant>().is_err(), "{written}");
        }
        for (written, shown) in
            [("a.example.", "a.example"), ("*.example.", "*.example"), ("x.", "x"), ("*:1", "*:1")]
        {
            assert_eq!(written.parse::<HostGrant>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn paths_that_are_not_utf8_are_told_apart() {
        let grant = "a.example".parse::<HostGrant>().unwrap().paths(["/caf%E9"]).unwrap();
        let permits = |path| grant.permits("GET", &format!("https://a.example{path}"));
        assert_eq!(
            ["/caf%e9/x", "/caf%E8", "/caf%EF%BF%BD", "/caf%25E9"].map(permits),
            [true, false, false, false]
        );
    }
}
