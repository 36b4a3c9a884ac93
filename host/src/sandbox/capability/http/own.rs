//! Requests that come through toolcrib's own `http` interface.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response};

use super::gate::{Gate, MAX_REQUESTS};
use super::message::{Failure, MAX_HEADERS, Options, Request, Timeouts};
use crate::sandbox::capability::bindings::toolcrib::plugin::http as wit;
use crate::sandbox::capability::outstanding;
use crate::tool::{Error, text};

/// The maximum number of outstanding requests. It is above `MAX_REQUESTS`, so that a guest that starts
/// too many sees those fail one by one, and does not lose its whole call.
const MAX_OUTSTANDING: usize = 10 * MAX_REQUESTS;

/// The requests that the guest has started and not yet collected.
#[derive(Default)]
pub(super) struct Outstanding(outstanding::Outstanding<Result<Response<Bytes>, Failure>>);

impl Outstanding {
    pub fn start(&mut self, gate: Arc<Gate>, request: wit::Request, options: Options) -> Result<u32, Error> {
        let (account, size) = (gate.account.clone(), size(&request));
        self.0.start(("requests", MAX_OUTSTANDING), &account, size, async move {
            send(&gate, request, options).await
        })
    }

    pub async fn wait(&mut self, ids: Vec<u32>, timeout_ms: Option<u32>) -> Option<wit::Finished> {
        let (id, outcome) = self.0.wait(ids, timeout_ms).await?;
        let outcome = outcome.unwrap_or_else(|error| Err(Failure::Failed(error.to_string())));
        Some(wit::Finished { id, outcome: outcome.map(wit::Response::from).map_err(wit::Failure::from) })
    }

    pub fn cancel(&mut self, id: u32) {
        self.0.cancel(id);
    }
}

fn milliseconds(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

impl From<wit::Options> for Options {
    fn from(options: wit::Options) -> Options {
        let [connection, read] =
            [options.connect_timeout_ms, options.read_timeout_ms].map(|it| it.map(milliseconds));
        Options {
            timeouts: Timeouts { connection, head: read, body: read },
            returns_redirects: !options.follow_redirects,
            ..Options::default()
        }
    }
}

impl From<Failure> for wit::Failure {
    fn from(failure: Failure) -> wit::Failure {
        let kind = match failure {
            Failure::Denied(_) => wit::FailureKind::Denied,
            Failure::Timeout(..) => wit::FailureKind::Timeout,
            Failure::Failed(_) => wit::FailureKind::Failed,
        };
        wit::Failure { kind, message: failure.to_string() }
    }
}

pub(super) async fn send(
    gate: &Gate,
    request: wit::Request,
    options: Options,
) -> Result<Response<Bytes>, Failure> {
    let method = parse_method(&request.method)?;
    let headers = parse_headers(&request.headers)?;
    let _permit = gate.acquire().await;
    let request = Request { method, url: request.url, headers, body: request.body.into() };
    gate.send(request, options).await
}

impl From<Response<Bytes>> for wit::Response {
    fn from(response: Response<Bytes>) -> wit::Response {
        let (head, body) = response.into_parts();
        let to_text = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        wit::Response {
            status: head.status.as_u16(),
            headers: head.headers.iter().map(to_text).collect(),
            body: body.into(),
        }
    }
}

pub(super) fn size(request: &wit::Request) -> usize {
    let headers = request.headers.iter().map(field_size).sum::<usize>();
    request.method.len() + request.url.len() + headers + request.body.len()
}

/// Each field counts 32 extra bytes, as in HTTP/2, so that many empty fields reach a limit too.
fn field_size((name, value): &(String, String)) -> usize {
    name.len() + value.len() + 32
}

fn parse_method(name: &str) -> Result<Method, Failure> {
    let invalid = |_| Failure::Failed(format!("`{}` is not an HTTP method", text::one_line(name, 20)));
    Method::from_bytes(name.to_ascii_uppercase().as_bytes()).map_err(invalid)
}

fn parse_headers(fields: &[(String, String)]) -> Result<HeaderMap, Failure> {
    if fields.iter().map(field_size).sum::<usize>() > MAX_HEADERS {
        let limit = text::size(MAX_HEADERS);
        return Err(Failure::Failed(format!("the request's headers exceeded the limit of {limit}")));
    }
    let parse = |(name, value): &(String, String)| {
        let field = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        field.ok_or_else(|| {
            Failure::Failed(format!("the header `{}` has an invalid name or value", text::one_line(name, 60)))
        })
    };
    fields.iter().map(parse).collect()
}
