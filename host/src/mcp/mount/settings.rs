//! The settings of one mounted server. The public `Mount` builds them, and the other files read them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::registry::Overrides;
use crate::sandbox::Network;
use crate::tool::DEFAULT_MAX_ARGUMENTS;

/// The maximum total size of the tool definitions that are read from one server.
pub const MAX_LISTING_BYTES: usize = 16 << 20;

/// The maximum number of calls that one server runs at once, and that wait for it.
pub const MAX_RUNNING: usize = 256;
pub const MAX_WAITING: usize = 4096;

/// It does not implement `Debug`, because `env`, `headers` and a URL may contain credentials.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub target: Target,
    pub env: BTreeMap<String, String>,
    pub current_dir: Option<PathBuf>,
    pub headers: BTreeMap<String, String>,
    pub network: Network,
    pub overrides: Overrides,
    pub timeout: Duration,
    /// See [`Limits::wait`](crate::Limits::wait).
    pub wait: Option<Duration>,
    pub max_arguments: usize,
    pub max_output: usize,
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Command(Vec<String>),
    Url(String),
}

impl Settings {
    pub fn new(target: Target) -> Settings {
        Settings {
            target,
            env: BTreeMap::new(),
            current_dir: None,
            headers: BTreeMap::new(),
            network: Network::new(),
            overrides: Overrides::new(),
            timeout: Duration::from_secs(30),
            wait: None,
            max_arguments: DEFAULT_MAX_ARGUMENTS,
            max_output: 16 << 20,
        }
    }

    /// The maximum size of one message from the server. A result may contain its data twice (as text
    /// and as structured content), and a page of tools must fit even if `max_output` is small.
    pub fn max_message(&self) -> usize {
        self.max_output.saturating_mul(2).saturating_add(64 << 10).max(MAX_LISTING_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn max_message(max_output: usize) -> usize {
        Settings { max_output, ..Settings::new(Target::Command(Vec::new())) }.max_message()
    }

    #[test]
    fn a_message_has_room_for_a_listing_and_for_a_result_twice_over() {
        assert_eq!(max_message(1), MAX_LISTING_BYTES);
        assert!(max_message(32 << 20) > 64 << 20);
        assert_eq!(max_message(usize::MAX), usize::MAX);
    }
}
