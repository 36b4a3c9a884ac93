//! What one call costs.

use anyhow::Result;

use crate::bare::Bare;
use crate::common::work::Work;
use crate::extism::Extism;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{ROUNDS, interleave, repeated, round_with_pauses};

/// Each SDK's language, and how its guests' names start.
pub const LANGUAGES: [(&str, &str); 4] =
    [("Rust", "rust"), ("Go", "go"), ("JavaScript", "js"), ("Python", "python")];

pub fn small(setup: &Setup, report: &mut Report) -> Result<()> {
    against_bare(setup, report, "a small call through the registry", &Work::small(), 1.15)
}

pub fn large(setup: &Setup, report: &mut Report) -> Result<()> {
    against_bare(setup, report, "arguments of 64 KB", &Work::sized(64 << 10), 1.3)?;
    against_bare(setup, report, "arguments of 1 MB", &Work::sized(1 << 20), 1.3)
}

fn against_bare(setup: &Setup, report: &mut Report, name: &str, work: &Work, most: f64) -> Result<()> {
    let (cold, wasm) = (setup.cold_sandbox()?, setup.guest("rust-bare")?);
    let (bare, (registry, _)) = (Bare::new(&wasm, work)?, setup.load(&cold, wasm)?);
    let baseline = repeated(&setup.runtime, async || bare.call().await);
    let [own, baseline] = interleave(ROUNDS, [setup.caller(&registry, work), baseline])?;
    report.compare((name, &own), ("bare wasmtime", &baseline), Unit::Seconds, Goal::AtMost(most));
    Ok(())
}

pub fn extism(setup: &Setup, report: &mut Report) -> Result<()> {
    let (cold, work) = (setup.cold_sandbox()?, Work::small());
    let (registry, _) = setup.load(&cold, setup.guest("rust-bare")?)?;
    let extism = Extism::new(&setup.dir.join("libextism.so"), &setup.guest("extism")?, &work)?;
    let mut instance = extism.instance()?;
    let new = repeated(&setup.runtime, async || extism.instance()?.call());
    let reused = repeated(&setup.runtime, async || instance.call());
    let [own, new, reused] = interleave(ROUNDS, [setup.caller(&registry, &work), new, reused])?;
    let own = ("a small call", &own);
    report.compare(own, ("Extism with fuel, new instance", &new), Unit::Seconds, Goal::Faster(12.0));
    report.compare(own, ("Extism with fuel, reused instance", &reused), Unit::Seconds, Goal::None);

    let in_task = Box::new(|| {
        let (registry, context, work) = (registry.clone(), setup.context.clone(), Work::small());
        let call = async move || work.call(&registry, "word_count", &context).await;
        setup.runtime.block_on(setup.runtime.spawn(round_with_pauses(call)))?
    });
    let call = async || work.call(&registry, "word_count", &setup.context).await;
    let blocking = Box::new(|| setup.runtime.block_on(round_with_pauses(&call)));
    let reused = Box::new(|| setup.runtime.block_on(round_with_pauses(async || instance.call())));
    let [in_task, blocking, reused] = interleave(ROUNDS, [in_task, blocking, reused])?;
    for own in [("a small call after a pause, in a task", &in_task), ("the same in `block_on`", &blocking)] {
        report.compare(own, ("Extism with fuel, reused instance", &reused), Unit::Seconds, Goal::AtMost(1.0));
    }
    Ok(())
}

pub fn sdks(setup: &Setup, report: &mut Report) -> Result<()> {
    let work = Work::small();
    for (language, prefix) in LANGUAGES {
        let (cold, wasm) = (setup.cold_sandbox()?, setup.guest(&format!("{prefix}-sdk-1"))?);
        // Time this compilation first, because the other guests would leave their interpreter in the cache.
        let (size, (one, compile)) = (wasm.len(), setup.load(&cold, wasm)?);
        let (fifty, _) = setup.load(&cold, setup.guest(&format!("{prefix}-sdk-50"))?)?;
        let (bare, _) = setup.load(&cold, setup.guest(&format!("{prefix}-bare"))?)?;
        let [one, fifty, bare] =
            interleave(ROUNDS, [&one, &fifty, &bare].map(|registry| setup.caller(registry, &work)))?;
        for (tools, own) in [("1 tool", &one), ("50 tools", &fifty)] {
            let name = format!("the {language} SDK, {tools}");
            report.compare((&name, own), ("bare bindings", &bare), Unit::Seconds, Goal::AtMost(1.5));
        }
        report.language(language, size, compile, &one);
    }
    Ok(())
}
