//! Compiles one file in the background, and tells the log if that takes long.

use std::path::PathBuf;
use std::pin::pin;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::listing::name_of;
use crate::registry::Loading;
use crate::sandbox::{Plugin, PluginSettings, Sandbox, Source};
use crate::tool::Problem;

/// A compile that takes longer than this is logged.
const NOTICEABLE: Duration = Duration::from_secs(2);

/// A file that needs compiling.
pub(super) struct Job {
    pub file: PathBuf,
    pub id: String,
    pub source: Source,
    pub settings: PluginSettings,
    pub sandbox: Sandbox,
    /// Cancelled when the file is replaced or deleted, or its settings change.
    pub outdated: CancellationToken,
    /// Keeps the registry informed until the job is dropped.
    pub _loading: Loading,
}

impl Job {
    /// Returns `None` if the job became outdated.
    pub async fn run(&self) -> Option<Result<Plugin, Problem>> {
        let load = self.sandbox.load_source(&self.id, &self.source, &self.settings);
        let (mut load, started) = (pin!(self.outdated.run_until_cancelled(load)), Instant::now());
        if let Ok(outcome) = tokio::time::timeout(NOTICEABLE, &mut load).await {
            return outcome;
        }
        let name = name_of(&self.file);
        tracing::info!("compiling {name}, which is not in the compile cache yet");
        let outcome = load.await;
        match outcome {
            Some(Ok(_)) => tracing::info!("compiled {name} in {} s", started.elapsed().as_secs()),
            None => tracing::info!("stopped compiling {name}, because it has changed or been removed"),
            Some(Err(_)) => {}
        }
        outcome
    }
}
