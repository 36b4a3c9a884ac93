//! The signals that ask the command to stop.

use std::time::Duration;

use anyhow::Result;

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

/// Returns a future that completes on Ctrl-C or SIGTERM. It catches a signal from the moment of this
/// call, even before it is polled. A Ctrl-C after that signal ends the process at once.
pub fn interrupted() -> Result<impl Future<Output = ()> + Send> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    let (sender, first) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        let _ = sender.send(());
        if tokio::time::timeout(Duration::from_secs(1), interrupt.recv()).await.is_err() {
            tracing::warn!("waiting for work in progress to end; press Ctrl-C to stop at once");
            interrupt.recv().await;
        }
        std::process::exit(INTERRUPTED);
    });
    Ok(async { drop(first.await) })
}
