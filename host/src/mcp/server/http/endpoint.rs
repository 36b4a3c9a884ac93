//! The `/mcp` route. rmcp answers each request as if it stood alone, so that any replica can. What
//! revisions before 2026-07-28 keep in a session is added here: its id, its stream and cancellation.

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

use super::{Response, empty, plain, whole, with_header};
use crate::mcp::server::handler::{Handler, Listening};
use crate::mcp::server::message::{Message, Refusal};
use crate::mcp::server::sessions::Caller;

const SESSION_ID: &str = "mcp-session-id";
/// Longest wait for a request's body, so that a client that stalls cannot keep its connection.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// Bodies above this size take turns. Otherwise every connection could hold the largest at once.
const LARGE_BODY: usize = 1 << 20;
const MAX_LARGE_BODIES: usize = 8;
/// Longest wait for a turn.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How often a quiet stream sends a comment, which keeps proxies from closing it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const CHANGED: &str = "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n";

pub struct Endpoint {
    handler: Handler,
    rmcp: StreamableHttpService<Handler, NeverSessionManager>,
    max_message: usize,
    large_bodies: Arc<Semaphore>,
}

impl Endpoint {
    pub fn new(handler: Handler, max_message: usize) -> Endpoint {
        // The guard has checked Host and Origin, and `read` the size.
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
            (_, None) => no_session(),
            (&Method::GET, Some(caller @ Caller::Known(_))) => self.changes(caller),
            (&Method::DELETE, Some(caller @ Caller::Known(_))) => {
                self.handler.sessions.end(&caller);
                empty(StatusCode::OK)
            }
            _ => with_header(
                plain(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages by POST"),
                header::ALLOW,
                "POST",
            ),
        }
    }

    /// `None` for a session that has ended or never began.
    fn caller(&self, headers: &HeaderMap) -> Option<Caller> {
        let version = headers.get("mcp-protocol-version").map(HeaderValue::as_bytes);
        let has_sessions =
            version.is_none_or(|version| version < ProtocolVersion::NO_INITIALIZE.as_str().as_bytes());
        match headers.get(SESSION_ID).filter(|_| has_sessions) {
            Some(id) => {
                Caller::with_id(id.to_str().ok()?).filter(|caller| !self.handler.sessions.has_ended(caller))
            }
            None => Some(Caller::Unknown),
        }
    }

    async fn post(&self, mut parts: Parts, body: Incoming, caller: Option<Caller>) -> Response {
        let (mut body, turn) = match self.read(body).await {
            Ok(read) => read,
            Err(refusal) => return refusal,
        };
        let mut message = match Message::parse(&body) {
            Ok(message) => message,
            Err(refusal) => return refuse(StatusCode::BAD_REQUEST, &refusal),
        };
        let begins_session = message.method() == Some("initialize");
        let Some(caller) = caller.or(begins_session.then_some(Caller::Unknown)) else { return no_session() };
        if let Some(id) = message.cancels() {
            self.handler.sessions.cancel(caller.clone(), id);
        }
        if message.method() == Some(Listening::METHOD) {
            // It has no end, so it would never give up its turn.
            if turn.is_some() {
                return refuse(StatusCode::PAYLOAD_TOO_LARGE, &Refusal::too_large(message.id, LARGE_BODY));
            }
            parts.extensions.insert(Listening::from_now(&self.handler.served));
        }
        if message.drop_null_arguments() {
            body = message.json.to_string().into_bytes();
        }
        drop(message);

        parts.extensions.insert(caller);
        let mut response = self.rmcp.handle(Request::from_parts(parts, Full::<Bytes>::from(body))).await;
        if begins_session && response.status().is_success() {
            response.headers_mut().extend(
                Caller::new_id()
                    .parse()
                    .ok()
                    .map(|id: HeaderValue| (header::HeaderName::from_static(SESSION_ID), id)),
            );
        }
        // An answer that is a stream returns here long before its call ends, so it takes the turn along.
        match turn {
            None => response,
            Some(turn) => response.map(|body| {
                let holding = move |never| {
                    let _held = &turn;
                    never
                };
                // Unlike `map_frame`, this keeps the body's length.
                body.map_err(holding).boxed()
            }),
        }
    }

    /// The body, and its turn if it is large. One over the limit is still read to its end, because a
    /// client that is cut off while it writes never sees the answer.
    async fn read(&self, mut body: Incoming) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), Response> {
        let too_slow = |_| plain(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
        let (mut kept, mut deadline) = (Some((Vec::new(), None)), Instant::now() + BODY_TIMEOUT);
        while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? {
            let frame = frame.map_err(|_| plain(StatusCode::BAD_REQUEST, "the body could not be read"))?;
            let Ok(data) = frame.into_data() else { continue };
            kept.take_if(|(bytes, _)| bytes.len() + data.len() > self.max_message);
            let Some((bytes, turn)) = &mut kept else { continue };
            bytes.extend_from_slice(&data);
            if bytes.len() > LARGE_BODY && turn.is_none() {
                // The wait is not the client's doing.
                let asked = Instant::now();
                let wait = timeout(LONGEST_WAIT, self.large_bodies.clone().acquire_owned());
                *turn = wait.await.map_err(|_| too_many_large_requests())?.ok();
                deadline += asked.elapsed();
            }
        }
        kept.ok_or_else(|| refuse(StatusCode::PAYLOAD_TOO_LARGE, &Refusal::too_large(None, self.max_message)))
    }

    /// The stream on which a session hears that the tools have changed.
    fn changes(&self, caller: Caller) -> Response {
        let state = (self.handler.served.registry.subscribe(), self.handler.clone(), caller);
        let events = stream::unfold(state, |(mut changes, handler, caller)| async {
            let next = timeout(KEEP_ALIVE, changes.next());
            let event = handler.served.stopping.run_until_cancelled(next).await?.map_or(":\n\n", |_| CHANGED);
            (!handler.sessions.has_ended(&caller)).then_some((event, (changes, handler, caller)))
        });
        // The first comment makes proxies pass the headers on.
        let frames = stream::iter([":\n\n"])
            .chain(events)
            .map(|event| Ok::<_, Infallible>(Frame::data(Bytes::from(event))));
        let response = Response::new(BodyExt::boxed(StreamBody::new(frames)));
        let response = with_header(response, header::CONTENT_TYPE, "text/event-stream");
        with_header(with_header(response, header::CACHE_CONTROL, "no-cache"), "x-accel-buffering", "no")
    }
}

fn too_many_large_requests() -> Response {
    let refusal = plain(StatusCode::SERVICE_UNAVAILABLE, "too many large requests are in progress");
    with_header(refusal, header::RETRY_AFTER, "1")
}

fn no_session() -> Response {
    plain(StatusCode::NOT_FOUND, "there is no such session; send `initialize` again")
}

fn refuse(status: StatusCode, refusal: &Refusal) -> Response {
    whole(status, "application/json", refusal.to_json().to_string())
}
