//! Finds the first thing that a configuration names and that is not serving.

use std::sync::Arc;

use super::reload::Shared;
use crate::mcp::Obstacle;
use crate::tool::{Problem, ProblemKind, lock, text};

pub(super) fn report_to_server(shared: &Arc<Shared>) {
    // The check is kept inside `shared`, so it must not keep that alive.
    let weak = Arc::downgrade(shared);
    shared.live.set_check(Box::new(move || {
        let shared = weak.upgrade();
        Box::pin(async move { obstacle(&*shared?).await })
    }));
}

async fn obstacle(shared: &Shared) -> Option<Obstacle> {
    if let Some(obstacle) = missing_source(shared) {
        return Some(obstacle);
    }
    #[cfg(feature = "postgres")]
    {
        /// A probe usually waits no longer than this.
        const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);
        let database = lock(&shared.services).database.clone()?;
        let too_slow = |_| {
            Err(Problem::new(ProblemKind::Storage, format_args!("the database {database} does not answer")))
        };
        // As a task, a slow connection can still be completed for the next probe.
        let check = tokio::spawn({
            let database = database.clone();
            async move { database.check().await }
        });
        let checked = tokio::time::timeout(PATIENCE, check).await.map_or_else(too_slow, |joined| {
            joined.unwrap_or_else(|error| Err(Problem::new(ProblemKind::System, error)))
        });
        checked.err().map(|details| Obstacle { reason: "the database cannot be used", details })
    }
    #[cfg(not(feature = "postgres"))]
    None
}

fn missing_source(shared: &Shared) -> Option<Obstacle> {
    let (serving, services) = (shared.watch.plugins(), lock(&shared.services));
    let [plugins, servers] = &services.named;
    let is_missing = |id: &&String| serving.binary_search_by(|plugin| plugin.id().cmp(id)).is_err();
    let is_down = |id: &&String| !services.mounted.get(*id).is_some_and(|(_, mounted)| mounted.is_running());
    let (reason, kind, id) = match (plugins.iter().find(is_missing), servers.iter().find(is_down)) {
        (Some(id), _) => ("a plugin is not serving", ProblemKind::Plugin, id),
        (None, id) => ("a mounted server is not serving", ProblemKind::Mcp, id?),
    };
    Some(Obstacle { reason, details: Problem::new(kind, format_args!("{reason}: {}", text::quoted([id]))) })
}
