//! Timing contenders in interleaved rounds. A machine's speed drifts, so only figures from the same
//! round are compared.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::runtime::Runtime;

pub const ROUNDS: usize = 41;
/// How long one contender repeats a quick call in one round.
pub const ROUND_TIME: Duration = Duration::from_millis(25);

/// The time between two calls in the rows "with pauses", and the number of such calls in one round.
pub const PAUSE: Duration = Duration::from_millis(2);
pub const PAUSED_CALLS: usize = 21;

/// One of the things being compared. Each call measures it for one round, and returns the figure.
pub type Contender<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

/// One figure for each round.
#[derive(Clone, Default)]
pub struct Series(pub Vec<f64>);

impl Series {
    pub fn quantile(&self, fraction: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Combines the figures round by round. If a series has only one figure, every round uses it.
    pub fn combine_with(&self, other: &Series, combine: fn(f64, f64) -> f64) -> Series {
        let pairs = self.0.iter().cycle().zip(other.0.iter().cycle());
        Series(
            pairs.take(self.0.len().max(other.0.len())).map(|(own, other)| combine(*own, *other)).collect(),
        )
    }
}

/// Runs a warm-up round, and then each contender once in every round. The order rotates between rounds.
pub fn interleave<const N: usize>(rounds: usize, mut contenders: [Contender; N]) -> Result<[Series; N]> {
    contenders.iter_mut().try_for_each(|contender| contender().map(drop))?;
    let mut series = std::array::from_fn(|_| Series::default());
    for round in 0..rounds {
        for index in (0..N).map(|offset| (offset + round) % N) {
            series[index].0.push(contenders[index]()?);
        }
    }
    Ok(series)
}

/// A contender that repeats `call` for [`ROUND_TIME`], and returns the mean seconds per call.
pub fn repeated<'a>(runtime: &'a Runtime, mut call: impl AsyncFnMut() -> Result<()> + 'a) -> Contender<'a> {
    Box::new(move || {
        runtime.block_on(async {
            let (started, mut calls) = (Instant::now(), 0);
            while started.elapsed() < ROUND_TIME {
                call().await?;
                calls += 1;
            }
            Ok(started.elapsed().as_secs_f64() / f64::from(calls))
        })
    })
}

/// Pauses before each call of one round, and returns the median seconds that a call took.
pub async fn round_with_pauses(mut call: impl AsyncFnMut() -> Result<()>) -> Result<f64> {
    let mut latencies = Series::default();
    for _ in 0..PAUSED_CALLS {
        tokio::time::sleep(PAUSE).await;
        let started = Instant::now();
        call().await?;
        latencies.0.push(started.elapsed().as_secs_f64());
    }
    Ok(latencies.median())
}
