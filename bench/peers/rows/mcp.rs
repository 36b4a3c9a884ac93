//! `toolcrib serve` compared with other MCP servers on stdio.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use crate::client::{self, Client};
use crate::common::process;
use crate::common::work::Work;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUNDS, Series, interleave};

const WARM_UP_CALLS: usize = 10_000;
const STARTS: usize = 7;

/// The peers, in the order of [`commands`].
const PEERS: [(&str, Goal); 4] = [
    ("TypeScript SDK 1, no sandbox", Goal::AtMost(0.8)),
    ("TypeScript SDK 2, no sandbox", Goal::AtMost(0.8)),
    ("Python SDK, no sandbox", Goal::None),
    ("ACT, reused instance, no fuel", Goal::None),
];

pub fn servers(setup: &Setup, report: &mut Report) -> Result<()> {
    let (scratch, work) = (tempfile::tempdir_in(&setup.dir)?, &Work::small());
    let mut commands = commands(setup, scratch.path())?;
    let starts = interleave(STARTS, commands.each_mut().map(|command| start_timer(command, work)))?;

    let [a, b, c, d, e] = commands.each_mut().map(|command| start_and_warm_up(command, work));
    let mut clients = [a?, b?, c?, d?, e?];
    let round_trips = interleave(ROUNDS, clients.each_mut().map(|client| client.timer(work, false)))?;
    let [own, sdk_1, sdk_2, ..] = &mut clients;
    let paused = interleave(ROUNDS, [own, sdk_1, sdk_2].map(|client| client.timer(work, true)))?;
    let memory = clients.iter().map(|client| Ok(Series(vec![process::memory(client.pid())? as f64])));
    let memory = memory.collect::<Result<Vec<_>>>()?;

    for ((peer, goal), round_trip) in PEERS.into_iter().zip(&round_trips[1..]) {
        report.compare(("MCP round trip on stdio", &round_trips[0]), (peer, round_trip), Unit::Seconds, goal);
    }
    for ((peer, goal), round_trip) in PEERS.into_iter().zip(&paused[1..]) {
        report.compare(("MCP round trip with pauses", &paused[0]), (peer, round_trip), Unit::Seconds, goal);
    }
    for (name, series, unit) in
        [("MCP server's start", &starts[..], Unit::Seconds), ("MCP server's memory", &memory, Unit::Bytes)]
    {
        for ((peer, _), other) in PEERS.into_iter().zip(&series[1..]) {
            report.compare((name, &series[0]), (peer, other), unit, Goal::None);
        }
    }
    Ok(())
}

/// The commands that start the servers: toolcrib's first, and then the peers'.
fn commands(setup: &Setup, scratch: &std::path::Path) -> Result<[Command; 5]> {
    let peer = |program: &std::path::Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&setup.dir).env("NODE_ENV", "production").env("RUST_LOG", "warn");
        command
            .env("XDG_CACHE_HOME", scratch.join("peer-cache"))
            .env("XDG_DATA_HOME", scratch.join("peer-data"));
        command
    };
    Ok([
        client::toolcrib(scratch, &[("words", setup.guest("rust-sdk-1")?)])?,
        peer("node".as_ref(), &["servers/server.js", "1"]),
        peer("node".as_ref(), &["servers/server.js", "2"]),
        peer(&setup.dir.join("venv/bin/python"), &["servers/server.py"]),
        peer(&setup.dir.join("venv/bin/act"), &["run", "--mcp", "--no-audit", "./guests/act.wasm"]),
    ])
}

/// A contender that measures the time from starting the server until its first call returns.
fn start_timer<'a>(command: &'a mut Command, work: &'a Work) -> Contender<'a> {
    Box::new(|| {
        let started = Instant::now();
        let mut client = Client::start(command)?;
        client.call(work)?;
        Ok(started.elapsed().as_secs_f64())
    })
}

fn start_and_warm_up(command: &mut Command, work: &Work) -> Result<Client> {
    let mut client = Client::start(command)?;
    (0..WARM_UP_CALLS).try_for_each(|_| client.call(work).map(drop))?;
    Ok(client)
}
