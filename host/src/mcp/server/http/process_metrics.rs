//! Writes the process's own counts as metrics: waits, compiles and failures to load.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{CounterVec, GaugeVec, Opts};

use crate::telemetry::counts::{COMPILES, LOCK_WAITS, PLUGIN_FAILURES, QUEUE_WAITS, SERVER_FAILURES, Tally};

/// The values of a metric's labels, and its value for those.
type Samples<'a> = [(&'a [&'a str], f64)];

pub fn gather() -> prometheus::Result<Vec<MetricFamily>> {
    let read = |count: &AtomicU64| count.load(Relaxed) as f64;
    let waits = |value: &dyn Fn(&Tally) -> f64| {
        [(&["queue"][..], value(&QUEUE_WAITS)), (&["lock"], value(&LOCK_WAITS))]
    };
    let seconds = |tally: &Tally| read(&tally.micros) / 1e6;
    let failures = [(&["plugin"][..], read(&PLUGIN_FAILURES)), (&["server"], read(&SERVER_FAILURES))];
    let families = [
        gauge("toolcrib_waiting", "Calls that are waiting.", &["for"], &waits(&|it| read(&it.running)))?,
        counter("toolcrib_waits_total", "Waits that have ended.", &["for"], &waits(&|it| read(&it.ended)))?,
        counter("toolcrib_wait_seconds_total", "The time that those took.", &["for"], &waits(&seconds))?,
        gauge(
            "toolcrib_compiles_in_progress",
            "Compiles running or queued.",
            &[],
            &[(&[], read(&COMPILES.running))],
        )?,
        counter(
            "toolcrib_compiles_total",
            "Compiles that have ended.",
            &[],
            &[(&[], read(&COMPILES.ended))],
        )?,
        counter(
            "toolcrib_compile_seconds_total",
            "The time that those took.",
            &[],
            &[(&[], seconds(&COMPILES))],
        )?,
        counter(
            "toolcrib_load_failures_total",
            "Plugins that did not load, and servers that failed.",
            &["source"],
            &failures,
        )?,
    ];
    Ok(families.concat())
}

fn counter(
    name: &str,
    help: &str,
    labels: &[&str],
    samples: &Samples,
) -> prometheus::Result<Vec<MetricFamily>> {
    let metric = CounterVec::new(Opts::new(name, help), labels)?;
    samples.iter().for_each(|(labels, value)| metric.with_label_values(labels).inc_by(*value));
    Ok(metric.collect())
}

fn gauge(
    name: &str,
    help: &str,
    labels: &[&str],
    samples: &Samples,
) -> prometheus::Result<Vec<MetricFamily>> {
    let metric = GaugeVec::new(Opts::new(name, help), labels)?;
    samples.iter().for_each(|(labels, value)| metric.with_label_values(labels).set(*value));
    Ok(metric.collect())
}
