//! Loads the tools for a subcommand that runs once and exits.

use anyhow::Result;
use toolcrib::{Applied, Config, Registry};

/// Loads the configuration, runs `work`, and then stops any mounted servers.
pub async fn with_tools<T>(
    config: Config,
    work: impl AsyncFnOnce(&Registry, &Applied) -> Result<T>,
) -> Result<T> {
    let registry = Registry::new();
    let applied = config.load(&registry).await?;
    let outcome = work(&registry, &applied).await;
    applied.stop().await;
    outcome
}
