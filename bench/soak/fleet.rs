//! Three replicas on one PostgreSQL, while replicas are killed and the database restarts under load.
//!
//! Each call adds one to its session's counter and one to its plugin's, which all sessions share. Every answer says
//! what the counters became, so a lost increment shows as a number that is given out twice.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::client::{Client, address_in};
use crate::fixtures;
use crate::postgres::Postgres;

const REPLICAS: usize = 3;
const PLUGINS: usize = 3;
const SESSIONS: usize = 3;
/// Two callers share each session, so that its lock is contended too.
const CALLERS: usize = 2 * PLUGINS * SESSIONS;
/// How many increments each plugin must get between two faults.
const PROGRESS: usize = 100;
const RECOVERY_DEADLINE: Duration = Duration::from_secs(120);

struct Replica {
    child: Child,
    address: String,
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// What the callers were told about one counter.
#[derive(Default)]
struct Counter {
    acknowledged: Vec<u64>,
    /// Calls that got no answer, or were told that the outcome is unknown.
    unknown: u64,
}

#[derive(Default)]
struct Ledger {
    /// For each plugin, the counters of its sessions and then its own.
    counters: [[Counter; SESSIONS + 1]; PLUGINS],
    refused: u64,
}

struct Fleet {
    replicas: Mutex<Vec<Replica>>,
    ledger: Mutex<Ledger>,
    scratch: TempDir,
}

pub async fn run(faults: usize) -> Result<()> {
    let mut database = Postgres::start(&[], None);
    let fleet = Arc::new(Fleet::start(&database.url)?);
    let (stop, started) = (CancellationToken::new(), Instant::now());
    let callers = (0..CALLERS).map(|caller| {
        let (fleet, stop) = (fleet.clone(), stop.clone());
        let calling = tokio::spawn(async move { fleet.keep_calling(caller, stop).await });
        async { calling.await? }
    });
    let (mut longest, _stop_on_error) = (Duration::ZERO, stop.clone().drop_guard());
    let inflict = async {
        fleet.wait_for_progress().await?;
        for fault in 0..faults {
            tokio::task::block_in_place(|| {
                if fault % 2 == 0 {
                    return fleet.replace(fault % REPLICAS);
                }
                database.order(if fault % 4 == 1 { "stop" } else { "crash" });
                database.order("start");
                Ok(())
            })?;
            longest = longest.max(fleet.wait_for_progress().await?);
        }
        stop.cancel();
        Ok(())
    };
    tokio::try_join!(try_join_all(callers), inflict)?;
    fleet.audit().await?;
    let ledger = fleet.ledger.lock().unwrap();
    let of_plugins = || ledger.counters.iter().map(|counters| &counters[SESSIONS]);
    println!(
        "{} acknowledged increments are each there once, after {faults} faults in {:.0?}. {} calls were refused, \
         and {} had an unknown outcome. The longest recovery took {longest:.1?}.",
        of_plugins().map(|counter| counter.acknowledged.len()).sum::<usize>(),
        started.elapsed(),
        ledger.refused,
        of_plugins().map(|counter| counter.unknown).sum::<u64>(),
    );
    Ok(())
}

impl Fleet {
    fn start(url: &str) -> Result<Fleet> {
        let scratch = tempfile::tempdir()?;
        let mut toml =
            format!("database = '{url}'\njournal = true\ncache_dir = 'cache'\nlimits.timeout = '2min'\n");
        fs::create_dir(scratch.path().join("plugins"))?;
        for plugin in 0..PLUGINS {
            fs::write(
                scratch.path().join(format!("plugins/p{plugin}.wasm")),
                fixtures::read("misbehaving")?,
            )?;
            toml += &format!("plugins.p{plugin}.prefix = 'p{plugin}_'\n");
        }
        fs::write(scratch.path().join("toolcrib.toml"), toml)?;
        let fleet = Fleet { replicas: Mutex::default(), ledger: Mutex::default(), scratch };
        let checked = fleet.toolcrib("check").output()?;
        ensure!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
        *fleet.replicas.lock().unwrap() = (0..REPLICAS).map(|_| fleet.spawn()).collect::<Result<_>>()?;
        Ok(fleet)
    }

    fn toolcrib(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolcrib"));
        command.args([subcommand, "--config", "toolcrib.toml"]).current_dir(self.scratch.path());
        command.env_remove("TOOLCRIB_TOKEN").env_remove("TOOLCRIB_DATABASE");
        command
    }

    fn spawn(&self) -> Result<Replica> {
        let mut child = self.toolcrib("serve").args(["--http", "0"]).stderr(Stdio::piped()).spawn()?;
        let address = address_in(&mut std::io::BufReader::new(child.stderr.take().context("no pipe")?))?;
        Ok(Replica { child, address })
    }

    /// Kills a replica, once another has started to take its place.
    fn replace(&self, index: usize) -> Result<()> {
        let next = self.spawn()?;
        self.replicas.lock().unwrap()[index] = next;
        Ok(())
    }

    async fn increment(
        &self,
        client: &Client,
        replica: usize,
        plugin: usize,
        scopes: &[&str],
    ) -> reqwest::Result<Value> {
        let client = client.at(&self.replicas.lock().unwrap()[replica].address);
        let arguments = json!({"scopes": scopes, "millis": 0}).to_string();
        let answer = client.prepare(&format!("p{plugin}_increment_slowly"), &arguments).send().await?;
        Ok(answer.json::<Value>().await?["result"].take())
    }

    async fn keep_calling(&self, caller: usize, stop: CancellationToken) -> Result<()> {
        let (plugin, session) = (caller % PLUGINS, caller / PLUGINS % SESSIONS);
        let (client, mut random) =
            (Client::new("", &session.to_string())?, rand::rngs::StdRng::seed_from_u64(caller as u64));
        while !stop.is_cancelled() {
            let answer = self
                .increment(&client, random.random_range(0..REPLICAS), plugin, &["session", "plugin"])
                .await;
            if !self.ledger.lock().unwrap().record(plugin, session, answer)? {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        Ok(())
    }

    /// Returns how long it took until each plugin had made progress.
    async fn wait_for_progress(&self) -> Result<Duration> {
        let counts =
            || self.ledger.lock().unwrap().counters.each_ref().map(|it| it[SESSIONS].acknowledged.len());
        let (before, started) = (counts(), Instant::now());
        while counts().iter().zip(before).any(|(now, before)| *now < before + PROGRESS) {
            ensure!(started.elapsed() < RECOVERY_DEADLINE, "the fleet did not recover");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(started.elapsed())
    }

    async fn audit(&self) -> Result<()> {
        for plugin in 0..PLUGINS {
            let mut stored = Vec::new();
            for index in 0..=SESSIONS {
                let scope = if index < SESSIONS { "session" } else { "plugin" };
                let answer =
                    self.increment(&Client::new("", &index.to_string())?, 0, plugin, &[scope]).await?;
                let count =
                    answer["structuredContent"]["counts"][0].as_u64().with_context(|| answer.to_string())?
                        - 1;
                let Counter { acknowledged, unknown } = &self.ledger.lock().unwrap().counters[plugin][index];
                let (distinct, total) = (BTreeSet::from_iter(acknowledged), acknowledged.len() as u64);
                ensure!(
                    distinct.len() == acknowledged.len(),
                    "p{plugin}: an acknowledged increment was lost, and its number given out again"
                );
                ensure!(
                    distinct.last().is_none_or(|last| **last <= count),
                    "p{plugin}: the latest increments were lost"
                );
                ensure!(
                    count <= total + unknown,
                    "p{plugin}: {count} after {total} acknowledged and {unknown} unknown increments"
                );
                stored.push(count);
            }
            ensure!(
                stored[..SESSIONS].iter().sum::<u64>() == stored[SESSIONS],
                "p{plugin}: a call saved one write of two: {stored:?}"
            );
        }
        Ok(())
    }
}

impl Ledger {
    /// Returns whether the call succeeded.
    fn record(&mut self, plugin: usize, session: usize, answer: reqwest::Result<Value>) -> Result<bool> {
        let counters = self.counters[plugin].get_disjoint_mut([session, SESSIONS])?;
        match answer {
            Ok(result) if result["isError"] == false => {
                let counts: [u64; 2] = serde_json::from_value(result["structuredContent"]["counts"].clone())?;
                counters
                    .into_iter()
                    .zip(counts)
                    .for_each(|(counter, count)| counter.acknowledged.push(count));
                return Ok(true);
            }
            Ok(result) if result["_meta"]["toolcrib/error"]["kind"] != "unavailable" => {
                bail!("a call ended wrongly: {result}")
            }
            Ok(result) if !result.to_string().contains("may or may not") => self.refused += 1,
            _ => counters.into_iter().for_each(|counter| counter.unknown += 1),
        }
        Ok(false)
    }
}
