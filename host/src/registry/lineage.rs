//! What an inner call, which is one that a plugin makes, knows of the calls around it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::Mutex;

use super::Approval;
use crate::admission::{Account, Pauses};
use crate::tool::{Context, Error, ErrorKind};

/// The maximum number of calls that may be around a call. A tool that calls itself stops here.
pub(crate) const MAX_DEPTH: usize = 3;
/// The maximum number of inner calls, at all depths together, for one call from outside.
const MAX_CALLS: usize = 1000;

/// A value in each inner call's context.
#[derive(Clone, Default)]
pub(super) struct Lineage {
    /// The clocks of the calls around it, the outermost first.
    callers: Vec<Arc<Pauses>>,
    family: Arc<Family>,
}

/// What all the inner calls of one call from outside share.
#[derive(Default)]
struct Family {
    calls: AtomicUsize,
    /// Locked while a person is asked. It keeps the reason why a question got no answer.
    unanswered: Mutex<Option<String>>,
}

impl Lineage {
    /// The lineage of the calls that the call with this context and account makes.
    pub fn inside(context: &Context, account: &Account) -> Lineage {
        let mut lineage = context.value::<Lineage>().cloned().unwrap_or_default();
        lineage.callers.push(account.pauses().clone());
        lineage
    }

    pub fn depth(&self) -> usize {
        self.callers.len()
    }

    /// Counts a call. With a refusal comes whether to report it, so that a loop cannot flood the journal.
    pub fn count_call(&self) -> Result<(), (Error, bool)> {
        let earlier = self.family.calls.fetch_add(1, Relaxed);
        let cause = match () {
            () if earlier >= MAX_CALLS => format!("one call may lead to at most {MAX_CALLS} others"),
            () if self.depth() > MAX_DEPTH => format!("calls may be nested at most {MAX_DEPTH} deep"),
            () => return Ok(()),
        };
        Err((Error::new(ErrorKind::LimitExceeded, cause), earlier <= MAX_CALLS))
    }

    /// Asks one question at a time, with the callers' clocks stopped. After one that nobody answers, no more are
    /// asked, so that a script cannot keep its instance for a thousand timeouts.
    pub async fn ask(&self, question: impl Future<Output = Approval>) -> Approval {
        let _pauses = Vec::from_iter(self.callers.iter().map(|clock| clock.begin()));
        let mut unanswered = self.family.unanswered.lock().await;
        let cause = match &*unanswered {
            Some(cause) => cause.clone(),
            None => match question.await {
                Approval::Pending => cannot_pause(),
                Approval::Unanswered(cause) => cause,
                answer => return answer,
            },
        };
        Approval::Unanswered(unanswered.insert(cause).clone())
    }
}

/// Making the outer call again, with the answer, would repeat whatever it did before it asked.
pub(crate) fn cannot_pause() -> String {
    "a call from inside another tool cannot ask for it; call this tool directly, or with call_tool if that is listed".into()
}
