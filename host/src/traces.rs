//! Sends spans to an OpenTelemetry collector, as the standard variables ask.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry::{InstrumentationScope, Key};
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};

use crate::sandbox::Network;
use crate::telemetry::set_tracer;
use crate::tool::{Problem, ProblemKind, text};

/// How long the last spans may hold up the end of the process.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// While this exists, every call in the process is a span, which is sent over OTLP from a thread of its own.
/// No call waits for the collector: spans that do not fit in the queue are dropped.
///
/// Dropping it blocks for up to 2 s, to send the last spans. Keep only one at a time.
///
/// ```
/// let _traces = toolcrib::Traces::from_env()?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[must_use = "dropping this turns traces off"]
pub struct Traces(SdkTracerProvider);

impl Traces {
    /// Turns traces on, if `OTEL_EXPORTER_OTLP_ENDPOINT` or another of OpenTelemetry's variables asks for them.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if a variable is invalid, or names a protocol other
    /// than `http/protobuf`.
    pub fn from_env() -> Result<Option<Traces>, Problem> {
        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(names) => names.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
            None => otlp_variable("ENDPOINT").is_some(),
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Ok(None);
        }
        if let Some(protocol) =
            otlp_variable("PROTOCOL").filter(|name| !name.eq_ignore_ascii_case("http/protobuf"))
        {
            let problem = Problem::config(format_args!(
                "cannot send traces with the protocol {}",
                text::quoted([protocol])
            ));
            return Err(problem.with_help(
                "set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and use the collector's port 4318",
            ));
        }
        // The exporter would fall back to its default address.
        let is_url =
            |text: &str| url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if otlp_variable("ENDPOINT").is_some_and(|endpoint| !is_url(&endpoint)) {
            return Err(Problem::config("cannot send traces, because the endpoint is not a URL")
                .with_help("write it as http://collector:4318"));
        }
        // A blocking client must not be built on a runtime's thread.
        let exporter =
            std::thread::spawn(exporter).join().unwrap_or_else(|_| Err("the set-up panicked".into()));
        let exporter = exporter.map_err(|error| {
            Problem::new(ProblemKind::Config, format_args!("cannot send traces: {error}"))
        })?;
        let provider =
            SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build();
        let scope = InstrumentationScope::builder("toolcrib").with_version(env!("CARGO_PKG_VERSION")).build();
        set_tracer(Some(provider.tracer_with_scope(scope)));
        Ok(Some(Traces(provider)))
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        set_tracer(None);
        let _ = self.0.shutdown_with_timeout(FLUSH_TIMEOUT);
    }
}

impl fmt::Debug for Traces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Traces")
    }
}

fn variable(name: &str) -> Option<String> {
    text::variable(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A setting for traces wins over that for all signals.
fn otlp_variable(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn resource() -> Resource {
    let detected = Resource::builder().build();
    match detected.get(&Key::new("service.name")) {
        Some(name) if !name.as_str().starts_with("unknown_service") => detected,
        _ => Resource::builder().with_service_name("toolcrib").build(),
    }
}

fn exporter() -> Result<Reporting, Box<dyn std::error::Error + Send + Sync>> {
    let network =
        otlp_variable("CERTIFICATE").map_or(Ok(Network::new()), |path| Network::new().ca_file(path))?;
    let timeout = otlp_variable("TIMEOUT").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
    let client = reqwest::blocking::Client::builder()
        .tls_backend_preconfigured(Arc::unwrap_or_clone(network.tls_config()?))
        .timeout(timeout.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT))
        .build()?;
    let inner = opentelemetry_otlp::SpanExporter::builder().with_http().with_http_client(client).build()?;
    Ok(Reporting { inner, is_failing: AtomicBool::new(false) })
}

/// Logs when the collector stops taking spans, and when it takes them again.
#[derive(Debug)]
struct Reporting {
    inner: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let outcome = self.inner.export(batch).await;
        match (&outcome, self.is_failing.swap(outcome.is_err(), Relaxed)) {
            (Err(error), false) => tracing::warn!(
                "spans are dropped until the collector takes them: {}",
                text::one_line(&error.to_string(), 300)
            ),
            (Ok(()), true) => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}
