//! What one call costs.

use anyhow::Result;

use crate::bare::Bare;
use crate::common::work::Work;
use crate::extism::Extism;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{ROUNDS, interleave, repeated};

/// Each SDK's language, and how its guests' names start.
const LANGUAGES: [(&str, &str); 4] =
    [("Rust", "rust"), ("Go", "go"), ("JavaScript", "js"), ("Python", "python")];

pub fn small(setup: &Setup, report: &mut Report) -> Result<()> {
    against_bare(setup, report, "a small call through the registry", &Work::small())
}

pub fn large(setup: &Setup, report: &mut Report) -> Result<()> {
    against_bare(setup, report, "arguments of 64 KB", &Work::sized(64 << 10))?;
    against_bare(setup, report, "arguments of 1 MB", &Work::sized(1 << 20))
}

fn against_bare(setup: &Setup, report: &mut Report, name: &str, work: &Work) -> Result<()> {
    let (cold, wasm) = (setup.cold_sandbox()?, setup.guest("rust-bare")?);
    let (bare, (registry, _)) = (Bare::new(&wasm, work)?, setup.load(&cold, wasm)?);
    let baseline = repeated(&setup.runtime, async || bare.call().await);
    let [own, baseline] = interleave(ROUNDS, [setup.caller(&registry, work), baseline])?;
    report.compare((name, &own), ("bare wasmtime", &baseline), Unit::Seconds, Goal::AtMost(1.3));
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
    report.compare(own, ("Extism with fuel, reused instance", &reused), Unit::Seconds, Goal::AtMost(1.0));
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

/// What the SDKs' newer features cost a tool that uses none of them.
pub fn upgrade(setup: &Setup, report: &mut Report) -> Result<()> {
    let work = Work::small();
    for (language, prefix) in LANGUAGES {
        let cold = setup.cold_sandbox()?;
        let (now, _) = setup.load(&cold, setup.guest(&format!("{prefix}-sdk-1"))?)?;
        let (before, _) = setup.load(&cold, setup.guest(&format!("released/{prefix}-sdk-1"))?)?;
        let [now, before] =
            interleave(ROUNDS, [&now, &before].map(|registry| setup.caller(registry, &work)))?;
        let (name, against) = (format!("the {language} SDK, 1 tool"), "the last release's SDK");
        report.compare((&name, &now), (against, &before), Unit::Seconds, Goal::AtMost(1.1));
    }
    Ok(())
}
