//! The mix of calls: which call is made for each sequence number, and its expected outcome.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use toolcrib::ErrorKind;

use crate::site::Site;

/// The number of calls after which the mix repeats. Every kind of call occurs within one period.
pub const PERIOD: usize = 20 * (MISDEEDS.len() + 1);

/// A tool, its arguments, and the error that must stop it.
const MISDEEDS: [(&str, &str, ErrorKind); 11] = [
    ("spin", "{}", ErrorKind::OutOfFuel),
    ("hog", "{}", ErrorKind::OutOfMemory),
    ("hasty_long_sleep", "{}", ErrorKind::Timeout),
    ("recurse", "{}", ErrorKind::Trap),
    ("panic", "{}", ErrorKind::Trap),
    ("exit_0", "{}", ErrorKind::Trap),
    ("huge_output", r#"{"megabytes":1}"#, ErrorKind::LimitExceeded),
    ("hoard_pollables", "{}", ErrorKind::LimitExceeded),
    ("wrong_output", "{}", ErrorKind::InvalidOutput),
    ("word_count", r#"{"text":{}}"#, ErrorKind::InvalidArguments),
    ("no_such_tool", "{}", ErrorKind::UnknownTool),
];

/// Makes the calls with these numbers, and returns how many misbehaved on purpose: one in twenty.
pub async fn run(site: &Site, numbers: impl Iterator<Item = usize>) -> Result<usize> {
    let mut misbehaved = 0;
    for number in numbers {
        let outcome = match number % PERIOD {
            place if place % 20 == 0 => {
                misbehaved += 1;
                misbehave(site, place / 20).await
            }
            1 => site.large.call(&site.registry, "word_count", &site.context).await,
            2 => site.increment().await.map(drop),
            place if place % 2 == 0 => site.call_changing().await.map(drop),
            _ => site.small.call(&site.registry, "word_count", &site.context).await,
        };
        outcome.with_context(|| format!("call {number}"))?;
        // A quick call never yields, so yield here to let the folder's watcher run.
        tokio::task::yield_now().await;
    }
    Ok(misbehaved)
}

async fn misbehave(site: &Site, which: usize) -> Result<()> {
    let Some(&(tool, arguments, kind)) = MISDEEDS.get(which) else {
        let abandoned = site.registry.call("long_sleep", "{}", &site.context);
        let outcome = tokio::time::timeout(Duration::from_millis(1), abandoned).await;
        ensure!(outcome.is_err(), "a day's sleep ended: {outcome:?}");
        return Ok(());
    };
    match site.registry.call(tool, arguments, &site.context).await {
        Err(error) if error.kind() == kind => Ok(()),
        other => bail!("`{tool}` should end with {}, not {other:?}", kind.as_str()),
    }
}
