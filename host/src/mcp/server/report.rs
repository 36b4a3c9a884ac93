//! Reports each `tools/call` as one line in the log, and as a span.

use std::time::Instant;

use crate::registry::{AnyTool, Registry};
use crate::telemetry::Span;
use crate::tool::{Context, Error, Output, text};

/// The maximum number of characters of a name or a status. A client chooses the one, and a tool the other.
const MAX_TEXT: usize = 128;

/// A call that is dropped before its [`end`](Report::end) is reported as cancelled.
pub struct Report<'a> {
    registry: &'a Registry,
    name: &'a str,
    context: &'a Context,
    span: Option<Span>,
    started: Instant,
    has_ended: bool,
}

impl<'a> Report<'a> {
    pub fn begin(
        registry: &'a Registry,
        name: &'a str,
        context: &'a Context,
        span: Option<Span>,
    ) -> Report<'a> {
        Report { registry, name, context, span, started: Instant::now(), has_ended: false }
    }

    /// For a call that has put a question to its client, and will be made again with the answer.
    pub fn end_with_question(mut self) {
        self.finish("input-required", None);
    }

    pub fn end(mut self, outcome: &Result<Output, Error>) {
        match outcome {
            Ok(output) => self.finish(output.status(), None),
            Err(error) => self.finish(error.kind().as_str(), Some(error)),
        }
    }

    fn finish(&mut self, outcome: &str, error: Option<&Error>) {
        self.has_ended = true;
        // The tool may have loaded only during the call.
        let tool = self.registry.get(self.name);
        let plugin = tool.as_ref().and_then(AnyTool::provider);
        tracing::info!(
            target: "toolcrib::calls",
            tool = &*text::clip(self.name, MAX_TEXT),
            plugin,
            user = self.context.user().map(|user| user.id()),
            outcome = &*text::clip(outcome, MAX_TEXT),
            ms = self.started.elapsed().as_micros() as f64 / 1000.0,
            id = self.context.call_id(),
            trace_id = self.span.as_ref().and(self.context.trace_parent()).and_then(|trace| trace.parent.split('-').nth(1)),
            "call"
        );
        if let Some(mut span) = self.span.take() {
            if tool.is_some() {
                span.set_tool(self.name, plugin);
            }
            span.end_call(error);
        }
    }
}

impl Drop for Report<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let error = Error::cancelled();
            self.finish(error.kind().as_str(), Some(&error));
        }
    }
}
