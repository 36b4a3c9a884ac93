//! Counts of a registry's calls and changes, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use crate::registry::{Call, Observer, Registry};
use crate::tool::{Context, Error, ErrorKind, Output, Usage, lock};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// In seconds, from the quickest sandboxed call to the default deadline.
const BUCKETS: [f64; 12] = [0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0];

/// Counts until it is dropped.
pub struct Metrics {
    registry: Registry,
    counter: Arc<Counter>,
    _reloads: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Counter(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    started: u64,
    finished: u64,
    refused: u64,
    errors: BTreeMap<&'static str, u64>,
    /// Calls that took at most as long as each of `BUCKETS`.
    within: [u64; BUCKETS.len()],
    seconds: f64,
    fuel: u64,
    reloads: u64,
}

impl Metrics {
    pub fn start(registry: &Registry) -> Metrics {
        let (registry, counter) = (registry.without_search(), Arc::<Counter>::default());
        registry.observe_shared(&counter);
        let (followed, reloaded) = (registry.clone(), counter.clone());
        let mut changes = registry.subscribe();
        let reloads = tokio::spawn(async move {
            // What the first scan finds is no reload.
            if followed.ready().now_or_never().is_none() {
                followed.ready().await;
                changes = followed.subscribe();
            }
            loop {
                changes.next().await;
                lock(&reloaded.0).reloads += 1;
            }
        });
        Metrics { registry, counter, _reloads: AbortOnDropHandle::new(reloads) }
    }

    pub fn render(&self) -> String {
        let counts = lock(&self.counter.0).clone();
        let mut text = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: Vec<String>| {
            text += &format!("# HELP toolcrib_{name} {help}\n# TYPE toolcrib_{name} {kind}\n");
            text.extend(samples.iter().map(|sample| format!("toolcrib_{name}{sample}\n")));
        };
        let only = |value: u64| vec![format!(" {value}")];
        let errors = counts.errors.iter().map(|(kind, count)| format!("{{kind=\"{kind}\"}} {count}"));
        let buckets = BUCKETS
            .iter()
            .zip(counts.within)
            .map(|(bound, count)| format!("_bucket{{le=\"{bound}\"}} {count}"));
        let totals = [
            format!("_bucket{{le=\"+Inf\"}} {}", counts.finished),
            format!("_sum {}", counts.seconds),
            format!("_count {}", counts.finished),
        ];
        family(
            "calls_total",
            "counter",
            "Calls that have ended or were refused.",
            only(counts.finished + counts.refused),
        );
        family("errors_total", "counter", "Calls that failed, by kind.", errors.collect());
        family("call_duration_seconds", "histogram", "How long calls ran.", buckets.chain(totals).collect());
        family("fuel_total", "counter", "Fuel that sandboxed calls used.", only(counts.fuel));
        family(
            "reloads_total",
            "counter",
            "Changes to the tools since the first scan.",
            only(counts.reloads),
        );
        family(
            "calls_in_progress",
            "gauge",
            "Calls running or queued.",
            only(counts.started - counts.finished),
        );
        family("tools", "gauge", "Tools that can be called.", only(self.registry.len() as u64));
        text
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        self.registry.stop_observing(&self.counter);
    }
}

impl Counter {
    fn finish(&self, call: &Call, usage: Option<Usage>, error: Option<ErrorKind>) {
        let seconds = call.elapsed().as_secs_f64();
        let mut counts = lock(&self.0);
        counts.finished += 1;
        counts.seconds += seconds;
        counts.fuel = counts.fuel.wrapping_add(usage.map_or(0, |usage| usage.fuel));
        counts
            .within
            .iter_mut()
            .zip(BUCKETS)
            .for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        if let Some(kind) = error {
            *counts.errors.entry(kind.as_str()).or_default() += 1;
        }
    }
}

impl Observer for Counter {
    fn start(&self, _: &Call) -> Option<String> {
        lock(&self.0).started += 1;
        None
    }

    fn complete(&self, call: &Call, output: &Output) {
        self.finish(call, output.usage.filter(|_| !output.cached), None);
    }

    fn error(&self, call: &Call, error: &Error) {
        self.finish(call, error.usage(), Some(error.kind()));
    }

    fn refused(&self, _: &str, _: &Context, error: &Error) {
        let mut counts = lock(&self.0);
        counts.refused += 1;
        *counts.errors.entry(error.kind().as_str()).or_default() += 1;
    }
}
