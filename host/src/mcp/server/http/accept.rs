//! Answers a POST in a form that its `Accept` header allows. The protocol has clients accept both JSON and
//! an event stream, and rmcp refuses any other, but many scripts and proxies name only one or neither.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};
use http_body_util::{BodyExt, Full};

use super::response::{Response, with_header};
use crate::mcp::server::handler::WithoutNotifications;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// Reads the header, and rewrites it for rmcp. Returns whether the client takes only an event stream. One
/// that allows neither form is left for rmcp to refuse.
pub fn negotiate(parts: &mut http::request::Parts) -> bool {
    let ranges = accepted(&parts.headers);
    let has = |names: &[&str]| ranges.iter().any(|range| names.contains(&range.as_str()));
    let takes_json = !parts.headers.contains_key(header::ACCEPT) || has(&["", JSON, "application/*", "*/*"]);
    // A client that names no stream will hardly parse one, whatever wildcard it sends.
    let takes_events = has(&[EVENTS, "text/*"]);
    if takes_json || takes_events {
        parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    }
    if !takes_events {
        parts.extensions.insert(WithoutNotifications);
    }
    takes_events && !takes_json
}

/// The media ranges that do not have a quality of 0.
fn accepted(headers: &HeaderMap) -> Vec<String> {
    let entries = headers
        .get_all(header::ACCEPT)
        .iter()
        .flat_map(|line| line.to_str())
        .flat_map(|line| line.split(','));
    let range = |entry: &str| {
        let entry = entry.to_ascii_lowercase();
        let mut parts = entry.split(';').map(str::trim);
        let range = parts.next()?.to_owned();
        let is_refused =
            parts.any(|part| part.strip_prefix("q=").is_some_and(|quality| quality.parse() == Ok(0.0)));
        (!is_refused).then_some(range)
    };
    entries.filter_map(range).collect()
}

/// Makes a successful JSON response a stream of one event.
pub async fn as_event(response: Response) -> Response {
    if !response.status().is_success()
        || response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != JSON)
    {
        return response;
    }
    let (head, body) = response.into_parts();
    let Ok(message) = body.collect().await;
    let event = Bytes::from([b"data: ", &message.to_bytes()[..], b"\n\n"].concat());
    with_header(Response::from_parts(head, Full::new(event).boxed()), header::CONTENT_TYPE, EVENTS)
}
