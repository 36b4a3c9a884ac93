//! The mix of calls: which call is made for each sequence number, and its expected outcome.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use toolcrib::ErrorKind;

use crate::host::Host;

/// The number of calls after which the mix repeats. Every kind of call occurs within one period.
pub const PERIOD: usize = 20 * (FAILING_CALLS.len() + 1);

/// A tool, its arguments, and the error that must stop it.
const FAILING_CALLS: [(&str, &str, ErrorKind); 11] = [
    ("spin", "{}", ErrorKind::OutOfFuel),
    ("hog", "{}", ErrorKind::OutOfMemory),
    ("hasty_long_sleep", "{}", ErrorKind::Timeout),
    ("recurse", "{}", ErrorKind::Trap),
    ("panic", "{}", ErrorKind::Trap),
    ("exit_0", "{}", ErrorKind::Trap),
    ("huge_output", r#"{"megabytes":1}"#, ErrorKind::LimitExceeded),
    ("hoard_pollables", "{}", ErrorKind::LimitExceeded),
    ("wrong_output", "{}", ErrorKind::InvalidOutput),
    ("word_count", r#"{"text":[]}"#, ErrorKind::InvalidArguments),
    ("no_such_tool", "{}", ErrorKind::UnknownTool),
];

/// Makes the calls with these numbers, and returns how many misbehaved on purpose: one in twenty.
pub async fn run(host: &Host, numbers: impl Iterator<Item = usize>) -> Result<usize> {
    let mut misbehaved = 0;
    for number in numbers {
        let outcome = match number % PERIOD {
            position if position % 20 == 0 => {
                misbehaved += 1;
                misbehave(host, position / 20).await
            }
            1 => host.large.call(&host.registry, "word_count", &host.context).await,
            2 => host.increment().await.map(drop),
            position if position % 2 == 0 => host.call_changing().await.map(drop),
            _ => host.small.call(&host.registry, "word_count", &host.context).await,
        };
        outcome.with_context(|| format!("call {number}"))?;
        // A quick call never yields, so yield here to let the folder's watcher run.
        tokio::task::yield_now().await;
    }
    Ok(misbehaved)
}

/// Makes the failing call at `index`. The index after the last one starts a call and cancels it.
async fn misbehave(host: &Host, index: usize) -> Result<()> {
    let Some(&(tool, arguments, kind)) = FAILING_CALLS.get(index) else {
        let abandoned = host.registry.call("long_sleep", "{}", &host.context);
        let outcome = tokio::time::timeout(Duration::from_millis(1), abandoned).await;
        ensure!(outcome.is_err(), "a day's sleep ended: {outcome:?}");
        return Ok(());
    };
    match host.registry.call(tool, arguments, &host.context).await {
        Err(error) if error.kind() == kind => Ok(()),
        other => bail!("`{tool}` should end with {}, not {other:?}", kind.as_str()),
    }
}
