//! `toolcrib serve --http` under a small budget.

use std::fs;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::client::{Client, address_in};
use crate::common::process;
use crate::fixtures;

pub const BUDGET_MIB: u64 = 1024;
pub const MAX_DESCRIPTORS: usize = 1024;
/// The number of plugins whose schemas have large patterns.
pub const PATTERN_PLUGINS: usize = 16;

pub struct Server {
    child: Child,
    /// Open, and never read after the first line.
    _log: BufReader<ChildStderr>,
    pub address: String,
    scratch: TempDir,
}

impl Server {
    pub fn start() -> Result<Server> {
        let scratch = tempfile::tempdir()?;
        let path = |name: &str| scratch.path().join(name);
        ["plugins", "files"].into_iter().try_for_each(|name| fs::create_dir(path(name)))?;
        fs::write(path("files/empty"), "")?;
        fs::write(path("plugins/steady.wasm"), fixtures::read("bench_rust_sdk_1")?)?;
        fs::write(path("plugins/misbehaving.wasm"), fixtures::read("misbehaving")?)?;
        for id in (0..PATTERN_PLUGINS).map(|n| format!("patterns{n}")).chain(["slow".to_owned()]) {
            fs::hard_link(path("plugins/misbehaving.wasm"), path(&format!("plugins/{id}.wasm")))?;
        }
        fs::write(path("toolcrib.toml"), configuration())?;

        let toolcrib = |words: &str| {
            let options = "--config toolcrib.toml --cache-dir cache --data-dir data";
            let script = format!("ulimit -n {MAX_DESCRIPTORS}; exec \"$0\" {words} {options}");
            let mut command = Command::new("sh");
            command.args(["-c", &script, env!("CARGO_BIN_EXE_toolcrib")]).current_dir(scratch.path());
            command.env_remove("TOOLCRIB_TOKEN");
            command
        };
        let checked = toolcrib("check").output()?;
        ensure!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
        let mut child = toolcrib("serve --http 0").stderr(Stdio::piped()).spawn()?;
        let mut log = BufReader::new(child.stderr.take().context("no pipe")?);
        Ok(Server { child, address: address_in(&mut log)?, _log: log, scratch })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The peak resident memory since the last look, in mebibytes.
    pub fn take_peak_memory(&self) -> Result<u64> {
        let peak = process::status(self.child.id(), "VmHWM")?;
        fs::write(format!("/proc/{}/clear_refs", self.child.id()), "5")?;
        Ok(peak >> 10)
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.child.id()))?.count())
    }

    /// A client with its own connections.
    pub fn client(&self, session: &str) -> Result<Client> {
        Client::new(&self.address, session)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn configuration() -> String {
    let with_schema = |id: &str, properties: &str| {
        format!(
            "[plugins.{id}]\nprefix = '{id}_'\nonly = ['letters']\nlimits.timeout = '1s'\n\
             tools.letters.traits.output_schema.properties = {{ {properties} }}\n"
        )
    };
    let large: Vec<_> = (0..8).map(|n| format!(r"p{n}.pattern = '^{n}\p{{L}}{{30}}$'")).collect();
    let patterns = (0..PATTERN_PLUGINS).map(|n| with_schema(&format!("patterns{n}"), &large.join(", ")));
    // The mounted server gets its handshake and the request for its tools, and nothing after them.
    let inner = "serve --dir plugins --cache-dir cache --data-dir inner";
    let hung = json!(["sh", "-c", format!("{{ sed -u '/tools.list/q'; cat >/dev/null; }} | \"$0\" {inner}")]);
    let hung = hung.to_string().replace(']', &format!(", {}]", json!(env!("CARGO_BIN_EXE_toolcrib"))));
    format!(
        "dir = 'plugins'\njournal = true\nbudget.memory = '{BUDGET_MIB}MiB'\nlimits.timeout = '3s'\n\
         [plugins.misbehaving]\ndirs = [{{ host = 'files', guest = '/' }}]\n\
         [mcp.hung]\ncommand = {hung}\nprefix = 'hung_'\nonly = ['fail']\ntimeout = '1s'\n{}{}",
        with_schema("slow", "text.pattern = 'a[ab]{20}c'"),
        patterns.collect::<String>()
    )
}
