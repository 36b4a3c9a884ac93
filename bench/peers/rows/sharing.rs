//! What sharing an interpreter between plugins saves, and what it costs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use wasm_encoder::{ComponentSection, CoreTypeSection, ModuleType};

use crate::client::Client;
use crate::common::process;
use crate::common::work::Work;
use crate::project::Project;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{ROUNDS, Series, interleave};

const LOADS: usize = 3;
const PLUGINS: usize = 20;

pub fn load_and_call(setup: &Setup, report: &mut Report) -> Result<()> {
    let work = Work::small();
    for (language, prefix) in [("Python", "python"), ("JavaScript", "js")] {
        let (one, fifty) =
            (setup.guest(&format!("{prefix}-sdk-1"))?, setup.guest(&format!("{prefix}-sdk-50"))?);
        let (mut first, mut second) = (Series::default(), Series::default());
        for _ in 0..LOADS {
            let cold = setup.cold_sandbox_with_worker()?;
            first.0.push(setup.load(&cold, one.clone())?.1);
            second.0.push(setup.load(&cold, fifty.clone())?.1);
        }
        let own = (&*format!("loading a second {language} plugin"), &second);
        report.compare(own, ("the first, with an empty cache", &first), Unit::Seconds, Goal::Faster(10.0));

        let [for_whole, for_shared] = [setup.cold_sandbox()?, setup.cold_sandbox()?];
        let (whole, shared) = (setup.load(&for_whole, unshareable(&one))?.0, setup.load(&for_shared, one)?.0);
        let entries = fs::read_dir(for_whole.scratch.path().join("cache/compiled"))?.count();
        ensure!(entries == 1, "the plugin that should be whole was split");
        let [shared, whole] =
            interleave(ROUNDS, [&shared, &whole].map(|registry| setup.caller(registry, &work)))?;
        let own = (&*format!("a {language} call with shared code"), &shared);
        report.compare(own, ("without", &whole), Unit::Seconds, Goal::AtMost(1.25));
    }
    Ok(())
}

/// The same plugin with an unused module type, which makes the host compile it whole.
fn unshareable(plugin: &[u8]) -> Vec<u8> {
    let (mut plugin, mut types) = (plugin.to_vec(), CoreTypeSection::new());
    types.ty().module(&ModuleType::new());
    types.append_to_component(&mut plugin);
    plugin
}

pub fn memory(setup: &Setup, report: &mut Report) -> Result<()> {
    // The last release builds the plugins, since it lacks interfaces that today's SDK imports.
    let last_release = setup.dir.join("released-toolcrib");
    let project = Project::new(setup, &last_release, "python", "tools.py")?;
    let scratch = project.scratch.path();
    for number in 0..PLUGINS {
        project.save("def greet", &format!("def greet_{number}"))?;
        project.run(&["build", "greeter"])?;
        fs::rename(scratch.join("plugins/greeter.wasm"), scratch.join(format!("plugins/{number}.wasm")))?;
    }
    // Not in the system's temporary folder, which may itself be in memory.
    let cache = tempfile::tempdir_in(&setup.dir)?;
    let own = memory_after_calls(env!("CARGO_BIN_EXE_toolcrib").as_ref(), scratch, cache.path())?;
    let released = memory_after_calls(&last_release, scratch, cache.path())?;
    let work = format!("a server's memory with {PLUGINS} Python plugins");
    report.compare((&work, &own), ("the last release", &released), Unit::Bytes, Goal::AtMost(0.33));
    Ok(())
}

fn memory_after_calls(program: &Path, scratch: &Path, cache: &Path) -> Result<Series> {
    let command = |subcommand| {
        let mut command = Command::new(program);
        command.args([subcommand, "--data-dir", "data", "--cache-dir"]).arg(cache).current_dir(scratch);
        command
    };
    ensure!(command("check").output()?.status.success(), "{} cannot load the plugins", program.display());
    let mut server = Client::start(&mut command("serve"))?;
    // A first call leaves nothing loaded, so each plugin is called twice.
    for number in (0..PLUGINS).chain(0..PLUGINS) {
        ensure!(server.greet(&format!("greet_{number}"))? == "Hello, Ada!", "a plugin gave a wrong answer");
    }
    Ok(Series(vec![process::memory(server.pid())? as f64]))
}
