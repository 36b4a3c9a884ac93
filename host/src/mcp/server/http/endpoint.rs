//! The `/mcp` route. rmcp runs in stateless mode, so that any replica can answer any request. This
//! file adds what a session needs in revisions before 2026-07-28: its id, its stream of notifications
//! and cancellation.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use rmcp::model::ProtocolVersion;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use super::response::{Response, empty, plain_text, with_body, with_header};
use crate::mcp::server::handler::{Handler, Subscription};
use crate::mcp::server::message::{Message, Refusal};
use crate::mcp::server::sessions::Caller;

pub const SESSION_ID: &str = "mcp-session-id";
/// The maximum wait for a request's body, so that a client that stalls cannot keep its connection.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A body above this size needs a permit. Otherwise every connection could buffer one of the maximum
/// size at the same time.
const LARGE_BODY: usize = 1 << 20;
/// The number of permits for large bodies.
const MAX_LARGE_BODIES: usize = 8;
/// The maximum wait for a permit.
const PERMIT_TIMEOUT: Duration = Duration::from_secs(60);
/// How often an idle event stream sends a comment, which keeps proxies from closing it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const TOOLS_CHANGED_EVENT: &str =
    "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n";

/// A request's body, read to its end.
#[derive(Default)]
struct BufferedBody {
    bytes: Vec<u8>,
    /// Set if the body is larger than [`LARGE_BODY`].
    permit: Option<OwnedSemaphorePermit>,
}

pub struct Endpoint {
    handler: Handler,
    rmcp: StreamableHttpService<Handler, NeverSessionManager>,
    max_message: usize,
    large_bodies: Arc<Semaphore>,
}

impl Endpoint {
    pub fn new(handler: Handler, max_message: usize) -> Endpoint {
        // The guard has checked Host and Origin, and `read_body` checks the size.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts()
            .disable_allowed_origins();
        let shared = handler.clone();
        let rmcp = StreamableHttpService::new(move || Ok(shared.clone()), Arc::default(), config);
        Endpoint { handler, rmcp, max_message, large_bodies: Semaphore::new(MAX_LARGE_BODIES).into() }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let (parts, body) = request.into_parts();
        let caller = self.caller(&parts.headers);
        match (&parts.method, caller) {
            (&Method::POST, caller) => self.post(parts, body, caller).await,
            (_, None) => unknown_session(),
            (&Method::GET, Some(caller @ Caller::Identified(_))) => self.change_stream(caller),
            (&Method::DELETE, Some(caller @ Caller::Identified(_))) => {
                self.handler.sessions.end(&caller);
                empty(StatusCode::OK)
            }
            _ => with_header(
                plain_text(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages by POST"),
                header::ALLOW,
                "POST",
            ),
        }
    }

    /// Who sent the request, or `None` if it names a session that has ended or never began.
    fn caller(&self, headers: &HeaderMap) -> Option<Caller> {
        let version = headers.get("mcp-protocol-version").map(HeaderValue::as_bytes);
        let has_sessions =
            version.is_none_or(|version| version < ProtocolVersion::NO_INITIALIZE.as_str().as_bytes());
        match headers.get(SESSION_ID).filter(|_| has_sessions) {
            Some(id) => {
                Caller::with_id(id.to_str().ok()?).filter(|caller| !self.handler.sessions.has_ended(caller))
            }
            None => Some(Caller::Anonymous),
        }
    }

    async fn post(&self, mut parts: Parts, body: Incoming, caller: Option<Caller>) -> Response {
        let BufferedBody { bytes: mut body, permit } = match self.read_body(body).await {
            Ok(body) => body,
            Err(refusal) => return refusal,
        };
        let mut message = match Message::parse(&body) {
            Ok(message) => message,
            Err(refusal) => return refuse(StatusCode::BAD_REQUEST, &refusal),
        };
        let begins_session = message.method() == Some("initialize");
        let Some(caller) = caller.or(begins_session.then_some(Caller::Anonymous)) else {
            return unknown_session();
        };
        if let Some(id) = message.cancelled_request() {
            self.handler.sessions.cancel(caller.clone(), id);
        }
        if message.method() == Some(Subscription::METHOD) {
            // A subscription stays open, so it would never release its permit.
            if permit.is_some() {
                return refuse(StatusCode::PAYLOAD_TOO_LARGE, &Refusal::too_large(message.id, LARGE_BODY));
            }
            parts.extensions.insert(Subscription::from_now(&self.handler.served));
        }
        if message.drop_null_arguments() {
            body = message.json.to_string().into_bytes();
        }
        drop(message);

        parts.extensions.insert(caller);
        let mut response = self.rmcp.handle(Request::from_parts(parts, Full::<Bytes>::from(body))).await;
        if begins_session
            && response.status().is_success()
            && let Ok(id) = HeaderValue::try_from(Caller::new_id())
        {
            response.headers_mut().insert(SESSION_ID, id);
        }
        match permit {
            Some(permit) => hold_until_sent(response, permit),
            None => response,
        }
    }

    /// Reads the body, and takes a permit if it is large. A body that exceeds the limit is discarded
    /// but still read to its end, because a client that is cut off while it writes never sees the response.
    async fn read_body(&self, mut body: Incoming) -> Result<BufferedBody, Response> {
        let too_slow = |_| plain_text(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
        // `None` once the limit has been exceeded.
        let mut buffered = Some(BufferedBody::default());
        let mut deadline = Instant::now() + BODY_TIMEOUT;
        while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? {
            let frame =
                frame.map_err(|_| plain_text(StatusCode::BAD_REQUEST, "the body could not be read"))?;
            let Ok(data) = frame.into_data() else { continue };
            buffered.take_if(|buffered| buffered.bytes.len() + data.len() > self.max_message);
            let Some(BufferedBody { bytes, permit }) = &mut buffered else { continue };
            bytes.extend_from_slice(&data);
            if bytes.len() > LARGE_BODY && permit.is_none() {
                // Time spent waiting for a permit does not count against the client's deadline.
                let wait_started = Instant::now();
                let wait = timeout(PERMIT_TIMEOUT, self.large_bodies.clone().acquire_owned());
                *permit = wait.await.map_err(|_| too_many_large_requests())?.ok();
                deadline += wait_started.elapsed();
            }
        }
        buffered
            .ok_or_else(|| refuse(StatusCode::PAYLOAD_TOO_LARGE, &Refusal::too_large(None, self.max_message)))
    }

    /// The stream that notifies a session of changes to the tools.
    fn change_stream(&self, caller: Caller) -> Response {
        let state = (self.handler.served.registry.subscribe(), self.handler.clone(), caller);
        let events = stream::unfold(state, |(mut changes, handler, caller)| async {
            let next = timeout(KEEP_ALIVE, changes.next());
            let event = handler
                .served
                .stopping
                .run_until_cancelled(next)
                .await?
                .map_or(":\n\n", |_| TOOLS_CHANGED_EVENT);
            (!handler.sessions.has_ended(&caller)).then_some((event, (changes, handler, caller)))
        });
        // Some proxies forward the headers only once the body starts, so it starts with a comment.
        let frames = stream::iter([":\n\n"])
            .chain(events)
            .map(|event| Ok::<_, Infallible>(Frame::data(Bytes::from(event))));
        let response = Response::new(BodyExt::boxed(StreamBody::new(frames)));
        let response = with_header(response, header::CONTENT_TYPE, "text/event-stream");
        with_header(with_header(response, header::CACHE_CONTROL, "no-cache"), "x-accel-buffering", "no")
    }
}

/// Keeps `permit` until the response's body is dropped. A streamed response is returned long before
/// its call ends, and the call's arguments stay in memory until then.
fn hold_until_sent(response: Response, permit: OwnedSemaphorePermit) -> Response {
    // The closure is never called, and only owns the permit. Unlike `map_frame`, `map_err` keeps the
    // body's length.
    let own_permit = move |never| {
        let _held = &permit;
        never
    };
    response.map(|body| body.map_err(own_permit).boxed())
}

fn too_many_large_requests() -> Response {
    let refusal = plain_text(StatusCode::SERVICE_UNAVAILABLE, "too many large requests are in progress");
    with_header(refusal, header::RETRY_AFTER, "1")
}

fn unknown_session() -> Response {
    plain_text(StatusCode::NOT_FOUND, "the session is unknown or has ended; send `initialize` again")
}

fn refuse(status: StatusCode, refusal: &Refusal) -> Response {
    with_body(status, "application/json", refusal.to_json().to_string())
}
