//! Keeps large results out of a model's context. Start at [`ResultCap`].
//!
//! `keeper` replaces a result that is too large by its start, and is the tool `read_result`. It turns the result
//! into a `document`, keeps that on the `shelf`, and shows it a `page` or a `search` at a time.

mod document;
mod keeper;
mod page;
mod search;
mod shelf;

use std::sync::Arc;
use std::time::Duration;

use crate::registry::Registry;
use crate::sandbox::{SharedStore, StateStore};
use crate::tool::{Problem, text};
use keeper::Keeper;
#[cfg(feature = "storage")]
pub(crate) use shelf::RESULTS;
use shelf::Shelf;

/// A smaller cap would leave too little room beside the notice.
const MIN_CAP: usize = 4 << 10;

/// The most that a model reads of one result. A larger one is stored, and the model gets its start, its size and a
/// handle for the tool `read_result`.
///
/// ```no_run
/// use std::sync::Arc;
/// use toolcrib::{Registry, ResultCap, storage::SqliteState};
///
/// let registry = Registry::new();
/// registry.cap_results(Some(ResultCap::new(32 << 10, Arc::new(SqliteState::new("state.db")))?));
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ResultCap {
    max: usize,
    shelf: Shelf,
}

impl ResultCap {
    /// Creates a cap of `max_bytes` of text and JSON. Larger results are kept in `store`.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if `max_bytes` is less than 4 KiB.
    pub fn new(max_bytes: usize, store: Arc<dyn StateStore>) -> Result<ResultCap, Problem> {
        ResultCap::check(max_bytes)?;
        let shelf = Shelf { store: SharedStore(store), expiry: Duration::from_secs(3600), quota: 256 << 20 };
        Ok(ResultCap { max: max_bytes, shelf })
    }

    /// Sets how long a result is kept. The default is an hour.
    pub fn expiry(self, expiry: Duration) -> ResultCap {
        ResultCap { shelf: Shelf { expiry, ..self.shelf }, ..self }
    }

    /// Sets the total size in bytes of one user's stored results. A session's oldest make room for its next. The
    /// default is 256 MiB.
    pub fn quota(self, bytes: usize) -> ResultCap {
        ResultCap { shelf: Shelf { quota: bytes, ..self.shelf }, ..self }
    }

    pub(crate) fn check(max_bytes: usize) -> Result<(), Problem> {
        if max_bytes >= MIN_CAP {
            return Ok(());
        }
        let (least, given) = (text::size(MIN_CAP), text::size(max_bytes));
        Err(Problem::config(format_args!("the cap on results must be at least {least}, not {given}")))
    }
}

impl Registry {
    /// Sets the cap on every call's result, whichever handle the call is made through, or removes it. While there
    /// is one, every handle that has any tool also has `read_result`.
    ///
    /// Observers get the whole result. So do plugins, and a context [`with_whole_results`](crate::Context::with_whole_results).
    pub fn cap_results(&self, cap: Option<ResultCap>) {
        let keeper = cap.map(|ResultCap { max, shelf }| Arc::new(Keeper { max, shelf }));
        self.set_cap(keeper::definition(), keeper);
    }
}
