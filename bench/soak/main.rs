//! The soak test: mixed calls while a plugin is replaced again and again. `scripts/soak` runs it.
//!
//! It fails if any call has an unexpected outcome, or if the use of a resource does not level off.

#[path = "../common/mod.rs"]
mod common;
mod fixtures;
mod levels;
mod mix;
mod site;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;

use levels::Sample;
use site::Site;

/// The number of equal parts of the run. Resource usage is sampled after each.
const STRETCHES: usize = 20;
/// The number of reloads before measuring starts. The pool's warm slots take about this many to stabilise.
const WARM_UP: usize = 50;
const CALLERS: usize = 4;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [calls, reloads] = match &arguments[..] {
        [calls, ..] if calls.starts_with(|first: char| first.is_ascii_digit()) => {
            [calls.parse()?, arguments.get(1).context("give the reloads after the calls")?.parse::<usize>()?]
        }
        // `cargo test --all-targets` runs this program too, without the numbers.
        _ => {
            println!("soak: not run; give it CALLS and RELOADS, or use scripts/soak");
            return Ok(());
        }
    };
    ensure!(reloads >= STRETCHES, "it takes {STRETCHES} reloads or more to see a trend");
    ensure!(
        calls >= STRETCHES * mix::PERIOD,
        "it takes {} calls or more to see a trend",
        STRETCHES * mix::PERIOD
    );
    fixtures::build()?;
    common::runtime()?.block_on(soak(calls, reloads))
}

async fn soak(calls: usize, reloads: usize) -> Result<()> {
    let site = Arc::new(Site::open().await?);
    site.burst().await?;
    for version in 1..=WARM_UP {
        round(&site, version, 0..mix::PERIOD).await?;
    }
    let (started, mut samples, mut misbehaved) = (Instant::now(), Vec::new(), 0);
    println!("| calls | reloads | {} |\n|{}", levels::heading(), " ---: |".repeat(2 + levels::COUNT));
    for reload in 1..=reloads {
        let numbers = calls * (reload - 1) / reloads..calls * reload / reloads;
        misbehaved += round(&site, WARM_UP + reload, numbers.clone()).await?;
        if reload * STRETCHES / reloads > samples.len() {
            let sample = Sample::take(&site.cache_dir())?;
            println!("| {} | {reload} | {sample} |", numbers.end);
            samples.push(sample);
        }
    }
    site.check_state().await?;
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
async fn round(site: &Arc<Site>, version: usize, numbers: Range<usize>) -> Result<usize> {
    let callers = (0..CALLERS).map(|caller| {
        let (site, numbers) = (site.clone(), numbers.clone().skip(caller).step_by(CALLERS));
        async move { tokio::spawn(async move { mix::run(&site, numbers).await }).await? }
    });
    let (counts, ()) = tokio::try_join!(try_join_all(callers), site.replace(version))?;
    Ok(counts.iter().sum())
}
