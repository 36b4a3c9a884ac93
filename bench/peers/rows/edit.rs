//! The time from saving an edit until the tool gives its new answer.

use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::client::Client;
use crate::project::Project;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, interleave};

const ROUNDS: usize = 7;
const DEADLINE: Duration = Duration::from_secs(120);
/// The pause after an answer, so that a type check that is still running does not slow what is timed next.
const SETTLE: Duration = Duration::from_secs(1);

pub fn languages(setup: &Setup, report: &mut Report) -> Result<()> {
    for (name, language, main, goal) in [
        ("Python", "python", "tools.py", Goal::AtMost(1.5)),
        ("TypeScript", "ts", "index.ts", Goal::AtMost(1.5)),
        ("Rust", "rust", "src/lib.rs", Goal::None),
        ("Go", "go", "main.go", Goal::None),
    ] {
        let project = || Project::new(setup, env!("CARGO_BIN_EXE_toolcrib").as_ref(), language, main);
        let [watched, one_off] = [project()?, project()?];
        watched.run(&["build", "greeter"])?;
        let _watcher = KillOnDrop(watched.command(&["build", "greeter", "--watch"]).spawn()?);
        let mut server = Client::start(&mut watched.command(&["serve"]))?;

        let edit: Contender = Box::new(|| {
            let (greeting, started) = (new_greeting(), Instant::now());
            watched.save("Hello", &greeting)?;
            while !server.greet("greet")?.starts_with(&greeting) {
                ensure!(started.elapsed() < DEADLINE, "the edit never answered");
                sleep(Duration::from_millis(10));
            }
            let seconds = started.elapsed().as_secs_f64();
            sleep(SETTLE);
            Ok(seconds)
        });
        let build: Contender = Box::new(|| {
            let started = Instant::now();
            one_off.save("Hello", &new_greeting())?;
            one_off.run(&["build", "greeter"]).map(|()| started.elapsed().as_secs_f64())
        });
        let [edit, build, restart] = interleave(ROUNDS, [edit, build, Box::new(|| start_python_sdk(setup))])?;
        let restart = ("starting it on the Python SDK", &restart);
        report.compare(
            (&format!("from saving a {name} edit to its answer"), &edit),
            restart,
            Unit::Seconds,
            goal,
        );
        report.compare((&format!("a one-off {name} build"), &build), restart, Unit::Seconds, Goal::None);
    }
    Ok(())
}

/// A greeting that no earlier run has left in a cache.
fn new_greeting() -> String {
    format!("Hello {}", rand::random::<u64>())
}

fn start_python_sdk(setup: &Setup) -> Result<f64> {
    let (mut python, started) = (Command::new(setup.dir.join("venv/bin/python")), Instant::now());
    let mut client = Client::start(python.arg(setup.dir.join("servers/greet.py")))?;
    ensure!(client.greet("greet")? == "Hello, Ada!", "the Python SDK gave a wrong answer");
    Ok(started.elapsed().as_secs_f64())
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
