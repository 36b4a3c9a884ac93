//! Access control for the HTTP server: its settings, and the checks of `Host`, `Origin` and who is asking.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use http::uri::Authority;
use http::{HeaderMap, header};
use url::{Origin, Url};

use super::auth::{Rejection, TokenDigest, bearer_token};
use super::live::Live;
use crate::tool::{Problem, User};

/// Settings for [`Server::http`](crate::mcp::Server::http). The default suits a loopback address.
///
/// ```
/// use toolcrib::mcp::HttpOptions;
///
/// let options = HttpOptions::default().token("5f1c0d…").allow_host("tools.example.com");
/// assert!(HttpOptions::default().check(([0, 0, 0, 0], 8000).into()).is_err());
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct HttpOptions {
    token: Option<String>,
    hosts: Vec<String>,
    origins: Vec<String>,
    pub(super) max_connections: usize,
    pub(super) shutdown_delay: Duration,
    pub(crate) live: Option<Live>,
}

impl Default for HttpOptions {
    fn default() -> HttpOptions {
        HttpOptions {
            token: None,
            hosts: Vec::new(),
            origins: Vec::new(),
            max_connections: 1024,
            shutdown_delay: Duration::ZERO,
            live: None,
        }
    }
}

impl HttpOptions {
    /// Requires `Authorization: Bearer TOKEN` on every route but `/health` and `/ready`. An address other
    /// than loopback needs one, or [users](HttpOptions::configuration). With users, it opens only the metrics.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> HttpOptions {
        HttpOptions { token: Some(token.into()), ..self }
    }

    /// Accepts this name in the `Host` header, on any port unless it includes one. `localhost` and
    /// loopback addresses are always accepted. A listener that is not on loopback also accepts any IP address.
    #[must_use]
    pub fn allow_host(mut self, host: impl Into<String>) -> HttpOptions {
        self.hosts.push(host.into());
        self
    }

    /// Lets web pages from this origin, such as `https://app.example.com`, use the server. Requests
    /// from other pages are refused.
    #[must_use]
    pub fn allow_origin(mut self, origin: impl Into<String>) -> HttpOptions {
        self.origins.push(origin.into());
        self
    }

    /// Sets the maximum number of open connections, 1,024 by default. They also take at most three
    /// quarters of the [`Budget`](crate::Budget)'s descriptors. A further one waits briefly, and then gets status 503.
    #[must_use]
    pub fn max_connections(self, count: usize) -> HttpOptions {
        HttpOptions { max_connections: count, ..self }
    }

    /// Goes on serving for this long after shutdown begins, while `/ready` gives 503, so that a load balancer can
    /// stop sending requests first. By default there is no delay.
    #[must_use]
    pub fn shutdown_delay(self, delay: Duration) -> HttpOptions {
        HttpOptions { shutdown_delay: delay, ..self }
    }

    /// Checks that these settings are valid and safe for a listener on `address`.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ProblemKind::Config) if `address` is not loopback and there is neither a token nor
    /// users, the token is empty or contains a control character, a user's token cannot be read, a host or an
    /// origin is malformed, or the connection limit is 0.
    pub fn check(&self, address: SocketAddr) -> Result<(), Problem> {
        Guard::new(self, address).map(drop)
    }
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions")
            .field("token", &self.token.as_ref().map(|_| "…"))
            .field("hosts", &self.hosts)
            .field("origins", &self.origins)
            .field("max_connections", &self.max_connections)
            .field("shutdown_delay", &self.shutdown_delay)
            .finish()
    }
}

/// The validated settings, which check each request.
pub struct Guard {
    token: Option<TokenDigest>,
    pub live: Live,
    hosts: Vec<Authority>,
    origins: Vec<String>,
    is_loopback: bool,
}

impl Guard {
    pub fn new(options: &HttpOptions, address: SocketAddr) -> Result<Guard, Problem> {
        let invalid = |message: String, help: &str| Problem::config(message).with_help(help);
        let is_loopback = address.ip().to_canonical().is_loopback();
        // A token read from a file often ends in a line feed, which a header cannot contain.
        let token = options.token.as_deref().map(str::trim);
        let live = options.live.clone().unwrap_or_default();
        if let Some(problem) = live.problems().into_iter().next() {
            return Err(problem);
        }
        if live.authenticator().is_some_and(|users| users.logins.is_empty()) {
            let message =
                "the configuration has users or roles, but no way to authenticate a user".to_owned();
            return Err(invalid(message, "give each user a `token`, or add [auth.oidc] or [auth.proxy]"));
        }
        if token.is_none() && !is_loopback && live.authenticator().is_none() {
            let message = format!("serving on {address} needs a token, because other machines can reach it");
            return Err(invalid(
                message,
                "set one (for the command, in TOOLCRIB_TOKEN), configure users, or listen on 127.0.0.1",
            ));
        }
        if token.is_some_and(|token| token.is_empty() || token.contains(char::is_control)) {
            let message = "the token is empty or contains a control character".to_owned();
            return Err(invalid(message, "make one with `openssl rand -hex 32`"));
        }
        if options.max_connections == 0 {
            return Err(invalid("the limit on connections is 0".to_owned(), "allow at least one"));
        }
        let host = |host: &String| {
            let help = "write a name with an optional port, such as `tools.example.com`";
            let not_a_host = || invalid(format!("`{host}` is not a host"), help);
            if host.contains(['@', '*']) {
                return Err(not_a_host());
            }
            host.parse::<Authority>().map_err(|error| not_a_host().with_source(error))
        };
        let origin = |origin: &String| {
            let help = "write a scheme, a host and an optional port, such as `https://app.example.com`";
            normalize_origin(origin).ok_or_else(|| invalid(format!("`{origin}` is not an origin"), help))
        };
        Ok(Guard {
            token: token.map(TokenDigest::of),
            live,
            hosts: options.hosts.iter().map(host).collect::<Result<_, _>>()?,
            origins: options.origins.iter().map(origin).collect::<Result<_, _>>()?,
            is_loopback,
        })
    }

    /// Checks `Host` (against DNS rebinding) and `Origin`.
    pub fn check_host_and_origin(&self, headers: &HeaderMap) -> Result<(), Rejection> {
        let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(host) = host.filter(|host| self.allows_host(host)) else {
            return Err(Rejection::Forbidden(
                "this Host is not allowed; the operator can add it with --allow-host",
            ));
        };
        let Some(sent) = headers.get(header::ORIGIN) else { return Ok(()) };
        // The server has no pages, so its own origin can only come from a client that is not a browser.
        let is_own = |origin: &String| normalize_origin(&format!("http://{host}")).as_ref() == Some(origin);
        match sent.to_str().ok().and_then(normalize_origin) {
            Some(origin) if self.origins.contains(&origin) || is_own(&origin) => Ok(()),
            _ => Err(Rejection::Forbidden(
                "this Origin is not allowed; the operator can add it with --allow-origin",
            )),
        }
    }

    fn allows_host(&self, host: &Authority) -> bool {
        let is_listed = |allowed: &Authority| {
            allowed.host().eq_ignore_ascii_case(host.host())
                && allowed.port_u16().is_none_or(|port| host.port_u16() == Some(port))
        };
        // DNS rebinding needs a name, so an IP address is safe. Probes and metrics scrapers use one.
        let is_safe = match host.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.is_loopback,
            Err(_) => host.host().eq_ignore_ascii_case("localhost"),
        };
        let is_resource = || {
            let name = self.live.authenticator()?.logins.oidc.as_ref()?.resource_url.host_str()?.to_owned();
            Some(name.eq_ignore_ascii_case(host.host()))
        };
        is_safe || self.hosts.iter().any(is_listed) || is_resource() == Some(true)
    }

    /// Returns the request's user, if the server has users. The operator's token stands for none, so with users
    /// it is good only `for_operator`.
    pub async fn admit(
        &self,
        headers: &HeaderMap,
        peer: IpAddr,
        for_operator: bool,
    ) -> Result<Option<User>, Rejection> {
        let is_operator = || self.token.is_some() && bearer_token(headers).map(TokenDigest::of) == self.token;
        match (self.live.authenticator(), self.token) {
            (Some(users), token) if !for_operator || token.is_none() => match users.user(headers, peer).await
            {
                Err(_) if is_operator() => {
                    Err(Rejection::invalid("with users, the operator's token opens only /metrics"))
                }
                outcome => outcome.map(Some),
            },
            (_, None) => Ok(None),
            _ if is_operator() => Ok(None),
            _ if bearer_token(headers).is_none() => Err(Rejection::NoCredentials),
            (Some(_), _) => Err(Rejection::invalid("this route needs the operator's token")),
            (None, _) => Err(Rejection::UNKNOWN_TOKEN),
        }
    }
}

/// Normalizes an origin, so that two can be compared.
fn normalize_origin(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.path(), "" | "/") && !text.contains('*'))?;
    match url.origin() {
        // Browser extensions and desktop applications have schemes of their own.
        Origin::Opaque(_) => url.has_host().then(|| url.as_str().trim_end_matches('/').to_owned()),
        origin => Some(origin.ascii_serialization()),
    }
}
