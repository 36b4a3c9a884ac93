//! Requests that come through `wasi:http`.
//!
//! That interface has no way to decline a redirect, and some clients discard its errors. So a guest may
//! list options in the header `toolcrib-options`, which is not sent on. docs/writing-tools.md describes them.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use tokio::sync::oneshot;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::gate::Gate;
use super::message::{Failure, Options, Request, Timeouts, Wait, read_body};

const OPTIONS_HEADER: &str = "toolcrib-options";
const FAILURE_HEADER: &str = "toolcrib-failure";

/// Routes requests to the gate, in place of wasmtime's default of allowing everything.
pub(super) struct Hooks {
    pub gate: Arc<Gate>,
    /// Stops the request that has the option `id=N`. The JavaScript engine never drops an aborted request,
    /// which would otherwise count as in progress until its server answers.
    cancellers: HashMap<u32, oneshot::Sender<()>>,
}

impl Hooks {
    pub fn new(gate: Gate) -> Hooks {
        Hooks { gate: Arc::new(gate), cancellers: HashMap::new() }
    }
}

type Finished = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        timeouts: Option<RequestOptions>,
        _: Finished,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Finished), Error>> + Send> {
        let (mut head, body) = request.into_parts();
        if let Some(id) = number_option(&head.headers, "cancel=") {
            if let Some(canceller) = self.cancellers.remove(&id) {
                // This fails only if the request has finished.
                let _ = canceller.send(());
            }
            return Box::new(async { Ok(finished(Response::default())) });
        }
        let (canceller, cancelled) = oneshot::channel();
        if let Some(id) = number_option(&head.headers, "id=") {
            // Forgetting the finished requests bounds the map by the guest's limit on resources.
            self.cancellers.retain(|_, canceller| !canceller.is_closed());
            self.cancellers.insert(id, canceller);
        }
        let explains_failures = has_option(&head.headers, "explain-failures");
        let options = Options {
            timeouts: timeouts.map_or_else(Timeouts::default, |given| Timeouts {
                connection: given.connect_timeout,
                head: given.first_byte_timeout,
                body: given.between_bytes_timeout,
            }),
            returns_redirects: has_option(&head.headers, "no-redirects"),
            always_decodes: has_option(&head.headers, "decode"),
        };
        head.headers.remove(OPTIONS_HEADER);

        let gate = self.gate.clone();
        let send = async move {
            let _permit = gate.acquire().await;
            let body = read_body(body, "request", Timeouts::default(), &gate.account).await?;
            let request =
                Request { method: head.method, url: head.uri.to_string(), headers: head.headers, body };
            let mut response = gate.send(request, options).await?;
            response.headers_mut().remove(FAILURE_HEADER);
            Ok(response)
        };
        Box::new(async move {
            let outcome = tokio::select! {
                biased;
                Ok(()) = cancelled => Err(Failure::Failed("the request was cancelled".into())),
                outcome = send => outcome,
            };
            match outcome {
                Ok(response) => Ok(finished(response)),
                Err(failure) if explains_failures => Ok(finished(as_response(&failure))),
                Err(failure) => Err(as_error(failure)),
            }
        })
    }

    // Each open body buffers two chunks, and a guest can open hundreds of bodies.
    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        32 << 10
    }
}

fn finished(response: Response<Bytes>) -> (Response<WasiBody>, Finished) {
    let response = response.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync());
    (response, Box::new(async { Ok(()) }))
}

fn listed_options(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lists = headers.get_all(OPTIONS_HEADER).into_iter().flat_map(HeaderValue::to_str);
    lists.flat_map(|list| list.split(',')).map(str::trim)
}

fn has_option(headers: &HeaderMap, option: &str) -> bool {
    listed_options(headers).any(|listed| listed == option)
}

fn number_option(headers: &HeaderMap, prefix: &str) -> Option<u32> {
    listed_options(headers).find_map(|listed| listed.strip_prefix(prefix)?.parse().ok())
}

fn as_error(failure: Failure) -> Error {
    match failure {
        Failure::Denied(_) => Error::HttpRequestDenied,
        Failure::Timeout(Wait::Connection, _) => Error::ConnectionTimeout,
        Failure::Timeout(Wait::Head | Wait::Body, _) => Error::ConnectionReadTimeout,
        Failure::Failed(cause) => Error::InternalError(Some(cause)),
    }
}

fn as_response(failure: &Failure) -> Response<Bytes> {
    let kind = match failure {
        Failure::Denied(_) => "denied",
        Failure::Timeout(..) => "timeout",
        Failure::Failed(_) => "failed",
    };
    let mut response = Response::new(failure.to_string().into());
    *response.status_mut() = StatusCode::BAD_GATEWAY;
    response.headers_mut().insert(FAILURE_HEADER, HeaderValue::from_static(kind));
    response
}
