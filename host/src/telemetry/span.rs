//! Spans, with the names and attributes of OpenTelemetry's conventions for tools, MCP and HTTP clients.
//!
//! None has a call's arguments, its result or an error's message, nor a URL's path, since each may hold anything.

use http::{Method, StatusCode};
use url::Url;

#[cfg(not(feature = "otel"))]
use super::no_recording as backend;
#[cfg(feature = "otel")]
use super::recording as backend;
use crate::tool::{Context, Error, ErrorKind, TraceParent, text};
use backend::{Kind, Recording};

/// The maximum number of characters in an attribute.
const MAX_TEXT: usize = 256;

#[inline]
pub(crate) fn is_tracing() -> bool {
    backend::is_on()
}

/// It ends when it is dropped, and then counts as cancelled unless it was given an outcome. Each constructor
/// returns `None` if traces are off.
pub(crate) struct Span {
    recording: Recording,
    operation: &'static str,
    error_type: Option<String>,
}

impl Span {
    fn start(kind: Kind, operation: &'static str, parent: Option<&TraceParent>) -> Option<Span> {
        Some(Span {
            recording: Recording::start(kind, operation, parent)?,
            operation,
            error_type: Some("cancelled".into()),
        })
    }

    fn of_call(kind: Kind, operation: &'static str, context: &Context) -> Option<Span> {
        let mut span = Span::start(kind, operation, context.trace_parent())?;
        span.set("gen_ai.operation.name", "execute_tool");
        span.set("gen_ai.tool.call.id", context.call_id());
        span.set("user.id", context.user().map_or("", |user| user.id()));
        Some(span)
    }

    /// A call from the embedder.
    pub fn call(context: &Context) -> Option<Span> {
        Span::of_call(Kind::Internal, "execute_tool", context)
    }

    /// A `tools/call` that this process receives, or sends to a mounted server.
    #[cfg(feature = "mcp")]
    pub fn mcp_call(is_received: bool, is_stdio: bool, context: &Context) -> Option<Span> {
        let mut span =
            Span::of_call(if is_received { Kind::Server } else { Kind::Client }, "tools/call", context)?;
        span.set("mcp.method.name", "tools/call");
        span.set("network.transport", if is_stdio { "pipe" } else { "tcp" });
        span.set("network.protocol.name", if is_stdio { "" } else { "http" });
        Some(span)
    }

    /// A plugin's request.
    pub fn request(method: &Method, url: &Url, parent: Option<&TraceParent>) -> Option<Span> {
        let known =
            ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"].into_iter().find(|it| method == it);
        let mut span = Span::start(Kind::Client, known.unwrap_or("HTTP"), parent)?;
        span.set("http.request.method", known.unwrap_or("_OTHER"));
        span.set("server.address", url.host_str().unwrap_or_default());
        span.recording.set_number("server.port", url.port_or_known_default().unwrap_or_default().into());
        Some(span)
    }

    /// Use it only for a tool that exists, since a client can send any number of other names.
    pub fn set_tool(&mut self, name: &str, provider: Option<&str>) {
        self.recording.rename(format!("{} {}", self.operation, text::clip(name, MAX_TEXT)));
        self.set("gen_ai.tool.name", name);
        self.set("toolcrib.plugin", provider.unwrap_or_default());
    }

    /// An empty value is left out.
    pub fn set(&mut self, key: &'static str, value: &str) {
        if !value.is_empty() {
            self.recording.set_text(key, text::clip(value, MAX_TEXT).into_owned());
        }
    }

    /// What the work within this span continues from.
    pub fn as_parent(&self) -> TraceParent {
        self.recording.as_parent()
    }

    /// The context for the work within `span`.
    pub fn enter(span: Option<&Span>, context: Context) -> Context {
        match span.map(Span::as_parent) {
            Some(TraceParent { parent, state }) => context.with_trace_parent(parent, state),
            None => context,
        }
    }

    pub fn end_call(mut self, error: Option<&Error>) {
        let name = |kind: ErrorKind| kind.as_str().replace('-', "_");
        self.error_type = error.map(Error::kind).map(name);
    }

    /// `status` is `None` if there was no response.
    pub fn end_request(mut self, status: Option<StatusCode>) {
        self.error_type = match status.map(|status| status.as_u16()) {
            Some(status) => {
                self.recording.set_number("http.response.status_code", status.into());
                (status >= 400).then(|| status.to_string())
            }
            None => Some("_OTHER".into()),
        };
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some(error_type) = self.error_type.take() {
            self.recording.set_text("error.type", error_type);
            self.recording.fail();
        }
    }
}
