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
use rmcp::ServerHandler;
use rmcp::model::ProtocolVersion;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::timeout;

use super::response::{Response, empty, plain_text, with_header};
use super::{accept, body};
use crate::admission::{Account, Party};
use crate::mcp::server::approval;
use crate::mcp::server::exchange::Exchange;
use crate::mcp::server::handler::{Handler, Sender, Subscription};
use crate::mcp::server::message::{self, Message, Refusal};
use crate::mcp::server::sessions::{Caller, SESSION_HEADER};
use crate::mcp::server::tickets::Tickets;
use crate::tool::{Owner, TraceParent, User};

pub const SESSION_ID: &str = "mcp-session-id";
/// The maximum size of a request that stays open for notifications.
const MAX_SUBSCRIPTION: usize = 1 << 20;
/// What the requests that stay open count against, in place of a plugin.
const STREAMS: &str = "notification streams";
/// How often an idle event stream sends a comment, which keeps proxies from closing it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const TOOLS_CHANGED_EVENT: &str =
    "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n\n";

pub struct Endpoint {
    handler: Handler,
    rmcp: StreamableHttpService<Handler, NeverSessionManager>,
    max_message: usize,
}

impl Endpoint {
    pub fn new(handler: Handler, max_message: usize) -> Endpoint {
        // The guard has checked Host and Origin, and `body::read` checks the size.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts()
            .disable_allowed_origins();
        let shared = handler.clone();
        let rmcp = StreamableHttpService::new(move || Ok(shared.clone()), Arc::default(), config);
        Endpoint { handler, rmcp, max_message }
    }

    pub async fn answer(&self, request: Request<Incoming>, user: Option<User>) -> Response {
        let (parts, body) = request.into_parts();
        let caller = self.caller(&parts.headers, user.as_ref());
        match (&parts.method, caller) {
            (&Method::POST, caller) => self.post(parts, body, caller, user).await,
            (_, None) => unknown_session(),
            (&Method::GET, Some(caller @ Caller::Identified { .. })) => {
                self.change_stream(caller, user).await
            }
            (&Method::DELETE, Some(caller @ Caller::Identified { .. })) => {
                self.end_session(caller, user).await
            }
            _ => with_header(
                plain_text(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages by POST"),
                header::ALLOW,
                "POST",
            ),
        }
    }

    /// Who sent the request, or `None` if it names a session that has ended, never began or is another user's.
    fn caller(&self, headers: &HeaderMap, user: Option<&User>) -> Option<Caller> {
        let version = headers.get("mcp-protocol-version").map(HeaderValue::as_bytes);
        let has_sessions =
            version.is_none_or(|version| version < ProtocolVersion::NO_INITIALIZE.as_str().as_bytes());
        match headers.get(SESSION_ID).filter(|_| has_sessions) {
            Some(id) => Caller::with_id(id.to_str().ok()?, user)
                .filter(|caller| !self.handler.sessions.has_ended(caller)),
            None => Some(Caller::Anonymous),
        }
    }

    async fn post(
        &self,
        mut parts: Parts,
        body: Incoming,
        caller: Option<Caller>,
        user: Option<User>,
    ) -> Response {
        let mut charge = Account::of(party(caller.as_ref(), user.as_ref(), message::INCOMING)).memory();
        let body = match body::read(body, self.max_message, &mut charge).await {
            Ok(body) => body,
            Err(refusal) => return refusal,
        };
        let length = body.len();
        let message =
            if Message::is_small(&body) { Message::parse(&body) } else { Message::read(body, charge).await };
        let mut message = match message {
            Ok(message) => message,
            Err(refusal) => return body::refuse_message(&refusal),
        };
        let begins_session = message.method() == Some("initialize");
        let Some(caller) = caller.or(begins_session.then_some(Caller::Anonymous)) else {
            return unknown_session();
        };
        if let Some(id) = message.cancelled_request() {
            self.handler.sessions.cancel(caller.clone(), id);
        }
        if message.method().is_none() && Tickets::is_answer(&message.json) {
            self.handler.served.tickets.answer_anywhere(&caller, user.as_ref(), &message.json).await;
            return empty(StatusCode::ACCEPTED);
        }
        let session_name = match Vec::from_iter(parts.headers.get_all(SESSION_HEADER))[..] {
            [] => None,
            [name] if let Ok(name) = str::from_utf8(name.as_bytes()) => Some(name.to_owned()),
            _ => {
                return body::refuse_message(&Refusal::invalid(
                    message.id,
                    "send one `Toolcrib-Session`, in UTF-8",
                ));
            }
        };
        let can_elicit = begins_session && approval::can_elicit(&message.json["params"]["capabilities"]);
        let mut admitted = None;
        if message.method() == Some(Subscription::METHOD) {
            if length > MAX_SUBSCRIPTION {
                return body::refuse(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    &Refusal::too_large(message.id, MAX_SUBSCRIPTION),
                );
            }
            match self.handler.served.in_progress.admit(party(Some(&caller), user.as_ref(), STREAMS)) {
                Ok(stream) => admitted = Some(stream),
                Err(error) => return body::refuse_message(&Refusal::of(message.id, &error)),
            }
            parts.extensions.insert(Subscription::from_now(&self.handler.served.registry_for(user.as_ref())));
        }
        let tool = message.json["params"]["name"].as_str().filter(|_| message.arguments.is_some());
        if let Some((tool, arguments)) =
            tool.and_then(|name| self.handler.get_tool(name)).zip(message.arguments.as_ref())
        {
            message.json["params"]["arguments"] = body::header_arguments(&tool.input_schema, arguments);
        }
        message.drop_null_arguments();
        // rmcp would fail on the original's half of a surrogate pair, and round its long numbers.
        let body = message.json.to_string().into_bytes();
        let exchange = Exchange::of(&mut message);
        drop(message);

        let new_id = begins_session.then(|| Caller::new_id(user.as_ref(), can_elicit));
        let trace = trace_parent(&parts.headers);
        parts.extensions.insert(Sender { caller, user, session_name, trace });
        parts.extensions.insert(exchange.clone());
        let takes_only_events = accept::negotiate(&mut parts);
        let mut response = self.rmcp.handle(Request::from_parts(parts, Full::<Bytes>::from(body))).await;
        if takes_only_events {
            response = accept::as_event(response).await;
        }
        if response.status().is_success()
            && let Some(Ok(id)) = new_id.map(HeaderValue::try_from)
        {
            response.headers_mut().insert(SESSION_ID, id);
        }
        body::with_answer(response, exchange, admitted).await
    }

    /// It runs as its own task, so that the state is freed even if the client does not wait.
    async fn end_session(&self, caller: Caller, user: Option<User>) -> Response {
        let handler = self.handler.clone();
        let end = tokio::spawn(async move {
            handler.sessions.end(&caller).await;
            handler.served.free_state(user.as_ref(), caller.own_session().unwrap_or_default()).await;
        });
        let _ = end.await;
        empty(StatusCode::OK)
    }

    /// The stream that notifies a session of changes to the tools.
    async fn change_stream(&self, caller: Caller, user: Option<User>) -> Response {
        let admitted =
            match self.handler.served.in_progress.admit(party(Some(&caller), user.as_ref(), STREAMS)) {
                Ok(admitted) => admitted,
                Err(error) => return body::refuse_message(&Refusal::of(None, &error)),
            };
        let state =
            (self.handler.served.registry_for(user.as_ref()).subscribe(), self.handler.clone(), caller);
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
        let response = body::with_answer(response, Exchange::default(), Some(admitted)).await;
        let response = with_header(response, header::CONTENT_TYPE, "text/event-stream");
        with_header(with_header(response, header::CACHE_CONTROL, "no-cache"), "x-accel-buffering", "no")
    }
}

/// An anonymous client's session is inside its message, if anywhere, so each request counts by itself.
fn party(caller: Option<&Caller>, user: Option<&User>, provider: &str) -> Party {
    match (user, caller.and_then(Caller::own_session)) {
        (Some(user), _) => Party::new(Owner::User(user.id()), provider),
        (None, Some(session)) => Party::new(Owner::Session(Some(session)), provider),
        (None, None) => Party::new(rand::random::<u64>(), provider),
    }
}

fn trace_parent(headers: &HeaderMap) -> Option<TraceParent> {
    let parent = headers.get(TraceParent::PARENT)?.to_str().ok()?.to_owned();
    let states = headers.get_all(TraceParent::STATE).into_iter().flat_map(HeaderValue::to_str);
    Some(TraceParent { parent, state: Vec::from_iter(states).join(",") })
}

fn unknown_session() -> Response {
    plain_text(StatusCode::NOT_FOUND, "the session is unknown or has ended; send `initialize` again")
}
