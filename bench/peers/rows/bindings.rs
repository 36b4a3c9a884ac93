//! What a call costs a Python or Node program.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::client;
use crate::common::work::Work;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUND_TIME, ROUNDS, interleave};

/// Node optimises a function only after thousands of calls.
const WARM_UP_SECONDS: f64 = 2.0;

pub fn small_call(setup: &Setup, report: &mut Report) -> Result<()> {
    let (cold, work, wasm) = (setup.cold_sandbox()?, Work::small(), setup.guest("rust-bare")?);
    let (registry, _) = setup.load(&cold, wasm.clone())?;
    let (scratch, dir) = (cold.scratch.path(), &setup.dir);
    let serve = client::toolcrib(scratch, &[("guest", wasm)])?;
    let serve: Vec<_> = [serve.get_program()].into_iter().chain(serve.get_args()).collect();
    let (python, server) = (dir.join("venv/bin/python"), dir.join("servers/server.py"));
    let start = |program: &Path, script: &str, way: &str, target: &[&OsStr]| {
        let mut command = Command::new(program);
        command.arg(dir.join("embedders").join(script)).args([way, &work.arguments, &work.words.to_string()]);
        embedder(command.args(target).current_dir(scratch))
    };
    let from_python = |way, target| start(&python, "embedder.py", way, target);
    let (plugins, extism_guest) = ([OsStr::new("plugins")], dir.join("guests/extism.wasm"));
    let (extism_guest, server) = ([extism_guest.as_os_str()], [python.as_os_str(), server.as_os_str()]);
    let contenders = [
        setup.caller(&registry, &work),
        from_python("sync", &plugins)?,
        from_python("async", &plugins)?,
        start(Path::new("node"), "embedder.mjs", "async", &plugins)?,
        from_python("extism", &extism_guest)?,
        from_python("mcp", &server)?,
        from_python("mcp", &serve)?,
    ];
    let [rust, sync, awaited, node, extism, sdk_server, own_server] = interleave(ROUNDS, contenders)?;

    let (sync, awaited) = (("a small call from Python", &sync), ("an async call from Python", &awaited));
    let node = ("an async call from Node", &node);
    for (own, most) in [(sync, 1.5), (awaited, 4.0), (node, 4.0)] {
        report.compare(own, ("the same call in Rust", &rust), Unit::Seconds, Goal::AtMost(most));
    }
    let peers = [
        (("Extism's Python SDK, new instance", &extism), 10.0),
        (("the Python MCP client and server", &sdk_server), 20.0),
        (("the Python MCP client and `toolcrib serve`", &own_server), 20.0),
    ];
    for (peer, least) in peers {
        for own in [sync, awaited, node] {
            report.compare(own, peer, Unit::Seconds, Goal::Faster(least));
        }
    }
    Ok(())
}

/// Starts a program whose arguments are a way of calling, the call's JSON, the count to expect, and what
/// to call. For each number of seconds that it reads, it repeats the call for that long, and prints the mean.
pub fn embedder(command: &mut Command) -> Result<Contender<'static>> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut program = EndsOnDrop(spawned.with_context(|| format!("cannot start {command:?}"))?);
    let mut answers = BufReader::new(program.0.stdout.take().context("no pipe")?).lines();
    let mut round = move |seconds: f64| {
        let EndsOnDrop(child) = &mut program;
        writeln!(child.stdin.as_ref().context("no pipe")?, "{seconds}")?;
        anyhow::Ok(answers.next().context("the program has ended")??.parse()?)
    };
    round(WARM_UP_SECONDS)?;
    Ok(Box::new(move || round(ROUND_TIME.as_secs_f64())))
}

pub struct EndsOnDrop(pub Child);

impl Drop for EndsOnDrop {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it and the server that it started.
        let _ = self.0.wait();
    }
}
