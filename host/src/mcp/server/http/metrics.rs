//! Prometheus metrics of a registry's calls and reloads.

use std::sync::Arc;

use futures_util::FutureExt;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, TextEncoder,
};
use tokio_util::task::AbortOnDropHandle;

use super::process_metrics;
use super::tool_metrics::{self, ToolMetrics, register};
use crate::admission::Budget;
use crate::registry::{Approval, Call, Observer, Registry};
use crate::tool::{Context, Error, ErrorKind, Output, Usage};

/// `prometheus::TEXT_FORMAT` lacks the charset.
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// The duration histogram's upper bounds in seconds, from the quickest sandboxed call to the default deadline.
const BUCKETS: [f64; 12] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];

/// Observes a registry until it is dropped.
pub struct Metrics {
    registry: Registry,
    /// Not the global one, so that two servers in one process count separately.
    collectors: prometheus::Registry,
    calls: Arc<CallMetrics>,
    tools: IntGauge,
    refusals: IntCounterVec,
    /// The budget and its use, by `resource`.
    budget: [IntGaugeVec; 2],
    _reload_counter: AbortOnDropHandle<()>,
}

impl Metrics {
    pub fn start(registry: &Registry) -> prometheus::Result<Metrics> {
        let collectors = prometheus::Registry::new();
        let calls = Arc::new(CallMetrics::new(&collectors, registry.without_search())?);
        let tools = register(&collectors, IntGauge::new("toolcrib_tools", "Tools that can be called.")?)?;
        let gauge =
            |name, help| register(&collectors, IntGaugeVec::new(Opts::new(name, help), &["resource"])?);
        let budget = [
            gauge("toolcrib_budget", "The bytes of memory, and the descriptors, that calls may hold.")?,
            gauge("toolcrib_budget_in_use", "The part of the budget that is in use.")?,
        ];
        let reloads =
            IntCounter::new("toolcrib_reloads_total", "Changes to the tools since the first scan.")?;
        let reloads = register(&collectors, reloads)?;
        let refusals =
            Opts::new("toolcrib_refused_requests_total", "Requests that were not let in, by reason.");
        let refusals = register(&collectors, IntCounterVec::new(refusals, &["reason"])?)?;

        let registry = registry.without_search();
        registry.observe_shared(&calls, true);
        let _reload_counter = count_reloads(registry.clone(), reloads);
        Ok(Metrics { registry, collectors, calls, tools, refusals, budget, _reload_counter })
    }

    pub fn count_refusal(&self, reason: &'static str) {
        self.refusals.with_label_values(&[reason]).inc();
    }

    /// The current values, in Prometheus's text format.
    pub fn render(&self) -> prometheus::Result<String> {
        self.tools.set(self.registry.len() as i64);
        for (gauge, Budget { memory, descriptors }) in
            self.budget.iter().zip([Budget::current(), Budget::in_use()])
        {
            for (resource, amount) in [("memory", memory), ("descriptors", descriptors)] {
                gauge.with_label_values(&[resource]).set(amount.try_into().unwrap_or(i64::MAX));
            }
        }
        TextEncoder::new().encode_to_string(
            &[
                self.collectors.gather(),
                tool_metrics::versions(&self.registry.tools())?,
                process_metrics::gather()?,
            ]
            .concat(),
        )
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        self.registry.stop_observing(&self.calls, true);
    }
}

fn count_reloads(registry: Registry, reloads: IntCounter) -> AbortOnDropHandle<()> {
    // Subscribing before the spawn means that no change is missed while the task starts.
    let mut changes = registry.subscribe();
    AbortOnDropHandle::new(tokio::spawn(async move {
        // The tools that the first scan finds do not count as reloads.
        if registry.ready().now_or_never().is_none() {
            registry.ready().await;
            changes = registry.subscribe();
        }
        loop {
            changes.next().await;
            reloads.inc();
        }
    }))
}

/// The metrics that each call updates.
struct CallMetrics {
    total: IntCounter,
    errors: IntCounterVec,
    approvals: IntCounterVec,
    duration: Histogram,
    fuel: IntCounter,
    in_progress: IntGauge,
    by_tool: ToolMetrics,
    /// For finding the tool of a call that was refused.
    registry: Registry,
}

impl CallMetrics {
    fn new(collectors: &prometheus::Registry, registry: Registry) -> prometheus::Result<CallMetrics> {
        let total = IntCounter::new("toolcrib_calls_total", "Calls that have ended or were refused.")?;
        let errors = Opts::new("toolcrib_errors_total", "Calls that failed, by kind.");
        let approvals = Opts::new("toolcrib_approvals_total", "Calls that needed approval, by its outcome.");
        let duration = HistogramOpts::new("toolcrib_call_duration_seconds", "How long calls ran.");
        let fuel = IntCounter::new("toolcrib_fuel_total", "Fuel that sandboxed calls used.")?;
        let in_progress = IntGauge::new("toolcrib_calls_in_progress", "Calls running or queued.")?;
        Ok(CallMetrics {
            total: register(collectors, total)?,
            errors: register(collectors, IntCounterVec::new(errors, &["kind"])?)?,
            approvals: register(collectors, IntCounterVec::new(approvals, &["outcome"])?)?,
            duration: register(collectors, Histogram::with_opts(duration.buckets(BUCKETS.into()))?)?,
            fuel: register(collectors, fuel)?,
            in_progress: register(collectors, in_progress)?,
            by_tool: ToolMetrics::new(collectors)?,
            registry,
        })
    }

    fn count_end(&self, call: &Call, outcome: &'static str, usage: Option<Usage>) {
        self.in_progress.dec();
        self.total.inc();
        let seconds = call.elapsed().saturating_sub(call.approval_time).as_secs_f64();
        self.duration.observe(seconds);
        self.by_tool.count(Some(&call.tool), outcome, Some(seconds), usage.map(|usage| usage.fuel));
        if let Some(approval) = &call.approval {
            self.approvals.with_label_values(&[approval.as_str()]).inc();
        }
        if let Some(usage) = usage {
            self.fuel.inc_by(usage.fuel);
        }
    }

    fn count_error(&self, error: &Error) {
        self.errors.with_label_values(&[error.kind().as_str()]).inc();
    }
}

impl Observer for CallMetrics {
    fn start(&self, _: &Call) -> Option<String> {
        self.in_progress.inc();
        None
    }

    fn complete(&self, call: &Call, output: &Output) {
        self.count_end(call, "success", output.usage.filter(|_| !output.cached));
    }

    fn error(&self, call: &Call, error: &Error) {
        // The client will make this call again with its answer, so nothing has failed.
        if call.approval == Some(Approval::Pending) && error.kind() == ErrorKind::NotAllowed {
            return self.count_end(call, "input-required", None);
        }
        self.count_end(call, error.kind().as_str(), error.usage());
        self.count_error(error);
    }

    fn refused(&self, name: &str, _: &Context, error: &Error) {
        self.by_tool.count(self.registry.get(name).as_ref(), error.kind().as_str(), None, None);
        self.total.inc();
        self.count_error(error);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_refused_call_is_counted_but_not_timed_and_only_by_its_own_server() {
        let registry = Registry::new();
        let metrics = Metrics::start(&registry).unwrap();
        let other = Metrics::start(&Registry::new()).unwrap();
        registry.call("missing", serde_json::json!({}), &Context::default()).await.unwrap_err();

        let text = metrics.render().unwrap();
        for expected in [
            "toolcrib_calls_total 1",
            r#"toolcrib_errors_total{kind="unknown-tool"} 1"#,
            r#"toolcrib_call_duration_seconds_bucket{le="0.0001"} 0"#,
            r#"toolcrib_call_duration_seconds_bucket{le="30"} 0"#,
            "toolcrib_calls_in_progress 0",
        ] {
            assert!(text.lines().any(|line| line == expected), "no `{expected}` in {text}");
        }
        assert!(other.render().unwrap().contains("toolcrib_calls_total 0\n"));
    }
}
