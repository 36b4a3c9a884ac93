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
    /// The time from the start of the instance, including sleeping and waiting. The default is 30 s.
    pub timeout: Duration,
    /// The total size in bytes of an instance's memories and tables. The default is 256 MiB.
    pub memory: usize,
    /// The size in bytes of the arguments, as JSON. The default is 16 MiB.
    pub arguments: usize,
    /// The size in bytes of a result, including attachments. The default is 16 MiB.
    pub output: usize,
    /// The size in bytes of the keys and values that the plugin may store, across all sessions. Each
    /// key counts as 64 extra bytes. The default is 64 MiB.
    pub state: usize,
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
