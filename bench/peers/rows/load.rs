//! Throughput and latency of concurrent calls.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use toolcrib::{Context, Registry};

use crate::client::{self, Client};
use crate::common::work::Work;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUND_TIME, ROUNDS, Series, interleave};

/// The number of calls that loop forever in the background while latency is measured.
const SPINNERS: usize = 8;
/// The number of calls in a flood, which is more than can run and wait together.
const FLOOD: u64 = 1200;
/// The number of quick calls from which one p99 is computed.
const QUICK_CALLS: usize = 500;

pub fn cores(setup: &Setup, report: &mut Report) -> Result<()> {
    let cold = setup.cold_sandbox()?;
    let (registry, _) = setup.load(&cold, setup.guest("rust-bare")?)?;
    let [two, one] = interleave(ROUNDS, [2, 1].map(|callers| throughput(setup, &registry, callers)))?;
    report.compare(("calls on two cores", &two), ("one core", &one), Unit::PerSecond, Goal::AtLeast(1.4));
    Ok(())
}

/// Calls per second from this many tasks. None yields, so each keeps a worker thread to itself.
fn throughput<'a>(setup: &'a Setup, registry: &'a Registry, callers: usize) -> Contender<'a> {
    Box::new(move || {
        let started = Instant::now();
        let spawn = |caller| {
            let (registry, work, context) =
                (registry.clone(), Work::small(), Context::new(format!("{caller}")));
            setup.runtime.spawn(async move {
                let mut calls = 0;
                while started.elapsed() < 4 * ROUND_TIME {
                    work.call(&registry, "word_count", &context).await?;
                    calls += 1;
                }
                anyhow::Ok(f64::from(calls))
            })
        };
        let tasks: Vec<_> = (0..callers).map(spawn).collect();
        let calls = tasks.into_iter().map(|task| setup.runtime.block_on(task)?).sum::<Result<f64>>()?;
        Ok(calls / started.elapsed().as_secs_f64())
    })
}

pub fn spinners(setup: &Setup, report: &mut Report) -> Result<()> {
    let (scratch, work) = (tempfile::tempdir_in(&setup.dir)?, Work::small());
    let plugins = [("words", setup.guest("rust-sdk-1")?), ("misbehaving", setup.guest("misbehaving")?)];
    let mut client = Client::start(&mut client::toolcrib(scratch.path(), &plugins)?)?;
    client.request("tools/call", r#"{"name":"environment"}"#)?;
    let (client, work) = (&RefCell::new(client), &work);
    let with_spinners =
        |spinners| -> Contender { Box::new(move || p99(&mut client.borrow_mut(), work, spinners)) };
    let [busy, idle] = interleave(7, [with_spinners(SPINNERS), with_spinners(0)])?;
    let own = ("an MCP call's p99 while 8 guests spin", &busy);
    report.compare(own, ("the same, idle", &idle), Unit::Seconds, Goal::Under(5e-3));
    Ok(())
}

/// The p99 round-trip time of a quick call while `spinners` calls loop forever. If one of those ends
/// early, its response makes the next quick call fail, so the figure cannot be measured without them.
fn p99(client: &mut Client, work: &Work, spinners: usize) -> Result<f64> {
    let ids =
        (0..spinners).map(|_| client.send("tools/call", r#"{"name":"spin"}"#)).collect::<Result<Vec<_>>>()?;
    let p99 = p99_of(|| client.call(work))?;
    cancel(client, ids)?;
    Ok(p99)
}

pub fn floods(setup: &Setup, report: &mut Report) -> Result<()> {
    let scratch = tempfile::tempdir_in(&setup.dir)?;
    let plugins = [("words", setup.guest("rust-sdk-1")?), ("misbehaving", setup.guest("misbehaving")?)];
    let client = &RefCell::new(Client::start(&mut client::toolcrib(scratch.path(), &plugins)?)?);
    let beside = |flood| -> Contender { Box::new(move || p99_beside(&mut client.borrow_mut(), flood)) };
    let floods = [
        Some(r#""name":"long_sleep""#),
        Some(r#""name":"increment_slowly","arguments":{"scopes":["plugin"],"millis":500}"#),
        None,
    ];
    let [sleeping, waiting, idle] = interleave(7, floods.map(beside))?;
    for (what, series) in [("sleep", sleeping), ("wait for a lock", waiting)] {
        let name = format!("a quiet session's p99 beside 1,200 calls that {what}");
        report.compare((&name, &series), ("the same, idle", &idle), Unit::Seconds, Goal::Under(20e-3));
    }
    Ok(())
}

/// The p99 round-trip time of one session's calls, while another session has a flood of calls with the
/// parameters `flood`. Every second call goes to the flooded plugin, and writes to the session's state.
fn p99_beside(client: &mut Client, flood: Option<&str>) -> Result<f64> {
    let mut ids = Vec::new();
    if let Some(call) = flood {
        let params = format!(r#"{{{call},"_meta":{{"toolcrib/session":"noisy"}}}}"#);
        ids = (0..FLOOD).map(|_| client.send("tools/call", &params)).collect::<Result<_>>()?;
        // The calls that do not fit in the queue are answered as busy.
        client.ignored = ids[0]..ids[0] + FLOOD;
    }
    let (work, mut calls) = (Work::small(), 0);
    let p99 = p99_of(|| {
        calls += 1;
        if calls % 2 == 0 {
            return client.call(&work);
        }
        let (result, seconds) =
            client.request("tools/call", r#"{"name":"increment","arguments":{"scope":"session"}}"#)?;
        ensure!(result["isError"] == false, "{result}");
        Ok(seconds)
    })?;
    cancel(client, ids)?;
    // This waits until the server has seen the cancellations, so that no answer to the flood comes later.
    client.request("ping", "{}")?;
    Ok(p99)
}

fn p99_of(mut round_trip: impl FnMut() -> Result<f64>) -> Result<f64> {
    let round_trips = (0..QUICK_CALLS).map(|_| {
        // Pause, so that the server is back at its other work when the call arrives.
        std::thread::sleep(Duration::from_millis(1));
        round_trip()
    });
    Ok(Series(round_trips.collect::<Result<_>>()?).quantile(0.99))
}

fn cancel(client: &mut Client, ids: Vec<u64>) -> Result<()> {
    ids.into_iter().try_for_each(|id| client.notify("notifications/cancelled", &json!({"requestId": id})))
}
