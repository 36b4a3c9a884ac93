//! A minimal MCP client on stdio, so that nearly all of a round trip's time is the server's.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::common::work::Work;
use crate::timing::{Contender, PAUSE, PAUSED_CALLS, ROUND_TIME, Series};

pub const INITIALIZE_PARAMS: &str =
    r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;

pub fn call_params(work: &Work) -> String {
    format!(r#"{{"name":"word_count","arguments":{}}}"#, work.arguments)
}

pub fn check_result(work: &Work, result: &Value) -> Result<()> {
    let text = result["content"][0]["text"].as_str().with_context(|| format!("no text in {result}"))?;
    work.check(&serde_json::from_str(text).with_context(|| format!("no JSON in {result}"))?)
}

pub struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// The requests whose responses are skipped.
    pub ignored: Range<u64>,
}

/// The command that runs `toolcrib serve` on these plugins, with all its files in `scratch`.
pub fn toolcrib(scratch: &Path, plugins: &[(&str, Vec<u8>)]) -> Result<Command> {
    serve(env!("CARGO_BIN_EXE_toolcrib").as_ref(), scratch, plugins)
}

/// The same, with another build of the command.
pub fn serve(program: &Path, scratch: &Path, plugins: &[(&str, Vec<u8>)]) -> Result<Command> {
    fs::create_dir(scratch.join("plugins"))?;
    for (id, wasm) in plugins {
        fs::write(scratch.join(format!("plugins/{id}.wasm")), wasm)?;
    }
    let mut command = Command::new(program);
    command.args(["serve", "--cache-dir", "cache", "--data-dir", "data"]).current_dir(scratch);
    Ok(command)
}

impl Client {
    pub fn start(command: &mut Command) -> Result<Client> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut server = spawned.with_context(|| format!("cannot start {command:?}"))?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let mut client = Client { server, input, output: BufReader::new(output), last_id: 0, ignored: 0..0 };
        client.request("initialize", INITIALIZE_PARAMS)?;
        client.notify("notifications/initialized", &json!({}))?;
        Ok(client)
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Calls `word_count`, checks its answer, and returns the round-trip time in seconds.
    pub fn call(&mut self, work: &Work) -> Result<f64> {
        let (result, seconds) = self.request("tools/call", &call_params(work))?;
        check_result(work, &result).map(|()| seconds)
    }

    /// A contender that repeats a call for one round, and returns the median round-trip time.
    pub fn timer<'a>(&'a mut self, work: &'a Work, has_pauses: bool) -> Contender<'a> {
        Box::new(move || {
            let (started, mut round_trips) = (Instant::now(), Series::default());
            while if has_pauses {
                round_trips.0.len() < PAUSED_CALLS
            } else {
                started.elapsed() < 2 * ROUND_TIME
            } {
                if has_pauses {
                    std::thread::sleep(PAUSE);
                }
                round_trips.0.push(self.call(work)?);
            }
            Ok(round_trips.median())
        })
    }

    /// Calls a tool that takes a name, as the one in a new project does, and returns its text.
    pub fn greet(&mut self, tool: &str) -> Result<String> {
        let (result, _) =
            self.request("tools/call", &json!({"name": tool, "arguments": {"name": "Ada"}}).to_string())?;
        Ok(result["content"][0]["text"].as_str().with_context(|| format!("no text in {result}"))?.to_owned())
    }

    /// Sends a request without waiting, and returns its id. Unless it is ignored, a response to it makes the
    /// next `request` fail.
    pub fn send(&mut self, method: &str, params: &str) -> Result<u64> {
        self.last_id += 1;
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.last_id);
        self.input.write_all((line + "\n").as_bytes())?;
        Ok(self.last_id)
    }

    pub fn notify(&mut self, method: &str, params: &Value) -> Result<()> {
        let line = format!("{}\n", json!({"jsonrpc": "2.0", "method": method, "params": params}));
        Ok(self.input.write_all(line.as_bytes())?)
    }

    /// Sends a request and waits. Returns its result, and the round-trip time in seconds.
    pub fn request(&mut self, method: &str, params: &str) -> Result<(Value, f64)> {
        let started = Instant::now();
        let id = self.send(method, params)?;
        loop {
            let mut line = String::new();
            ensure!(self.output.read_line(&mut line)? > 0, "the server has ended");
            let seconds = started.elapsed().as_secs_f64();
            let mut message: Value = serde_json::from_str(&line)?;
            let is_ignored = message["id"].as_u64().is_some_and(|id| self.ignored.contains(&id));
            if message.get("method").is_none() && !is_ignored {
                ensure!(message["id"] == id && message["result"].is_object(), "request {id} got {message}");
                return Ok((message["result"].take(), seconds));
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
