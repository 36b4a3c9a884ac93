//! Limits how many plugins compile at once, so that compiling cannot use all the memory.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A plugin larger than this takes seconds to compile.
const LARGE_PLUGIN: u64 = 1 << 20;
const COMPILES_PER_LANE: usize = 2;
pub(super) const MAX_COMPILES: usize = 2 * COMPILES_PER_LANE;

/// Small and large plugins wait in separate lanes, so that a large one never delays a small one.
pub(super) struct Lanes {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Lanes {
    pub fn new() -> Lanes {
        let lane = || Arc::new(Semaphore::new(COMPILES_PER_LANE));
        Lanes { small: lane(), large: lane() }
    }

    /// Waits until a plugin of `size` bytes may compile.
    pub async fn enter(&self, size: u64) -> Option<OwnedSemaphorePermit> {
        let lane = if size > LARGE_PLUGIN { &self.large } else { &self.small };
        lane.clone().acquire_owned().await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_small_plugin_does_not_wait_for_large_ones() {
        let lanes = Lanes::new();
        let enter = |size| lanes.enter(size).now_or_never();
        let _compiling: Vec<_> = (0..COMPILES_PER_LANE).map(|_| enter(LARGE_PLUGIN + 1).unwrap()).collect();
        assert!(enter(LARGE_PLUGIN + 1).is_none());
        assert!(enter(LARGE_PLUGIN).is_some());
    }
}
