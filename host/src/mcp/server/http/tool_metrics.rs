//! Metrics by plugin and tool. Plugins choose their tools' names, so the number of label sets has a limit.

use std::collections::HashSet;
use std::sync::Mutex;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGaugeVec, Opts};

use crate::admission::Key;
use crate::registry::AnyTool;
use crate::tool::lock;

/// The maximum number of tools with labels of their own. They are the first to be called.
const MAX_TOOLS: usize = 500;
/// No tool can have either name.
const OTHER: [&str; 2] = ["(other)"; 2];
const UNKNOWN: [&str; 2] = ["(unknown)"; 2];
/// Upper bounds in seconds. They are few, because each is a series for every tool.
const BUCKETS: [f64; 6] = [0.001, 0.01, 0.1, 1.0, 10.0, 30.0];

pub fn register<M: Collector + Clone + 'static>(
    collectors: &prometheus::Registry,
    metric: M,
) -> prometheus::Result<M> {
    collectors.register(Box::new(metric.clone()))?;
    Ok(metric)
}

/// The digest of each plugin that serves now, which shows how far a rollout has got.
pub fn versions(tools: &[AnyTool]) -> prometheus::Result<Vec<MetricFamily>> {
    let versions = IntGaugeVec::new(
        Opts::new("toolcrib_plugin_info", "The version of each plugin."),
        &["plugin", "sha256"],
    )?;
    let mut seen = HashSet::new();
    let one_of_each = tools.iter().filter(|tool| seen.insert(tool.provider()));
    for (plugin, digest) in one_of_each.filter_map(|tool| tool.provider().zip(tool.sha256())).take(MAX_TOOLS)
    {
        versions.with_label_values(&[plugin, &digest]).set(1);
    }
    // The encoder refuses a metric with no values.
    Ok(versions.collect().into_iter().filter(|family| !family.get_metric().is_empty()).collect())
}

pub struct ToolMetrics {
    labelled: Mutex<HashSet<Key>>,
    calls: IntCounterVec,
    duration: HistogramVec,
    fuel: IntCounterVec,
}

impl ToolMetrics {
    pub fn new(collectors: &prometheus::Registry) -> prometheus::Result<ToolMetrics> {
        let calls = Opts::new("toolcrib_tool_calls_total", "Calls by plugin, tool and outcome.");
        let duration =
            HistogramOpts::new("toolcrib_tool_duration_seconds", "How long each tool's calls ran.");
        let fuel = Opts::new("toolcrib_tool_fuel_total", "Fuel that each tool's calls used.");
        let duration = duration.buckets(BUCKETS.into());
        Ok(ToolMetrics {
            labelled: Mutex::default(),
            calls: register(collectors, IntCounterVec::new(calls, &["plugin", "tool", "outcome"])?)?,
            duration: register(collectors, HistogramVec::new(duration, &["plugin", "tool"])?)?,
            fuel: register(collectors, IntCounterVec::new(fuel, &["plugin", "tool"])?)?,
        })
    }

    /// `seconds` is `None` for a call that never started.
    pub fn count(
        &self,
        tool: Option<&AnyTool>,
        outcome: &'static str,
        seconds: Option<f64>,
        fuel: Option<u64>,
    ) {
        let labels @ [plugin, name] = tool.map_or(UNKNOWN, |tool| self.labels(tool));
        self.calls.with_label_values(&[plugin, name, outcome]).inc();
        if let Some(seconds) = seconds {
            self.duration.with_label_values(&labels).observe(seconds);
        }
        if let Some(fuel) = fuel {
            self.fuel.with_label_values(&labels).inc_by(fuel);
        }
    }

    fn labels<'a>(&self, tool: &'a AnyTool) -> [&'a str; 2] {
        let labels = [tool.provider().unwrap_or_default(), tool.name()];
        let (key, mut labelled) = (Key::of(labels), lock(&self.labelled));
        if labelled.len() < MAX_TOOLS {
            labelled.insert(key);
        }
        if labelled.contains(&key) { labels } else { OTHER }
    }
}
