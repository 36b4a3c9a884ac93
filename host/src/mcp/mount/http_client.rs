//! The HTTP requests of the transport to a URL. rmcp's own client would fail a call on any message that it
//! cannot parse, and report most statuses only as text.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::stream::{self, BoxStream, StreamExt};
use http::{HeaderName, HeaderValue, StatusCode, header};
use reqwest::Response;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorData, GetExtensions, JsonRpcMessage, JsonRpcRequest, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpPostResponse as Posted};
use serde::Deserialize;
use sse_stream::{Sse, SseStream};
use tokio::time::Instant;

use super::payload::Borrowed;
use super::shared::Shared;
use super::status::{self, Failed, TransportError};
use super::{incoming, lenient};
use crate::tool::lock;

const SESSION_ID: &str = "mcp-session-id";
/// The maximum number of bytes that are read from the body of a response that reports a failure.
const MAX_ERROR_BODY: usize = 1 << 20;

type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub struct HttpClient {
    pub client: reqwest::Client,
    pub shared: Arc<Shared>,
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Posted, TransportError> {
        let mut post = self.client.post(&*uri).headers(headers.into_iter().collect());
        post = post.header(header::ACCEPT, "application/json, text/event-stream");
        if let Some(session) = &session {
            post = post.header(SESSION_ID, &**session);
        }
        let response = post.json(&message).send().await?;
        let request = if let JsonRpcMessage::Request(request) = message { Some(request) } else { None };
        if !response.status().is_success() {
            return self.failure(response, request, session.is_some()).await;
        }
        let is_answered = !matches!(response.status(), StatusCode::ACCEPTED | StatusCode::NO_CONTENT);
        let Some(JsonRpcRequest { id, request, .. }) = request.filter(|_| is_answered) else {
            return Ok(Posted::Accepted);
        };
        let call = request.extensions().get::<Borrowed>().cloned().unwrap_or_default();
        drop(request);

        let text_of = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let session = text_of(SESSION_ID).map(str::to_owned);
        if text_of("content-type")
            .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
        {
            return Ok(Posted::Sse(self.corrected(self.events(response), call), session));
        }
        let body = read_body(response, self.shared.settings.max_message()).await?;
        // The response belongs to this request, whatever id is in it.
        let answer =
            incoming::parse(body, &self.shared, |_| call).await.into_iter().find_map(
                |message| match message {
                    JsonRpcMessage::Response(response) => {
                        Some(ServerJsonRpcMessage::response(response.result, id.clone()))
                    }
                    JsonRpcMessage::Error(error) => {
                        Some(ServerJsonRpcMessage::error(error.error, Some(id.clone())))
                    }
                    _ => None,
                },
            );
        let malformed = ErrorData::new(incoming::MALFORMED, "its answer is not JSON-RPC", None);
        Ok(Posted::Json(answer.unwrap_or_else(|| ServerJsonRpcMessage::error(malformed, Some(id))), session))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), TransportError> {
        self.client.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events, TransportError> {
        let limit = self.shared.settings.max_message();
        let events =
            self.client.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        Ok(self.corrected(events.await?, Borrowed::new()))
    }
}

impl HttpClient {
    async fn failure(
        &self,
        response: Response,
        request: Option<JsonRpcRequest<ClientRequest>>,
        has_session: bool,
    ) -> Result<Posted, TransportError> {
        let (status, wait) = (response.status(), status::retry_after(response.headers()));
        if let Some(wait) = wait {
            *lock(&self.shared.quiet_until) = Some(Instant::now() + wait);
        }
        let body = read_body(response, MAX_ERROR_BODY).await.unwrap_or_default();
        let body = String::from_utf8_lossy(&body);
        let sent = lenient::messages(&body).0.into_iter().next().unwrap_or_default();
        let error = ErrorData::deserialize(&sent["error"]).ok();
        let is_about =
            |test: fn(&ClientRequest) -> bool| request.as_ref().is_some_and(|sent| test(&sent.request));

        // The protocol's status is 404, but servers made with the SDKs often answer 400. An error that has
        // the request's id may come from a tool that ran, and be about a session of the tool's own.
        let is_answer =
            RequestId::deserialize(&sent["id"]).ok() == request.as_ref().map(|request| request.id.clone());
        let names_session =
            ["session", "not initialized"].iter().any(|words| body.to_lowercase().contains(words));
        if has_session
            && (status == StatusCode::NOT_FOUND
                || (status == StatusCode::BAD_REQUEST && names_session && !is_answer))
        {
            if is_about(|request| matches!(request, ClientRequest::CallToolRequest(_))) {
                // The server has probably restarted, perhaps with other tools.
                self.shared.recheck.notify_one();
            }
            return Err(TransportError::SessionExpired);
        }
        let is_discovery = is_about(|request| matches!(request, ClientRequest::DiscoverRequest(_)));
        // A server that predates discovery rejects it in its own way. rmcp then tries the older handshake.
        let rejected = || ErrorData::invalid_request(format!("HTTP {status}"), None);
        let message = error.as_ref().map(|error| error.message.to_string());
        let error = error.or_else(|| (is_discovery && status.is_client_error()).then(rejected));
        match request.zip(error).filter(|_| wait.is_none() && !status::speaks_for_itself(status)) {
            Some((request, error)) => {
                Ok(Posted::Json(ServerJsonRpcMessage::error(error, Some(request.id)), None))
            }
            None => Err(io::Error::other(Failed { status, retry_after: wait, message }).into()),
        }
    }

    /// The stream fails at an event that exceeds the limit on a message.
    fn events(&self, response: Response) -> Events {
        let (limit, in_event) = (self.shared.settings.max_message(), Arc::new(AtomicUsize::new(0)));
        let counted = in_event.clone();
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
            let is_within = counted.fetch_add(chunk.len(), Relaxed) + chunk.len() <= limit;
            if is_within { Ok(chunk) } else { Err(io::Error::other("an event is too large")) }
        });
        // Some servers end the response without the empty line that ends its last event.
        let chunks = chunks.chain(stream::iter([Ok("\n\n".into())]));
        SseStream::from_bytes_stream(chunks).inspect(move |_| in_event.store(0, Relaxed)).boxed()
    }

    /// Rewrites each event's messages in the form that rmcp can parse.
    fn corrected(&self, events: Events, call: Borrowed) -> Events {
        let shared = self.shared.clone();
        let correct = move |event: Result<Sse, _>| {
            let (shared, call) = (shared.clone(), call.clone());
            async move {
                let Ok(mut event) = event else { return vec![event] };
                let is_message =
                    event.event.as_deref().is_none_or(|kind| kind.is_empty() || kind == "message");
                let Some(data) = event.data.take_if(|data| is_message && !data.trim().is_empty()) else {
                    return vec![Ok(event)];
                };
                let messages = incoming::parse(data.into_bytes(), &shared, |_| call).await;
                messages
                    .iter()
                    .map(|message| Ok(Sse { data: serde_json::to_string(message).ok(), ..event.clone() }))
                    .collect()
            }
        };
        events.then(correct).flat_map(stream::iter).boxed()
    }
}

async fn read_body(mut response: Response, max_size: usize) -> Result<Vec<u8>, TransportError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_size {
            return Err(TransportError::ResponseBodyTooLarge { max_size });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
