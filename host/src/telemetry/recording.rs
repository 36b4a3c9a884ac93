//! Records spans with OpenTelemetry's SDK.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use opentelemetry::propagation::TextMapPropagator;
pub(super) use opentelemetry::trace::SpanKind as Kind;
use opentelemetry::trace::{Span, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;

use crate::tool::TraceParent;

/// The maximum length of either header. W3C asks that this much of a `tracestate` be passed on.
const MAX_HEADER: usize = 512;

static TRACER: ArcSwapOption<SdkTracer> = ArcSwapOption::const_empty();
/// Whether there is a tracer. Every call reads it.
static IS_ON: AtomicBool = AtomicBool::new(false);

pub(crate) fn set_tracer(tracer: Option<SdkTracer>) {
    IS_ON.store(tracer.is_some(), Relaxed);
    TRACER.store(tracer.map(Arc::new));
}

#[inline]
pub(super) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub(super) struct Recording(Box<opentelemetry_sdk::trace::Span>);

impl Recording {
    pub fn start(kind: Kind, name: &'static str, parent: Option<&TraceParent>) -> Option<Recording> {
        let tracer = is_on().then(|| TRACER.load_full())??;
        let is_header =
            |value: &str| value.len() <= MAX_HEADER && value.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let fields = parent.iter().flat_map(|parent| parent.fields()).filter(|(_, value)| is_header(value));
        let headers: HashMap<_, _> =
            fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        Some(Recording(Box::new(
            tracer.span_builder(name).with_kind(kind).start_with_context(&*tracer, &parent),
        )))
    }

    pub fn set_text(&mut self, key: &'static str, value: String) {
        self.0.set_attribute(KeyValue::new(key, value));
    }

    pub fn set_number(&mut self, key: &'static str, value: i64) {
        self.0.set_attribute(KeyValue::new(key, value));
    }

    pub fn rename(&mut self, name: String) {
        self.0.update_name(name);
    }

    pub fn fail(&mut self) {
        self.0.set_status(Status::error(""));
    }

    pub fn as_parent(&self) -> TraceParent {
        let mut headers = HashMap::new();
        let context = Context::new().with_remote_span_context(self.0.span_context().clone());
        TraceContextPropagator::new().inject_context(&context, &mut headers);
        let mut take = |name| headers.remove(name).unwrap_or_default();
        TraceParent { parent: take(TraceParent::PARENT), state: take(TraceParent::STATE) }
    }
}
