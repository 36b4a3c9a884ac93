//! The one way out: checks each request and each redirect, adds secrets, and masks the answer.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Response, StatusCode};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::Url;

use super::MAX_BODY;
use crate::sandbox::instance::Policy;
use crate::tool::text;

/// Most requests in one call, refused ones and redirects included.
const MAX_REQUESTS: usize = 100;
/// Most of one call's requests under way at once. Each holds a socket and up to two bodies.
const MAX_AT_ONCE: usize = 6;
/// Most bytes of responses in one call. A guest need not read them, and the host holds them until it does.
const MAX_RECEIVED: usize = 128 << 20;
const MAX_REDIRECTS: usize = 10;
const MAX_URL: usize = 16 << 10;
const USER_AGENT: &str = concat!("toolcrib/", env!("CARGO_PKG_VERSION"));

pub(super) struct Gate {
    policy: Arc<Policy>,
    requests: AtomicUsize,
    received: AtomicUsize,
    turns: Semaphore,
}

pub(super) struct Request {
    pub method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// Why a request has no response, in words for the guest.
#[derive(Debug)]
pub(super) enum Failure {
    Denied(String),
    Failed(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Denied(cause) => write!(f, "request denied: {cause}"),
            Failure::Failed(cause) => f.write_str(cause),
        }
    }
}

/// Headers that frame or route a request. From a guest they could reach another site at the same
/// address, smuggle a second request, or turn a granted method or path into another.
pub(in crate::sandbox) fn is_the_hosts_own(name: &HeaderName) -> bool {
    let framing = [
        "host",
        "connection",
        "keep-alive",
        "content-length",
        "transfer-encoding",
        "te",
        "trailer",
        "upgrade",
        "expect",
    ];
    let rerouting = [
        "x-http-method-override",
        "x-http-method",
        "x-method-override",
        "x-original-url",
        "x-rewrite-url",
        "x-forwarded-host",
    ];
    framing.contains(&name.as_str())
        || rerouting.contains(&name.as_str())
        || name.as_str().starts_with("proxy-")
}

impl Gate {
    pub fn new(policy: Arc<Policy>) -> Gate {
        Gate {
            policy,
            requests: AtomicUsize::new(0),
            received: AtomicUsize::new(0),
            turns: Semaphore::new(MAX_AT_ONCE),
        }
    }

    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    pub async fn send(&self, request: Request) -> Result<Response<Bytes>, Failure> {
        self.follow(request).await.map_err(|mut failure| {
            let (Failure::Denied(cause) | Failure::Failed(cause)) = &mut failure;
            self.policy.mask.string(cause);
            failure
        })
    }

    async fn follow(
        &self,
        Request { mut method, url, mut headers, mut body }: Request,
    ) -> Result<Response<Bytes>, Failure> {
        if body.len() > MAX_BODY {
            return Err(super::too_large("request"));
        }
        let mut url = parse(None, &url)?;
        let reserved: Vec<_> = headers.keys().filter(|name| is_the_hosts_own(name)).cloned().collect();
        reserved.iter().for_each(|name| drop(headers.remove(name)));
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));

        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&method, &url, headers.clone(), body.clone()).await?;
            let is_redirect = matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308);
            // The response is masked already, so a secret that the server echoes here goes no further.
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else {
                return Ok(response);
            };
            let next = parse(Some(&url), &String::from_utf8_lossy(location.as_bytes()))?;
            if next.origin() != url.origin() {
                headers.remove(header::AUTHORIZATION);
                headers.remove(header::COOKIE);
            }
            let becomes_get = match response.status() {
                StatusCode::SEE_OTHER => method != Method::HEAD,
                StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => method == Method::POST,
                _ => false,
            };
            if becomes_get {
                (method, body) = (Method::GET, Bytes::new());
                headers.remove(header::CONTENT_TYPE);
            }
            url = next;
        }
        Err(Failure::Failed(format!("the request exceeded the limit of {MAX_REDIRECTS} redirects")))
    }

    async fn exchange(
        &self,
        method: &Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Bytes>, Failure> {
        let Policy { grants, network, .. } = &*self.policy;
        if self.requests.fetch_add(1, Ordering::Relaxed) >= MAX_REQUESTS {
            return Err(Failure::Failed(format!("the call exceeded the limit of {MAX_REQUESTS} requests")));
        }
        let matching: Vec<_> = grants.hosts.iter().filter(|grant| grant.allows(method, url)).collect();
        if matching.is_empty() {
            let (origin, path) = (url.origin().ascii_serialization(), text::one_line(url.path(), 200));
            self.advise(format_args!(
                "{method} {origin}{path}; to allow it, add \"{origin}\" to its `hosts`"
            ));
            return Err(Failure::Denied(format!("this plugin is not allowed to {method} {origin}{path}")));
        }
        let may_be_private = grants.allow_private || matching.iter().any(|grant| grant.is_literal());

        let mut target = url.clone();
        let secrets: Vec<_> =
            grants.secrets.iter().filter(|secret| secret.host().allows(method, url)).collect();
        secrets.iter().for_each(|secret| secret.add_to(&mut target, &mut headers));
        if !secrets.is_empty() {
            // A secret cannot be found in a compressed body.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let response =
            network.send(method, &target, headers, body, may_be_private).await.inspect_err(|failure| {
                if let Failure::Denied(cause) = failure {
                    self.advise(format_args!(
                        "a request, because {cause}; to allow it, set its `allow_private`"
                    ));
                }
            })?;

        let size = response.body().len();
        if self.received.fetch_add(size, Ordering::Relaxed) + size > MAX_RECEIVED {
            return Err(Failure::Failed(format!(
                "the call's responses exceeded the limit of {}",
                text::size(MAX_RECEIVED)
            )));
        }
        if !secrets.is_empty()
            && size > 0
            && response.headers().get_all(header::CONTENT_ENCODING).iter().any(|coding| coding != "identity")
        {
            return Err(Failure::Failed(
                "the response is compressed, so it cannot be checked for secrets".into(),
            ));
        }
        Ok(self.masked(response))
    }

    fn masked(&self, response: Response<Bytes>) -> Response<Bytes> {
        let mask = &self.policy.mask;
        if mask.is_empty() {
            return response;
        }
        let (mut head, mut body) = response.into_parts();
        let clean = |(name, value): (&HeaderName, &HeaderValue)| {
            let name = HeaderName::from_bytes(&mask.bytes(name.as_ref())).ok()?;
            Some((name, HeaderValue::from_bytes(&mask.bytes(value.as_bytes())).ok()?))
        };
        head.headers = head.headers.iter().filter_map(clean).collect();
        if let std::borrow::Cow::Owned(masked) = mask.bytes(&body) {
            head.headers.insert(header::CONTENT_LENGTH, masked.len().into());
            body = masked.into();
        }
        Response::from_parts(head, body)
    }

    /// Tells the operator, and not the model, how to widen a grant.
    fn advise(&self, advice: fmt::Arguments) {
        tracing::warn!(
            "plugin `{}` was denied {}",
            self.policy.id,
            self.policy.mask.text(&advice.to_string())
        );
    }
}

fn parse(base: Option<&Url>, text: &str) -> Result<Url, Failure> {
    let invalid = |cause: &dyn fmt::Display| {
        Failure::Failed(format!("`{}` is not a usable URL: {cause}", text::one_line(text, 200)))
    };
    if text.len() > MAX_URL {
        return Err(invalid(&format_args!("it is longer than {}", text::size(MAX_URL))));
    }
    match Url::options().base_url(base).parse(text).map_err(|error| invalid(&error))? {
        url if !matches!(url.scheme(), "http" | "https") => Err(invalid(&"only http and https are allowed")),
        url if !url.username().is_empty() || url.password().is_some() => {
            Err(invalid(&"a user name or password belongs in a header"))
        }
        url => Ok(url),
    }
}
