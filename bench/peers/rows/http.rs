//! How many calls a second `toolcrib serve --http` takes from many clients, compared with other MCP servers.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client;
use crate::common::work::Work;
use crate::http_client::{Connection, HttpServer};
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, interleave};

const CLIENTS: usize = 64;
const ROUNDS: usize = 21;
const ROUND_TIME: Duration = Duration::from_millis(250);
/// Node optimises a function only after thousands of calls.
const WARM_UP: Duration = Duration::from_secs(5);

pub fn many_clients(setup: &Setup, report: &mut Report) -> Result<()> {
    let (scratch, work) = (tempfile::tempdir_in(&setup.dir)?, &Work::small());
    let mut own = client::toolcrib(scratch.path(), &[("words", setup.guest("rust-sdk-1")?)])?;
    let sdk = |version| {
        let mut node = Command::new("node");
        node.args(["servers/server.js", version, "http"])
            .current_dir(&setup.dir)
            .env("NODE_ENV", "production");
        HttpServer::start(&mut node)
    };
    let servers = [HttpServer::start(own.args(["--http", "0"]))?, sdk("1")?, sdk("2")?];
    let [own, sdk_1, sdk_2] = servers.each_ref().map(|server| clients(server, work));
    let [own, sdk_1, sdk_2] = interleave(ROUNDS, [own?, sdk_1?, sdk_2?])?;
    for peer in [("TypeScript SDK 1, no sandbox", &sdk_1), ("TypeScript SDK 2, no sandbox", &sdk_2)] {
        report.compare(("MCP over HTTP with 64 clients", &own), peer, Unit::PerSecond, Goal::AtLeast(2.0));
    }
    Ok(())
}

/// A contender whose clients each have a connection and a session. It returns the calls per second.
fn clients<'a>(server: &HttpServer, work: &'a Work) -> Result<Contender<'a>> {
    let mut connections = (0..CLIENTS).map(|_| server.connect()).collect::<Result<Vec<_>>>()?;
    connections.iter_mut().try_for_each(Connection::begin_session)?;
    load(&mut connections, work, WARM_UP)?;
    Ok(Box::new(move || load(&mut connections, work, ROUND_TIME)))
}

/// One thread serves all the clients, and gives each its next call as it reads its answer.
fn load(connections: &mut [Connection], work: &Work, time: Duration) -> Result<f64> {
    let (started, mut calls) = (Instant::now(), connections.len());
    connections.iter_mut().try_for_each(|connection| connection.start_call(work))?;
    while started.elapsed() < time {
        for connection in &mut *connections {
            connection.finish_call(work)?;
            connection.start_call(work)?;
        }
        calls += connections.len();
    }
    connections.iter_mut().try_for_each(|connection| connection.finish_call(work))?;
    Ok(calls as f64 / started.elapsed().as_secs_f64())
}
