//! What the host needs in order to keep things of its own in a store, outside any plugin's call.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::tool::{Problem, ProblemKind};

const STORE_TIMEOUT: Duration = Duration::from_secs(15);

/// Limits the time of work on a store, which no call's deadline covers.
pub(crate) async fn within_store_timeout<T>(
    work: impl Future<Output = Result<T, Problem>>,
) -> Result<T, Problem> {
    let too_slow = |_| Problem::new(ProblemKind::Storage, "the state store did not answer in time");
    tokio::time::timeout(STORE_TIMEOUT, work).await.map_err(too_slow)?
}

/// The time in milliseconds since 1970, which is how an expiry is stored.
pub(crate) fn now_millis() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// When something that is stored now expires.
pub(crate) fn millis_after(lifetime: Duration) -> u64 {
    now_millis().saturating_add(lifetime.as_millis().try_into().unwrap_or(u64::MAX))
}
