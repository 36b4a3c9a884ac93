//! A request as the host holds it, the limits on messages, and the ways in which a request fails.

use std::fmt;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method};
use http_body_util::BodyExt;

use crate::admission::Account;
use crate::tool::{Error, text};

/// The maximum size of a request's or a response's body. The host buffers the whole body, so that it
/// can send it again after a redirect, and can find a secret that is split across chunks.
pub const MAX_BODY: usize = 32 << 20;
/// The maximum size of one set of headers. A guest can hold many sets, all in host memory.
pub const MAX_HEADERS: usize = 32 << 10;

/// Headers that mark where a request ends. With these, a guest could smuggle a second request, or
/// reach another site at the same address.
const FRAMING_HEADERS: [&str; 9] = [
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
/// Headers that some servers obey in place of the method, path or host that was granted.
const REROUTING_HEADERS: [&str; 6] = [
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
    "x-forwarded-host",
];

pub(super) struct Request {
    pub method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// How the guest wants a request to be sent. By default it waits until the call's deadline, and the
/// host follows redirects.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub timeouts: Timeouts,
    pub returns_redirects: bool,
    /// Whether to decode even a content coding that the guest asked for.
    pub always_decodes: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Timeouts {
    pub connection: Option<Duration>,
    pub head: Option<Duration>,
    /// Applies to each part of the body, so a large download may take longer in all.
    pub body: Option<Duration>,
}

/// What a request is waiting for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wait {
    Connection,
    Head,
    Body,
}

impl Timeouts {
    pub async fn limit<T>(&self, wait: Wait, work: impl Future<Output = T>) -> Result<T, Failure> {
        let limit = match wait {
            Wait::Connection => self.connection,
            Wait::Head => self.head,
            Wait::Body => self.body,
        };
        match limit {
            Some(limit) => tokio::time::timeout(limit, work).await.map_err(|_| Failure::Timeout(wait, limit)),
            None => Ok(work.await),
        }
    }
}

/// Why a request has no response. The guest sees the text.
#[derive(Debug)]
pub(super) enum Failure {
    /// The plugin's grants do not allow the request.
    Denied(String),
    Timeout(Wait, Duration),
    Failed(String),
}

impl Failure {
    /// `what` is "request" or "response".
    pub fn body_too_large(what: &str) -> Failure {
        Failure::Failed(format!("the {what}'s body exceeded the limit of {}", text::size(MAX_BODY)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Failed(error.message().to_owned())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Denied(cause) => write!(f, "request denied: {cause}"),
            Failure::Timeout(wait, limit) => {
                let awaited = match wait {
                    Wait::Connection => "a connection",
                    Wait::Head => "the response",
                    Wait::Body => "the rest of the response",
                };
                write!(f, "the request timed out after waiting {limit:?} for {awaited}")
            }
            Failure::Failed(cause) => f.write_str(cause),
        }
    }
}

/// Whether only the host may set this header.
pub(super) fn is_reserved_header(name: &HeaderName) -> bool {
    let name = name.as_str();
    FRAMING_HEADERS.contains(&name) || REROUTING_HEADERS.contains(&name) || name.starts_with("proxy-")
}

/// Reads a whole body, up to `MAX_BODY`. `what` is "request" or "response".
pub(super) async fn read_body<B>(
    body: B,
    what: &str,
    timeouts: Timeouts,
    account: &Account,
) -> Result<Bytes, Failure>
where
    B: http_body::Body<Data = Bytes, Error: fmt::Display>,
{
    let (mut body, mut whole, mut charge) = (pin!(body), Vec::new(), account.memory());
    while let Some(frame) = timeouts.limit(Wait::Body, body.frame()).await? {
        let frame =
            frame.map_err(|error| Failure::Failed(format!("the {what}'s body ended early: {error}")))?;
        let part = frame.data_ref().map_or(&[][..], |data| data);
        if whole.len() + part.len() > MAX_BODY {
            return Err(Failure::body_too_large(what));
        }
        charge.resize(whole.len() + part.len()).await?;
        whole.extend_from_slice(part);
    }
    Ok(charge.hold(whole))
}
