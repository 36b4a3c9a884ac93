//! Keeps track of the sources of tools that are still loading, so that a caller can wait for them.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::watch;

use super::Overrides;
use super::table::Rank;

/// How long a call waits for a source that would win a name which another already has, if nothing in
/// its settings says that it has that name. It probably does not, and it may never finish loading.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// Loading that has not finished.
pub(crate) enum Pending {
    /// The whole first load of a folder or a server, which is what `Registry::ready` waits for.
    Start,
    /// A folder whose files have not been listed yet, and so could supply any tool.
    Unlisted,
    /// One plugin that is being compiled, or one server that is starting.
    Source {
        /// What to call it in the log.
        label: String,
        rank: Rank,
        overrides: Overrides,
    },
}

/// How long a call should wait for one source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wait {
    No,
    /// For [`GRACE`].
    Briefly,
    UntilLoaded,
}

impl Pending {
    pub(super) fn is_start(&self) -> bool {
        matches!(self, Pending::Start)
    }

    pub(super) fn label(&self) -> &str {
        if let Pending::Source { label, .. } = self { label } else { "the plugin folder" }
    }

    /// `holder` is the rank of the source that has a tool called `name` now.
    pub(super) fn wait_for(&self, name: &str, holder: Option<Rank>) -> Wait {
        let (rank, overrides) = match self {
            Pending::Start => return Wait::No,
            Pending::Unlisted => return Wait::UntilLoaded,
            Pending::Source { rank, overrides, .. } => (rank, overrides),
        };
        match holder {
            _ if !overrides.allows(name) => Wait::No,
            None => Wait::UntilLoaded,
            Some(holder) if holder <= *rank => Wait::No,
            Some(_) if overrides.expects(name) => Wait::UntilLoaded,
            Some(_) => Wait::Briefly,
        }
    }
}

#[derive(Default)]
pub(super) struct PendingSources {
    by_number: BTreeMap<u64, Pending>,
}

impl PendingSources {
    pub fn iter(&self) -> impl Iterator<Item = &Pending> {
        self.by_number.values()
    }
}

/// Marks a source as loading until it is dropped. Drop it after its tools are in the registry.
pub(crate) struct Loading {
    sources: watch::Sender<PendingSources>,
    number: u64,
}

impl Loading {
    pub(super) fn begin(sources: &watch::Sender<PendingSources>, pending: Pending) -> Loading {
        let mut number = 0;
        sources.send_modify(|PendingSources { by_number }| {
            number = by_number.last_key_value().map_or(0, |(last, _)| last + 1);
            by_number.insert(number, pending);
        });
        Loading { sources: sources.clone(), number }
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        self.sources.send_modify(|sources| drop(sources.by_number.remove(&self.number)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_waits_only_for_a_source_that_could_win_the_name() {
        let wait = |overrides, holder| {
            let server = Pending::Source { label: "s".into(), rank: Rank::Server, overrides };
            server.wait_for("db_get", holder)
        };
        let (any, file) = (Overrides::new, Some(Rank::File));
        assert_eq!(wait(any(), None), Wait::UntilLoaded);
        assert_eq!(wait(any().prefix("web_"), None), Wait::No);
        assert_eq!(wait(any().prefix("db_").only(["set"]), None), Wait::No);
        assert_eq!(wait(any(), Some(Rank::ConfiguredFile)), Wait::No);
        assert_eq!(wait(any(), file), Wait::Briefly);
        for expecting in [any().prefix("db_"), any().only(["db_get"]), any().description("db_get", "Gets.")] {
            assert_eq!(wait(expecting, file), Wait::UntilLoaded);
        }
    }
}
