//! A quiet session beside each noisy neighbour in turn, on one server.
//!
//! It fails if a quiet call fails, or if the server outgrows its budget.

mod noise;
mod server;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::client::Client;
use crate::common::work::Work;
use noise::Noise;
use server::{BUDGET_MIB, MAX_DESCRIPTORS, Server};

/// A neighbour that has had no answer after this long is not testing anything.
const ANSWER_DEADLINE: Duration = Duration::from_secs(60);

/// A session that makes one call at a time: to another plugin, and to the one that the neighbour floods.
struct Quiet {
    client: Client,
    increments: u64,
}

impl Quiet {
    /// Returns the number of calls that it made.
    async fn call_each(&mut self, may_write: bool) -> Result<usize> {
        let work = Work::small();
        work.check(&self.client.call("word_count", &work.arguments).await?)?;
        self.client.call("allocate", r#"{"megabytes":4}"#).await?;
        self.client.call("hold_files", r#"{"path":"/empty","count":2,"millis":0}"#).await?;
        if may_write {
            let count = self.client.call("increment", r#"{"scope":"session"}"#).await?["count"].take();
            self.increments += 1;
            ensure!(count == self.increments, "the counter is {count} after {} increments", self.increments);
        }
        Ok(3 + usize::from(may_write))
    }
}

/// `each` is how long one neighbour stays.
pub async fn run(each: Duration) -> Result<()> {
    // A neighbour opens more connections than the usual soft limit allows.
    let mut limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    limit.current = limit.maximum;
    rustix::process::setrlimit(rustix::process::Resource::Nofile, limit)?;

    let server = Server::start()?;
    let mut quiet = Quiet { client: server.client("quiet")?, increments: 0 };
    quiet.call_each(true).await?;
    server.take_peak_memory()?;
    let idle = server.take_peak_memory()?;
    println!("\n| neighbour | its answers | quiet calls | memory added, MiB | descriptors |");
    println!("| --- | --- | ---: | ---: | ---: |");
    for noise in noise::all() {
        beside(&noise, &server, &mut quiet, each, idle)
            .await
            .with_context(|| format!("beside {}", noise.name))?;
    }
    println!(
        "\nNo quiet call failed, and the server kept to its budget of {BUDGET_MIB} MiB. Idle, it had {idle} MiB."
    );
    Ok(())
}

async fn beside(noise: &Noise, server: &Server, quiet: &mut Quiet, time: Duration, idle: u64) -> Result<()> {
    let (running, started) = (noise.start(server)?, Instant::now());
    let (mut calls, mut descriptors) = (0, 0);
    let is_expected = |outcome: &String| noise.expected.contains(&outcome.as_str());
    while started.elapsed() < time || !running.outcomes().iter().any(is_expected) {
        ensure!(started.elapsed() < time + ANSWER_DEADLINE, "its answers were {:?}", running.outcomes());
        calls += quiet.call_each(noise.allows_writes()).await.context("a quiet call failed")?;
        descriptors = descriptors.max(server.descriptors()?);
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let (outcomes, added) =
        (Vec::from_iter(running.outcomes()), server.take_peak_memory()?.saturating_sub(idle));
    println!("| {} | {} | {calls} | {added} | {descriptors} |", noise.name, outcomes.join(", "));
    ensure!(outcomes.iter().all(|it| is_expected(it) || it == "busy" || it == "503"), "it got {outcomes:?}");
    ensure!(added <= BUDGET_MIB, "the server grew by {added} MiB");
    ensure!(descriptors < MAX_DESCRIPTORS, "the server ran out of descriptors");
    Ok(())
}
