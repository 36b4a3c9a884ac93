//! How time and memory grow when an input is ten times as large. Each measurement runs in a new
//! process, so that no other affects its peak memory.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use toolcrib::formats::{Gemini, OpenAi};
use toolcrib::storage::SqliteState;
use toolcrib::{
    BoxFuture, Definition, Map, PluginSettings, Registry, Sandbox, Tool, ToolCall, Value, from_async_fn, json,
};

use crate::common::process;
use crate::common::work::Work;
use crate::probe;
use crate::report::Report;
use crate::setup::Setup;
use crate::timing::Series;

pub const PROBE_FLAG: &str = "--probe-growth";
const ROUNDS: usize = 7;

/// Runs one workload at the given size, on a registry of the bare Rust guest and the misbehaving one.
type Case = for<'a> fn(&'a Setup, &'a Registry, usize) -> BoxFuture<'a, Result<()>>;

/// Each case's label, usual size and workload.
const CASES: [(&str, usize, Case); 7] = [
    ("a text argument of 1 MB", 1 << 20, |setup, registry, bytes| {
        Box::pin(async move { Work::sized(bytes).call(registry, "word_count", &setup.context).await })
    }),
    ("an argument of 2,000 objects, each repaired", 2000, |setup, _, items| {
        Box::pin(repair_arguments(setup, items))
    }),
    ("a result of 1 MB", 1, |setup, registry, megabytes| {
        Box::pin(async move {
            let output =
                registry.call("huge_output", json!({"megabytes": megabytes}), &setup.context).await?;
            ensure!(output.message.unwrap_or_default().len() == megabytes << 20, "the result was cut");
            Ok(())
        })
    }),
    ("5,000 state keys written in one call", 5000, |setup, registry, count| {
        Box::pin(async move {
            let output = registry.call("write_keys", json!({"count": count}), &setup.context).await?;
            ensure!(output.data == Some(count.into()), "{:?} keys were written", output.data);
            Ok(())
        })
    }),
    ("a batch of 100 calls", 100, |setup, registry, calls| Box::pin(run_batch(setup, registry, calls))),
    ("a schema of 400 properties, compiled and declared", 400, |_, _, size| {
        Box::pin(async move { declare_large_schema(size) })
    }),
    ("1,000 tools, registered, declared and searched", 1000, |_, _, count| {
        Box::pin(async move { declare_and_search_tools(count) })
    }),
];

pub fn tenfold(_: &Setup, report: &mut Report) -> Result<()> {
    for (index, (name, usual, _)) in CASES.into_iter().enumerate() {
        let measure = |size| probe::run::<[f64; 2]>(PROBE_FLAG, &[index, size]);
        let rounds =
            (0..ROUNDS).map(|_| Ok([measure(usual)?, measure(10 * usual)?])).collect::<Result<Vec<_>>>()?;
        let series_of = |figure: usize| {
            [0, 1].map(|size| Series(rounds.iter().map(|round| round[size][figure]).collect()))
        };
        report.growth(name, series_of(0), series_of(1));
    }
    Ok(())
}

/// Runs the case at index `index`. Returns the seconds that it took, and the bytes that it added to
/// the process's peak memory.
pub fn probe_in_this_process(setup: &Setup, index: usize, size: usize) -> Result<[f64; 2]> {
    let (_, usual, case) = CASES.get(index).context("there is no such case")?;
    let scratch = tempfile::tempdir_in(&setup.dir)?;
    setup.runtime.block_on(async {
        let (sandbox, registry) =
            (Sandbox::builder().cache_dir(setup.dir.join("growth-cache")).build()?, Registry::new());
        let settings =
            PluginSettings::new().state(Arc::new(SqliteState::new(scratch.path().join("state.db"))));
        for guest in ["rust-bare", "misbehaving"] {
            registry.add_provider(sandbox.load(guest, setup.guest(guest)?, &settings).await?)?;
        }
        // Warm up. One-time costs would inflate both figures, and make the ratio look better than it is.
        case(setup, &registry, usual / 100).await?;
        // Release freed memory, or the case could reuse it without raising the peak.
        // SAFETY: `malloc_trim` takes no pointer.
        unsafe { libc::malloc_trim(0) };
        // Resets the peak that Linux reports as `VmHWM`.
        fs::write("/proc/self/clear_refs", "5")?;
        let peak = || process::status(std::process::id(), "VmHWM").map(|kibibytes| kibibytes as f64 * 1024.0);
        let (before, started) = (peak()?, Instant::now());
        case(setup, &registry, size).await?;
        Ok([started.elapsed().as_secs_f64(), peak()? - before])
    })
}

fn echo_tool(name: String, schema: Value) -> impl Tool {
    let definition = Definition::new(name, "Returns its arguments.", schema);
    from_async_fn(definition, |arguments: Value, _| async { Ok(arguments) })
}

async fn repair_arguments(setup: &Setup, items: usize) -> Result<()> {
    let item = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let registry =
        Registry::from_tools([echo_tool("echo".into(), json!({"properties": {"items": {"items": item}}}))])?;
    let arguments = format!(r#"{{"items":[{}{{"n":"7"}}]}}"#, r#"{"n":"7"},"#.repeat(items));
    let data = registry.call("echo", arguments, &setup.context).await?.data.unwrap_or_default();
    ensure!(data["items"][items]["n"] == 7, "the last item was not repaired");
    Ok(())
}

async fn run_batch(setup: &Setup, registry: &Registry, calls: usize) -> Result<()> {
    let work = Work::small();
    let calls = (0..calls).map(|id| ToolCall::new(id.to_string(), "word_count", work.arguments.as_str()));
    for result in registry.batch(calls, &setup.context).in_order().await {
        work.check(&result.outcome?.data.unwrap_or_default())?;
    }
    Ok(())
}

fn object_schema(properties: usize) -> Value {
    let property = |number| (format!("p{number}"), json!({"type": "string", "description": "A word."}));
    json!({"type": "object", "properties": (0..properties).map(property).collect::<Map<_, _>>()})
}

fn declare_to_providers(registry: &Registry) -> Result<()> {
    let left_out =
        [OpenAi::default().strict().tools(registry).left_out, Gemini::default().tools(registry).left_out];
    ensure!(left_out.iter().all(Vec::is_empty), "{left_out:?}");
    Ok(())
}

fn declare_large_schema(properties: usize) -> Result<()> {
    declare_to_providers(&Registry::from_tools([echo_tool("echo".into(), object_schema(properties))])?)
}

fn declare_and_search_tools(count: usize) -> Result<()> {
    let registry =
        Registry::from_tools((0..count).map(|number| echo_tool(format!("echo_{number}"), object_schema(3))))?;
    ensure!(registry.search("returns arguments", 5).len() == count.min(5), "the search found too few");
    declare_to_providers(&registry)
}
