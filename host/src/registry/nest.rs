//! One call's means of calling other tools, and its record of the calls that it has made.

use std::fmt::Write;
use std::sync::Mutex;
use std::time::Duration;

use indexmap::IndexMap;
use tokio::sync::Semaphore;

use super::errand::Errand;
use super::lineage::{Lineage, MAX_DEPTH};
use super::selection::Selection;
use super::{AnyTool, Registry};
use crate::admission::Account;
use crate::tool::{Context, Error, ErrorKind, lock, text};

/// The maximum number of one call's inner calls that run at once. The others wait.
const MAX_RUNNING: usize = 32;
/// How many of the latest calls a failure lists with their arguments. Earlier ones are only counted.
const MAX_LISTED: usize = 12;
/// The maximum number of characters of a name, and of arguments, in that list.
const MAX_SHOWN: usize = 80;
/// How long an inner call waits for a lock, if its own plugin calls tools. The lock's holder may then be waiting
/// for this very call. Other plugins never hold a lock while they wait for a call, so every cycle has such a wait.
const MAX_LOCK_WAIT: Duration = Duration::from_secs(1);
/// How long a call waits, just after the host's start, for the tools that it may want to list or call.
const MAX_START_WAIT: Duration = Duration::from_secs(20);

/// A value in the context of each call to a plugin that has the `calls` grant.
pub(crate) struct Nest {
    /// The caller's view, as the caller's user.
    pub(super) registry: Registry,
    /// The context of each inner call.
    pub(super) context: Context,
    pub(super) lineage: Lineage,
    pub(super) running: Semaphore,
    /// The outer call's place among its user's calls at once, which one inner call at a time may borrow.
    pub(super) loan: Semaphore,
    pub errand: Errand,
    records: Mutex<Vec<Record>>,
}

struct Record {
    name: String,
    arguments: String,
    /// It is `None` until the call has ended.
    outcome: Option<Result<(), ErrorKind>>,
}

impl Nest {
    pub(super) async fn new(registry: &Registry, context: &Context, account: &Account) -> Nest {
        let _ = tokio::time::timeout(MAX_START_WAIT, registry.ready()).await;
        let lineage = Lineage::inside(context, account);
        Nest {
            registry: registry.without_search(),
            context: context.for_inner_calls().with_whole_results().with_value(lineage.clone()),
            lineage,
            running: Semaphore::new(MAX_RUNNING),
            loan: Semaphore::new(1),
            errand: Errand::default(),
            records: Mutex::default(),
        }
    }

    /// The number of calls around the one that has this nest.
    pub fn depth(&self) -> usize {
        self.lineage.depth() - 1
    }

    /// At the maximum depth it may not, and so has no place among the callers.
    pub fn may_call(&self) -> bool {
        self.depth() < MAX_DEPTH
    }

    pub fn names(&self, grant: &Selection) -> Vec<String> {
        let snapshot = self.registry.shared().snapshot();
        let granted = self.registry.listed(&snapshot).filter(|tool| grant.contains(tool));
        granted.map(|tool| tool.name().to_owned()).collect()
    }

    pub fn search(&self, grant: &Selection, query: &str, limit: usize) -> Vec<String> {
        let snapshot = self.registry.shared().snapshot();
        let found = snapshot.search(query).filter(|tool| self.registry.allows(tool) && grant.contains(tool));
        found.take(limit).map(|tool| tool.name().to_owned()).collect()
    }

    pub fn get(&self, grant: &Selection, name: &str) -> Option<AnyTool> {
        self.registry.get(name).filter(|tool| grant.contains(tool))
    }

    /// Waits for a lock, unless that could deadlock for long. `what` is the thing that is locked.
    pub async fn wait_for_lock<T>(
        context: &Context,
        what: &str,
        lock: impl Future<Output = T>,
    ) -> Result<T, Error> {
        if context.value::<Nest>().is_none_or(|nest| nest.depth() == 0) {
            return Ok(lock.await);
        }
        tokio::time::timeout(MAX_LOCK_WAIT, lock).await.map_err(|_| {
            let cause = format_args!("{what} is locked by a call that may be waiting for this one");
            Error::new(ErrorKind::Busy, cause)
        })
    }

    /// Records that a call has begun, and returns a function that records its end.
    pub(super) fn record(&self, name: &str, arguments: &str) -> impl FnOnce(Result<(), ErrorKind>) + use<'_> {
        let [name, arguments] = [name, arguments].map(|shown| text::one_line(shown, MAX_SHOWN));
        let mut records = lock(&self.records);
        let index = records.len();
        records.push(Record { name, arguments, outcome: None });
        move |outcome| lock(&self.records)[index].outcome = Some(outcome)
    }

    /// Adds the inner calls to the outer call's error, so that a model does not make them again.
    pub(super) fn explain(&self, error: Error) -> Error {
        let records = lock(&self.records);
        let ran = Vec::from_iter(records.iter().filter_map(|record| Some((record, record.ending()?))));
        if ran.is_empty() {
            return error;
        }
        let (earlier, latest) = ran.split_at(ran.len().saturating_sub(MAX_LISTED));
        let mut counts = IndexMap::<_, usize>::new();
        for (record, ending) in earlier {
            *counts.entry((&record.name, ending)).or_default() += 1;
        }
        let mut list = "\nThese calls had already run, and are not undone:".to_owned();
        for ((name, ending), count) in counts {
            let _ = write!(list, "\n- {name}, {count} in all: {ending}");
        }
        for (Record { name, arguments, .. }, ending) in latest {
            let _ = write!(list, "\n- {name} {arguments}: {ending}");
        }
        error.with_ending(&list)
    }
}

impl Record {
    /// It is `None` for a call that was refused before its tool ran.
    fn ending(&self) -> Option<String> {
        match self.outcome {
            None => Some("was cancelled, but may have taken effect".into()),
            Some(Ok(())) => Some("succeeded".into()),
            Some(Err(ErrorKind::UnknownTool | ErrorKind::NotAllowed | ErrorKind::InvalidArguments)) => None,
            Some(Err(kind)) => Some(format!("failed ({kind})")),
        }
    }
}
