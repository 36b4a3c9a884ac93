//! The soak test: mixed calls while a plugin is replaced again and again, and then a quiet session beside
//! noisy neighbours. `fleet` is another mode. `scripts/soak` runs either.
//!
//! The first part fails if any call has an unexpected outcome, or if the use of a resource does not level off.

mod client;
#[path = "../common/mod.rs"]
mod common;
mod fixtures;
mod fleet;
mod host;
mod levels;
mod mix;
mod neighbours;
#[path = "../../tests/support/postgres.rs"]
#[allow(dead_code, reason = "the tests share this file")]
mod postgres;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use futures_util::future::try_join_all;

use host::Host;
use levels::Sample;

/// The number of times that resource usage is sampled, at equal intervals.
const SAMPLES: usize = 20;
/// The number of reloads before measuring starts. The pool's warm slots take about this many to stabilise.
const WARM_UP_RELOADS: usize = 50;
const CALLERS: usize = 4;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let (calls, reloads, seconds): (usize, usize, u64) = match &arguments[..] {
        [mode, faults] if mode == "fleet" => {
            fixtures::build()?;
            return common::runtime()?.block_on(fleet::run(faults.parse()?));
        }
        [calls, reloads, seconds] if calls.starts_with(|first: char| first.is_ascii_digit()) => {
            (calls.parse()?, reloads.parse()?, seconds.parse()?)
        }
        [calls, ..] if calls.parse::<usize>().is_ok() => bail!("give it CALLS, RELOADS and SECONDS"),
        // `cargo test --all-targets` runs this program too, without the numbers.
        _ => {
            println!("soak: not run; give it CALLS, RELOADS and SECONDS, or use scripts/soak");
            return Ok(());
        }
    };
    ensure!(reloads >= SAMPLES, "it takes {SAMPLES} reloads or more to see a trend");
    ensure!(
        calls >= SAMPLES * mix::PERIOD,
        "it takes {} calls or more to see a trend",
        SAMPLES * mix::PERIOD
    );
    fixtures::build()?;
    common::runtime()?.block_on(soak(calls, reloads))?;
    common::runtime()?.block_on(neighbours::run(Duration::from_secs(seconds)))
}

async fn soak(calls: usize, reloads: usize) -> Result<()> {
    let host = Arc::new(Host::open().await?);
    host.burst().await?;
    for version in 1..=WARM_UP_RELOADS {
        round(&host, version, 0..mix::PERIOD).await?;
    }
    let (started, mut samples, mut misbehaved) = (Instant::now(), Vec::new(), 0);
    println!(
        "| calls | reloads | {} |\n|{}",
        levels::heading(),
        " ---: |".repeat(2 + levels::RESOURCE_COUNT)
    );
    for reload in 1..=reloads {
        let numbers = calls * (reload - 1) / reloads..calls * reload / reloads;
        misbehaved += round(&host, WARM_UP_RELOADS + reload, numbers.clone()).await?;
        if reload * SAMPLES / reloads > samples.len() {
            let sample = Sample::take(&host.cache_dir())?;
            println!("| {} | {reload} | {sample} |", numbers.end);
            samples.push(sample);
        }
    }
    host.check_state().await?;
    println!(
        "\n{} good and {misbehaved} misbehaving calls ended as they should, across {reloads} reloads, in {:.0?}.",
        calls - misbehaved,
        started.elapsed()
    );
    levels::check(&samples)?;
    println!("Every resource levelled off.");
    Ok(())
}

/// Makes the calls with these numbers during one reload, and returns how many misbehaved on purpose.
async fn round(host: &Arc<Host>, version: usize, numbers: Range<usize>) -> Result<usize> {
    let callers = (0..CALLERS).map(|caller| {
        let (host, numbers) = (host.clone(), numbers.clone().skip(caller).step_by(CALLERS));
        async move { tokio::spawn(async move { mix::run(&host, numbers).await }).await? }
    });
    let (counts, ()) = tokio::try_join!(try_join_all(callers), host.replace(version))?;
    Ok(counts.iter().sum())
}
