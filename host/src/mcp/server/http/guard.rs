//! Who may use the HTTP server: by which name, from which web page and with which token.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Request, StatusCode, header};
use subtle::ConstantTimeEq;
use url::{Origin, Url};

use super::{Response, empty, with_header};
use crate::mcp::digest_hex;
use crate::tool::{Problem, ProblemKind};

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
}

impl Default for HttpOptions {
    fn default() -> HttpOptions {
        HttpOptions { token: None, hosts: Vec::new(), origins: Vec::new(), max_connections: 1024 }
    }
}

impl HttpOptions {
    /// Asks for `Authorization: Bearer TOKEN` on every route but the health check. An address other
    /// than loopback needs one.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> HttpOptions {
        HttpOptions { token: Some(token.into()), ..self }
    }

    /// Accepts this name in the `Host` header, on any port unless one is written. `localhost` and
    /// loopback addresses are always accepted, and so is any IP address by a listener beyond loopback.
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

    /// Sets the most connections open at once, 1,024 by default. One more gets status 503.
    #[must_use]
    pub fn max_connections(self, count: usize) -> HttpOptions {
        HttpOptions { max_connections: count, ..self }
    }

    /// Says whether these settings are valid and safe for a listener on `address`.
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
            .finish()
    }
}

pub struct Guard {
    /// Digests have one length, so comparing them takes the same time for any token.
    token_digest: Option<String>,
    hosts: Vec<Authority>,
    origins: Vec<String>,
    is_loopback: bool,
}

impl Guard {
    pub fn new(options: &HttpOptions, address: SocketAddr) -> Result<Guard, Problem> {
        let wrong = |message: String, help: &str| Problem::new(ProblemKind::Config, message).with_help(help);
        let is_loopback = address.ip().to_canonical().is_loopback();
        // A token read from a file often ends in a line feed, which no header can.
        let token = options.token.as_deref().map(str::trim);
        if token.is_none() && !is_loopback {
            let message = format!("serving on {address} needs a token, because other machines can reach it");
            return Err(wrong(
                message,
                "set one (for the command, in TOOLCRIB_TOKEN), or listen on 127.0.0.1",
            ));
        }
        if token.is_some_and(|token| token.is_empty() || token.contains(char::is_control)) {
            let message = "the token is empty or holds a control character".to_owned();
            return Err(wrong(message, "make one with `openssl rand -hex 32`"));
        }
        if options.max_connections == 0 {
            return Err(wrong("the limit on connections is 0".to_owned(), "allow at least one"));
        }
        let host = |host: &String| {
            let parsed = host.parse::<Authority>().ok().filter(|_| !host.contains(['@', '*']));
            let help = "write a name and perhaps a port, such as `tools.example.com`";
            parsed.ok_or_else(|| wrong(format!("`{host}` is not a host"), help))
        };
        let origin = |origin: &String| {
            let help = "write a scheme, a host and perhaps a port, such as `https://app.example.com`";
            origin_of(origin).ok_or_else(|| wrong(format!("`{origin}` is not an origin"), help))
        };
        Ok(Guard {
            token_digest: token.map(digest_hex),
            hosts: options.hosts.iter().map(host).collect::<Result<_, _>>()?,
            origins: options.origins.iter().map(origin).collect::<Result<_, _>>()?,
            is_loopback,
        })
    }

    /// Checks `Host` and `Origin`, and returns the origin of the page that asks, if one does.
    pub fn admit<B>(&self, request: &Request<B>) -> Result<Option<HeaderValue>, &'static str> {
        let headers = request.headers();
        let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(host) = host.filter(|host| self.allows(host)) else {
            return Err("this Host is not allowed; the operator can add it with --allow-host");
        };
        let Some(sent) = headers.get(header::ORIGIN) else { return Ok(None) };
        // The server has no pages, so its own origin is a client that fills the header in.
        let is_own = |origin: &String| origin_of(&format!("http://{host}")).as_ref() == Some(origin);
        match sent.to_str().ok().and_then(origin_of) {
            Some(origin) if self.origins.contains(&origin) || is_own(&origin) => Ok(Some(sent.clone())),
            _ => Err("this Origin is not allowed; the operator can add it with --allow-origin"),
        }
    }

    fn allows(&self, host: &Authority) -> bool {
        let is_listed = |allowed: &Authority| {
            allowed.host().eq_ignore_ascii_case(host.host())
                && allowed.port_u16().is_none_or(|port| host.port_u16() == Some(port))
        };
        // Only a name can be rebound, and probes and scrapers come by address.
        let is_safe = match host.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.is_loopback,
            Err(_) => host.host().eq_ignore_ascii_case("localhost"),
        };
        is_safe || self.hosts.iter().any(is_listed)
    }

    pub fn is_authorized(&self, headers: &HeaderMap) -> bool {
        let Some(expected) = &self.token_digest else { return true };
        let sent = headers.get(header::AUTHORIZATION).and_then(|value| str::from_utf8(value.as_bytes()).ok());
        sent.and_then(|sent| sent.split_once(' ')).is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && digest_hex(token.trim()).as_bytes().ct_eq(expected.as_bytes()).into()
        })
    }
}

/// An origin in one spelling, so that two can be compared.
fn origin_of(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.path(), "" | "/") && !text.contains('*'))?;
    match url.origin() {
        // A browser extension's or a desktop application's.
        Origin::Opaque(_) => url.has_host().then(|| url.as_str().trim_end_matches('/').to_owned()),
        origin => Some(origin.ascii_serialization()),
    }
}

/// The answer to a browser that asks what a page, already admitted, may send.
pub fn preflight(asked: &HeaderMap) -> Response {
    let methods = "GET, POST, DELETE";
    let mut response =
        with_header(empty(StatusCode::NO_CONTENT), header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    if let Some(names) = asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
    }
    response
}

/// Lets a page of `origin` read a response.
pub fn share_with(origin: HeaderValue, headers: &mut HeaderMap) {
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("mcp-session-id"));
    headers.append(header::VARY, HeaderValue::from_static("origin"));
}
