//! Counts users' calls and fuel for all replicas together.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_postgres::types::Type;

use super::server::Server;
use crate::admission::{Allowance, FleetMeters, Rate, Used};
use crate::tool::{BoxFuture, Problem, lock};

/// How long a call waits to be counted. It may not need the database for anything else.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long the server is left alone after a failure.
const PAUSE: Duration = Duration::from_secs(5);

impl Server {
    /// Adds to the user's levels unless they are above `max`, and returns what they were.
    async fn meter(
        &self,
        user: &str,
        allowance: Allowance,
        added: Used,
        max: [Option<f64>; 2],
    ) -> Result<Used, Problem> {
        let rows = self
            .query(
                "SELECT * FROM toolcrib.meter($1, $2, $3, $4, $5, $6, $7)",
                &[
                    (&user, Type::TEXT),
                    (&allowance.calls.map(Rate::per_second), Type::FLOAT8),
                    (&allowance.fuel.map(Rate::per_second), Type::FLOAT8),
                    (&added.calls, Type::FLOAT8),
                    (&added.fuel, Type::FLOAT8),
                    (&max[0], Type::FLOAT8),
                    (&max[1], Type::FLOAT8),
                ],
            )
            .await
            .map_err(|failure| failure.problem)?;
        let level = |index| rows.first().and_then(|row| row.try_get(index).ok()).unwrap_or_default();
        Ok(Used { calls: level(0), fuel: level(1) })
    }
}

impl FleetMeters for Server {
    fn admit<'a>(&'a self, user: &'a str, allowance: Allowance) -> BoxFuture<'a, Option<Used>> {
        Box::pin(async move {
            // While it is paused, one call in each pause tries it again.
            if let Some(resume) = &mut *lock(&self.meters_resume) {
                if Instant::now() < *resume {
                    return None;
                }
                *resume = Instant::now() + PAUSE;
            }
            let max = [allowance.calls, allowance.fuel].map(|rate| Some(rate?.amount as f64 - 1.0));
            let counted =
                timeout(PATIENCE, self.meter(user, allowance, Used { calls: 1.0, fuel: 0.0 }, max)).await;
            let counted = counted.unwrap_or_else(|_| Err(self.address().problem("it is too slow")));
            let was_paused = std::mem::replace(
                &mut *lock(&self.meters_resume),
                counted.is_err().then(|| Instant::now() + PAUSE),
            );
            if let (Err(problem), None) = (&counted, was_paused) {
                tracing::warn!("{problem}; until it answers, each replica applies users' rates by itself");
            }
            counted.ok()
        })
    }

    fn add(&self, user: &str, allowance: Allowance, added: Used) {
        let (server, user) = (self.clone(), user.to_owned());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.background
                .spawn_on(async move { server.meter(&user, allowance, added, [None; 2]).await }, &runtime);
        }
    }
}
