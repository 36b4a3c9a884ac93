//! What the other modules report of their work: spans, and counts for the metrics.

pub(crate) mod counts;
#[cfg(not(feature = "otel"))]
mod no_recording;
#[cfg(feature = "otel")]
mod recording;
mod span;

#[cfg(feature = "otel")]
pub(crate) use recording::set_tracer;
pub(crate) use span::{Span, is_tracing};
