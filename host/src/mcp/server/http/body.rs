//! The bodies of a request to `/mcp` and of its response, which count against the budget for as long as
//! the host holds them.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::{StatusCode, header};
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::body::Incoming;
use rmcp::model::ErrorCode;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

use super::response::{Response, plain_text, with_body, with_header};
use crate::admission::Charge;
use crate::mcp::server::exchange::Exchange;
use crate::mcp::server::in_progress::Admitted;
use crate::mcp::server::message::Refusal;

/// The maximum wait for a request's body, so that a client that stalls cannot keep its connection.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// A body that does not fit is discarded but still read to its end, because a client that is cut off
/// while it writes never sees the response.
pub async fn read(mut body: Incoming, limit: usize, charge: &mut Charge) -> Result<Vec<u8>, Response> {
    let too_slow = |_| plain_text(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    let (mut buffered, mut deadline) = (Ok(Vec::new()), Instant::now() + BODY_TIMEOUT);
    while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? {
        let frame = frame.map_err(|_| plain_text(StatusCode::BAD_REQUEST, "the body could not be read"))?;
        let (Ok(data), Ok(bytes)) = (frame.into_data(), &mut buffered) else { continue };
        // Time spent waiting for memory does not count against the client's deadline.
        let wait_started = Instant::now();
        let room = match bytes.len() + data.len() {
            length if length > limit => {
                Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, &Refusal::too_large(None, limit)))
            }
            length => charge.resize(length).await.map_err(|error| refuse_message(&Refusal::of(None, &error))),
        };
        deadline += wait_started.elapsed();
        match room {
            Ok(()) => bytes.extend_from_slice(&data),
            Err(refusal) => {
                buffered = Err(refusal);
                charge.force(0);
            }
        }
    }
    buffered
}

pub fn refuse(status: StatusCode, refusal: &Refusal) -> Response {
    with_body(status, "application/json", refusal.to_json().to_string())
}

pub fn refuse_message(refusal: &Refusal) -> Response {
    match refusal.error.code {
        ErrorCode::INTERNAL_ERROR => {
            with_header(refuse(StatusCode::SERVICE_UNAVAILABLE, refusal), header::RETRY_AFTER, "1")
        }
        _ if refusal.error.data.is_some() => refuse(StatusCode::PAYLOAD_TOO_LARGE, refusal),
        _ => refuse(StatusCode::BAD_REQUEST, refusal),
    }
}

/// The parts of `arguments` that the schema repeats in `Mcp-Param-*` headers, which rmcp checks.
pub fn header_arguments(schema: &Map<String, Value>, arguments: &Value) -> Value {
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let repeated = properties.filter_map(|(name, schema)| {
        let value = match (arguments.get(name)?, schema.as_object()?) {
            (nested @ Value::Object(_), schema) => header_arguments(schema, nested),
            (value, schema) if schema.contains_key("x-mcp-header") && !value.is_array() => value.clone(),
            _ => return None,
        };
        Some((name.clone(), value))
    });
    repeated.collect()
}

/// Marks the response to a call that failed for lack of room.
#[derive(Clone)]
pub struct Busy;

/// Puts the exchange's answer in the place of its stand-in, and keeps both arguments until the response
/// has been written.
pub async fn with_answer(response: Response, exchange: Exchange, admitted: Option<Admitted>) -> Response {
    let (mut head, mut inner) = response.into_parts();
    if exchange.is_busy() {
        head.extensions.insert(Busy);
    }
    let mut sending = Sending { inner: None, ready: VecDeque::new(), exchange, _admitted: admitted };
    // A body of a known length is one frame, and needs replacing before its length is sent.
    if inner.size_hint().exact().is_some() {
        while let Some(Ok(frame)) = inner.frame().await {
            sending.add(frame);
        }
    } else {
        sending.inner = Some(inner);
    }
    Response::from_parts(head, sending.boxed())
}

struct Sending {
    /// The rest of a stream.
    inner: Option<BoxBody<Bytes, Infallible>>,
    ready: VecDeque<Bytes>,
    exchange: Exchange,
    _admitted: Option<Admitted>,
}

/// hyper drops a body once it has taken the last frame, so each frame keeps the exchange too.
struct Counted {
    bytes: Bytes,
    _exchange: Exchange,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Sending {
    /// A frame is one JSON message, or one event with such a message in it.
    fn add(&mut self, frame: Frame<Bytes>) {
        let Ok(bytes) = frame.into_data() else { return };
        let message = memchr::memchr(b'{', &bytes).zip(memchr::memrchr(b'}', &bytes));
        match message.and_then(|message| Some((message, self.exchange.take_answer_for(&bytes)?))) {
            Some(((start, end), answer)) => {
                self.ready.extend([bytes.slice(..start), answer, bytes.slice(end + 1..)])
            }
            None => {
                self.ready.push_back(Bytes::from_owner(Counted { bytes, _exchange: self.exchange.clone() }))
            }
        }
        self.ready.retain(|bytes| !bytes.is_empty());
    }
}

impl Body for Sending {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        while self.ready.is_empty()
            && let Some(inner) = &mut self.inner
        {
            match ready!(Pin::new(inner).poll_frame(task)) {
                Some(Ok(frame)) => self.add(frame),
                None => self.inner = None,
            }
        }
        Poll::Ready(self.ready.pop_front().map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_none() && self.ready.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        match self.inner {
            Some(_) => SizeHint::default(),
            None => SizeHint::with_exact(self.ready.iter().map(|bytes| bytes.len() as u64).sum()),
        }
    }
}
