//! A request as the host holds it, the limits on messages, and the ways in which a request fails.

use std::fmt;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use crate::tool::text;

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

/// Why a request has no response. The guest sees the text.
#[derive(Debug)]
pub(super) enum Failure {
    /// The plugin's grants do not allow the request.
    Denied(String),
    Failed(String),
}

impl Failure {
    /// `what` is "request" or "response".
    pub fn body_too_large(what: &str) -> Failure {
        Failure::Failed(format!("the {what}'s body exceeded the limit of {}", text::size(MAX_BODY)))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Denied(cause) => write!(f, "request denied: {cause}"),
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
pub(super) async fn read_body<B>(body: B, what: &str) -> Result<Bytes, Failure>
where
    B: http_body::Body<Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
{
    match Limited::new(body, MAX_BODY).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Failure::body_too_large(what)),
        Err(error) => Err(Failure::Failed(format!("the {what}'s body ended early: {error}"))),
    }
}
