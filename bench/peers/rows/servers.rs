//! Published MCP servers as plugins, compared with the same servers run natively.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use wasm_encoder::{ComponentSection, CustomSection};

use crate::client::{self, Client};
use crate::common::process;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUND_TIME, ROUNDS, Series, interleave};

const STARTS: usize = 7;
const COPIES: usize = 10;
const WARM_UP_CALLS: usize = 1000;
const GRAPH: &str =
    r#"{"type":"entity","name":"Ada","entityType":"person","observations":["wrote a program"]}"#;

struct Server {
    /// The name of its plugin among the guests.
    name: &'static str,
    /// The program and its arguments, in the folder that `scripts/bench` filled.
    native: &'static [&'static str],
    tool: &'static str,
    arguments: &'static str,
    /// Text that every answer must contain.
    expected: &'static str,
}

const SERVERS: [Server; 2] = [
    Server {
        name: "mcp-server-time",
        native: &["venv/bin/mcp-server-time"],
        tool: "convert_time",
        arguments: r#"{"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}"#,
        expected: "T21:00:00+09:00",
    },
    Server {
        name: "server-memory",
        native: &["node", "servers/node_modules/@modelcontextprotocol/server-memory/dist/index.js"],
        tool: "search_nodes",
        arguments: r#"{"query": "program"}"#,
        expected: "Ada",
    },
];

pub fn published(setup: &Setup, report: &mut Report) -> Result<()> {
    for server in &SERVERS {
        let graph = tempfile::tempdir_in(&setup.dir)?;
        fs::write(graph.path().join("memory.jsonl"), GRAPH)?;
        let [for_one, for_ten] = [tempfile::tempdir_in(&setup.dir)?, tempfile::tempdir_in(&setup.dir)?];
        let mut own = server.sandboxed(setup, for_one.path(), graph.path(), 1)?;
        let mut native = server.native(setup, graph.path());

        let [own_start, native_start] =
            interleave(STARTS, [server.start_timer(&mut own, "0_"), server.start_timer(&mut native, "")])?;
        let work = format!("{}: start to first answer", server.name);
        report.compare((&work, &own_start), ("natively", &native_start), Unit::Seconds, Goal::Faster(10.0));

        let timers = [server.round_trip_timer(&mut own, "0_")?, server.round_trip_timer(&mut native, "")?];
        let [own_trip, native_trip] = interleave(ROUNDS, timers)?;
        let work = format!("{}: a call's round trip", server.name);
        report.compare((&work, &own_trip), ("natively", &native_trip), Unit::Seconds, Goal::AtMost(2.0));

        let mut host = Client::start(&mut server.sandboxed(setup, for_ten.path(), graph.path(), COPIES)?)?;
        let mut processes = (0..COPIES).map(|_| Client::start(&mut native)).collect::<Result<Vec<_>>>()?;
        // A first call leaves nothing loaded, so each server is called twice.
        for copy in (0..COPIES).chain(0..COPIES) {
            server.call(&mut host, &format!("{copy}_"))?;
            server.call(&mut processes[copy], "")?;
        }
        let work = format!("{}: memory of {COPIES} in one toolcrib", server.name);
        let against = format!("{COPIES} processes");
        let (own, native) = (memory(&[host])?, memory(&processes)?);
        report.compare((&work, &own), (&against, &native), Unit::Bytes, Goal::AtMost(0.5));
    }
    Ok(())
}

fn memory(servers: &[Client]) -> Result<Series> {
    let bytes = servers.iter().map(|server| process::share_of_memory(server.pid())).sum::<Result<u64>>()?;
    Ok(Series(vec![bytes as f64]))
}

impl Server {
    fn native(&self, setup: &Setup, graph: &Path) -> Command {
        let installed = Some(setup.dir.join(self.native[0])).filter(|path| path.exists());
        let mut command = Command::new(installed.unwrap_or(self.native[0].into()));
        command.args(&self.native[1..]).current_dir(&setup.dir).env_remove("NODE_EXTRA_CA_CERTS");
        command.env("MEMORY_FILE_PATH", graph.join("memory.jsonl"));
        command
    }

    /// `toolcrib serve` with a full cache. Each copy's tools have its number as their prefix.
    fn sandboxed(&self, setup: &Setup, scratch: &Path, graph: &Path, copies: usize) -> Result<Command> {
        let (wasm, mut config) = (setup.guest(self.name)?, String::new());
        let mut command = client::toolcrib(scratch, &[])?;
        for copy in 0..copies {
            // Equal files would share their snapshot, which different servers cannot.
            let mut distinct = wasm.clone();
            CustomSection { name: copy.to_string().into(), data: [][..].into() }
                .append_to_component(&mut distinct);
            fs::write(scratch.join(format!("plugins/{copy}.wasm")), distinct)?;
            let dirs = format!("[{{ host = {}, guest = \"/data\" }}]", json!(graph));
            config += &format!("[plugins.{copy}]\nprefix = \"{copy}_\"\ndirs = {dirs}\n");
        }
        fs::write(scratch.join("toolcrib.toml"), config)?;
        let mut check = Command::new(command.get_program());
        let checked = check
            .args(["check", "--cache-dir", "cache", "--data-dir", "data"])
            .current_dir(scratch)
            .output()?;
        ensure!(checked.status.success(), "{} does not load: {checked:?}", self.name);
        command.args(["--config", "toolcrib.toml"]);
        Ok(command)
    }

    /// Returns the round-trip time in seconds.
    fn call(&self, client: &mut Client, prefix: &str) -> Result<f64> {
        let params = format!(r#"{{"name":"{prefix}{}","arguments":{}}}"#, self.tool, self.arguments);
        let (result, seconds) = client.request("tools/call", &params)?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        ensure!(result["isError"] != true && text.contains(self.expected), "{} answered {result}", self.name);
        Ok(seconds)
    }

    fn start_timer<'a>(&'a self, command: &'a mut Command, prefix: &'a str) -> Contender<'a> {
        Box::new(|| {
            let started = Instant::now();
            let mut client = Client::start(command)?;
            self.call(&mut client, prefix)?;
            Ok(started.elapsed().as_secs_f64())
        })
    }

    fn round_trip_timer<'a>(&'a self, command: &mut Command, prefix: &'a str) -> Result<Contender<'a>> {
        let mut client = Client::start(command)?;
        (0..WARM_UP_CALLS).try_for_each(|_| self.call(&mut client, prefix).map(drop))?;
        Ok(Box::new(move || {
            let (started, mut round_trips) = (Instant::now(), Series::default());
            while started.elapsed() < 2 * ROUND_TIME {
                round_trips.0.push(self.call(&mut client, prefix)?);
            }
            Ok(round_trips.median())
        }))
    }
}
