//! Start-up time, memory and the cost of a call when there are many plugins or many tools.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use toolcrib::{Budget, Definition, Registry, Value, from_fn, json};

use crate::common::work::Work;
use crate::fleet::{self, Probe};
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUND_TIME, ROUNDS, Series, interleave};

const PLUGINS: usize = 1000;
const STARTS: usize = 7;

pub fn start(setup: &Setup, report: &mut Report) -> Result<()> {
    let counts = [PLUGINS, 100, 1];
    counts.into_iter().try_for_each(|count| fleet::write(setup, count))?;
    if fleet::cache_dir(setup).exists() {
        fs::remove_dir_all(fleet::cache_dir(setup))?;
    }
    let compile = Series(vec![fleet::probe(PLUGINS)?.seconds]);
    let rounds = (0..STARTS)
        .map(|_| counts.into_iter().map(fleet::probe).collect())
        .collect::<Result<Vec<Vec<_>>>>()?;
    let series = |figure: fn(&[Probe]) -> f64| Series(rounds.iter().map(|round| figure(round)).collect());

    let own = ("start with 1,000 cached plugins", &series(|round| round[0].seconds));
    report.compare(own, ("compiling them", &compile), Unit::Seconds, Goal::Faster(100.0));
    report.compare(
        own,
        ("100 plugins", &series(|round| round[1].seconds)),
        Unit::Seconds,
        Goal::AtMost(12.0),
    );
    let idle = series(|round| (round[0].memory - round[2].memory) / (PLUGINS - 1) as f64);
    report.check_maximum("memory per idle plugin, of 1,000", &idle, Unit::Bytes, 100e3);
    let called = series(|round| (round[0].memory_after_calling_all - round[2].memory) / (PLUGINS - 1) as f64);
    report.check_maximum("the same, after a call to each", &called, Unit::Bytes, 100e3);
    Ok(())
}

pub fn rotate(setup: &Setup, report: &mut Report) -> Result<()> {
    fleet::write(setup, PLUGINS)?;
    // The larger limit is the one that `toolcrib serve` sets. The rotations are measured one after the other,
    // because each would unload the other's plugins.
    for (plugins, open_files, rounds) in [(100, 256, ROUNDS), (500, 256, 11), (500, 10_240, ROUNDS)] {
        let previous_limit = set_open_file_limit(Some(open_files))?;
        Budget::default().apply()?;
        let registry = setup.runtime.block_on(fleet::load(setup, PLUGINS))?;
        rotation(setup, &registry, PLUGINS)()?;
        let [own, one] = interleave(rounds, [plugins, 1].map(|plugins| rotation(setup, &registry, plugins)))?;
        let name = format!("calls that rotate over {plugins} of 1,000 plugins, `ulimit -n {open_files}`");
        report.compare((&name, &own), ("one plugin", &one), Unit::Seconds, Goal::AtMost(5.0));
        set_open_file_limit(previous_limit)?;
    }
    Ok(Budget::default().apply()?)
}

/// A contender that cycles through the first `plugins` plugins, and returns the mean seconds per call.
fn rotation<'a>(setup: &'a Setup, registry: &'a Registry, plugins: usize) -> Contender<'a> {
    let (tools, work) = ((0..plugins).map(fleet::tool_name).collect::<Vec<_>>(), Work::small());
    Box::new(move || {
        setup.runtime.block_on(async {
            let (started, mut calls) = (Instant::now(), 0);
            while started.elapsed() < ROUND_TIME {
                for tool in &tools {
                    work.call(registry, tool, &setup.context).await?;
                }
                calls += plugins;
            }
            Ok(started.elapsed().as_secs_f64() / calls as f64)
        })
    })
}

/// Sets this process's soft limit on open files, and returns the previous limit.
fn set_open_file_limit(limit: Option<u64>) -> Result<Option<u64>> {
    let previous = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit, ..previous })?;
    Ok(previous.current)
}

pub fn tools(setup: &Setup, report: &mut Report) -> Result<()> {
    let (cold, work) = (setup.cold_sandbox()?, Work::small());
    let registry_of = |tools: usize| {
        let (registry, _) = setup.load(&cold, setup.guest("rust-bare")?)?;
        registry.register_all((1..tools).map(|number| {
            let definition =
                Definition::new(format!("other_{number}"), "Says hello.", json!({"type": "object"}));
            from_fn(definition, |_: Value, _| Ok("hello"))
        }))?;
        ensure!(registry.len() == tools, "{} of {tools} tools are registered", registry.len());
        Ok(registry)
    };
    let registries = [registry_of(10_000)?, registry_of(10)?];
    let [many, few] =
        interleave(ROUNDS, registries.each_ref().map(|registry| setup.caller(registry, &work)))?;
    report.compare(
        ("a call among 10,000 tools", &many),
        ("among 10", &few),
        Unit::Seconds,
        Goal::AtMost(1.1),
    );
    Ok(())
}
