//! What one call may use.

use std::time::Duration;

use crate::tool::DEFAULT_MAX_ARGUMENTS;

/// What one call of a plugin may use.
///
/// ```
/// let mut limits = toolcrib::Limits::default();
/// limits.timeout = std::time::Duration::from_secs(5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// The fuel for one call. A WebAssembly instruction uses about one unit. The default is
    /// 200,000,000,000, which is about as much as ordinary code uses in the default timeout.
    pub fuel: u64,
    /// The time for checking the arguments, running the instance and checking its result. It includes the
    /// instance's sleeping and waiting, but not the wait for a turn. The default is 30 s.
    pub timeout: Duration,
    /// The total size in bytes of an instance's memories and tables. The default is 256 MiB.
    pub memory: usize,
    /// The size in bytes of the arguments, as JSON. The default is 16 MiB.
    pub arguments: usize,
    /// The size in bytes of a result, including attachments. The default is 16 MiB.
    pub output: usize,
    /// The size in bytes of the keys and values that the plugin may store, for each user, across all
    /// sessions. Each key counts as 64 extra bytes, and each session's name counts once. The default is 64 MiB.
    pub state: usize,
    /// The part of `state` that one session may use. By default it may use all.
    pub session_state: Option<usize>,
    /// How long a session's state is kept after its last use. By default it does not expire.
    pub session_expiry: Option<Duration>,
    /// How long a call may wait for its turn, and for memory, before it fails as `busy`. The default is
    /// `timeout`, but at least 10 s.
    pub wait: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            fuel: 200_000_000_000,
            timeout: Duration::from_secs(30),
            memory: 256 << 20,
            arguments: DEFAULT_MAX_ARGUMENTS,
            output: 16 << 20,
            state: 64 << 20,
            session_state: None,
            session_expiry: None,
            wait: None,
        }
    }
}

impl Limits {
    /// The limits that apply while a plugin lists its tools. Tight limits on calls must not stop it
    /// from loading, and a long timeout must not hold up the rest of its folder.
    pub(super) fn for_definitions(self) -> Limits {
        let default = Limits::default();
        Limits {
            fuel: self.fuel.max(1_000_000_000),
            memory: self.memory.max(default.memory),
            timeout: self.timeout.clamp(Duration::from_secs(3), Duration::from_secs(10)),
            ..default
        }
    }
}
