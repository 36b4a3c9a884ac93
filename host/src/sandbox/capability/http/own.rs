//! Requests that come through toolcrib's own `http` interface.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response};
use tokio_util::task::AbortOnDropHandle;

use super::gate::{Gate, MAX_REQUESTS};
use super::message::{Failure, MAX_HEADERS, Options, Request, Timeouts};
use crate::admission::Charge;
use crate::sandbox::capability::bindings::toolcrib::plugin::http as wit;
use crate::tool::{Error, text};

/// The maximum total size of one call's outstanding requests. The host holds each until it is sent.
const MAX_OUTSTANDING_BYTES: usize = 128 << 20;
/// The maximum number of outstanding requests. It is above `MAX_REQUESTS`, so that a guest that starts
/// too many sees those fail one by one, and does not lose its whole call.
const MAX_OUTSTANDING: usize = 10 * MAX_REQUESTS;

/// The requests that the guest has started and not yet collected. Dropping one cancels it.
#[derive(Default)]
pub(super) struct Outstanding {
    requests: HashMap<u32, Started>,
    last_id: u32,
    charge: Option<Charge>,
}

struct Started {
    size: usize,
    task: AbortOnDropHandle<Result<Response<Bytes>, Failure>>,
}

impl Outstanding {
    pub fn start(&mut self, gate: Arc<Gate>, request: wit::Request, options: Options) -> Result<u32, Error> {
        let size = size(&request);
        if self.requests.len() >= MAX_OUTSTANDING {
            return Err(Error::too_many("outstanding requests", MAX_OUTSTANDING));
        }
        let total = self.requests.values().map(|started| started.size).sum::<usize>() + size;
        if total > MAX_OUTSTANDING_BYTES {
            return Err(Error::too_large("the size of its outstanding requests", MAX_OUTSTANDING_BYTES));
        }
        // The total is counted, because many small requests would each be too small to count.
        let charge = self.charge.get_or_insert_with(|| gate.account.memory());
        charge.resize_now(total)?;
        let task = tokio::spawn(async move { send(&gate, request, options).await });
        self.last_id = self.last_id.wrapping_add(1);
        self.requests.insert(self.last_id, Started { size, task: AbortOnDropHandle::new(task) });
        Ok(self.last_id)
    }

    pub async fn wait(&mut self, mut ids: Vec<u32>, timeout_ms: Option<u32>) -> Option<wit::Finished> {
        ids.truncate(MAX_OUTSTANDING);
        ids.retain(|id| self.requests.contains_key(id));
        if ids.is_empty() {
            return None;
        }
        let first = poll_fn(|waker| {
            let finished =
                ids.iter().find_map(|id| match Pin::new(&mut self.requests.get_mut(id)?.task).poll(waker) {
                    Poll::Ready(outcome) => Some((*id, outcome)),
                    Poll::Pending => None,
                });
            finished.map_or(Poll::Pending, Poll::Ready)
        });
        let (id, outcome) = match timeout_ms {
            Some(limit) => tokio::time::timeout(milliseconds(limit), first).await.ok()?,
            None => first.await,
        };
        self.cancel(id);
        let outcome = outcome.unwrap_or_else(|error| Err(Failure::Failed(error.to_string())));
        Some(wit::Finished { id, outcome: outcome.map(wit::Response::from).map_err(wit::Failure::from) })
    }

    pub fn cancel(&mut self, id: u32) {
        self.requests.remove(&id);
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
