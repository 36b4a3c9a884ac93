//! `toolcrib sync` into an empty folder, compared with pulling the same plugins one by one with oras.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use wasm_encoder::{ComponentSection, CustomSection};

use crate::oci::{Distribution, program};
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, interleave};

const PLUGINS: usize = 50;
const ROUNDS: usize = 9;

pub fn against_oras(setup: &Setup, report: &mut Report) -> Result<()> {
    let (registry, publisher, text) =
        (Distribution::open(), tempfile::tempdir_in(&setup.dir)?, setup.guest("text")?);
    let references = Vec::from_iter((0..PLUGINS).map(|number| format!("{}/acme/p{number}:1", registry.host)));
    for reference in &references {
        let mut distinct = text.clone();
        CustomSection { name: reference.into(), data: [][..].into() }.append_to_component(&mut distinct);
        fs::write(publisher.path().join("p.wasm"), distinct)?;
        let source = format!("oci://{reference}");
        succeed(toolcrib(publisher.path()).args(["publish", "p.wasm", &source]))?;
        succeed(toolcrib(publisher.path()).args(["add", &source]))?;
    }
    let lock = fs::read(publisher.path().join("plugins/toolcrib.lock"))?;

    let sync = |machine: &Path| succeed(toolcrib(machine).arg("sync"));
    let pull = |machine: &Path| {
        let oras = || Command::new(program("oras"));
        let folder = machine.join("plugins");
        references
            .iter()
            .try_for_each(|it| succeed(oras().args(["pull", "--plain-http", it, "--output"]).arg(&folder)))
    };
    let [own, oras] = interleave(ROUNDS, [timer(setup, &lock, &sync), timer(setup, &lock, &pull)])?;
    let work = format!("`sync` of {PLUGINS} plugins");
    report.compare((&work, &own), ("`oras pull`, one by one", &oras), Unit::Seconds, Goal::AtMost(1.0));
    Ok(())
}

/// Times `fill` on a new machine, whose plugin folder has only the lock.
fn timer<'a>(setup: &'a Setup, lock: &'a [u8], fill: &'a dyn Fn(&Path) -> Result<()>) -> Contender<'a> {
    Box::new(move || {
        let machine = tempfile::tempdir_in(&setup.dir)?;
        let folder = machine.path().join("plugins");
        fs::create_dir(&folder)?;
        fs::write(folder.join("toolcrib.lock"), lock)?;
        let started = Instant::now();
        fill(machine.path())?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(
            (0..PLUGINS).all(|number| folder.join(format!("p{number}.wasm")).exists()),
            "a plugin is missing"
        );
        Ok(seconds)
    })
}

fn toolcrib(machine: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_toolcrib"));
    command.args(["--cache-dir", "cache", "--data-dir", "data"]).current_dir(machine);
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {output:?}");
    Ok(())
}
