//! Keeps the questions that are waiting for a person's answer.
//!
//! Each has a random id, and is removed when its answer is used. That, and not a signature, is what stops
//! a replay. With a state store they are kept there, so the answer may reach any replica.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::sessions::Caller;
use crate::mcp::ids::random_hex;
use crate::sandbox::{StateAccess, StateStore, StateWrite, millis_after, now_millis, within_store_timeout};
use crate::tool::names::{APPROVALS, digest_hex};
use crate::tool::{Problem, User, lock};

/// One user's tickets are one JSON array under this key.
const KEY: &str = "waiting";
const ID_PREFIX: &str = "approval-";
/// The maximum number of one user's tickets. The oldest is dropped first.
const MAX_WAITING: usize = 256;
/// How often a waiting call looks for an answer that has reached another replica.
const POLL: Duration = Duration::from_millis(400);

pub type StoreSlot = Arc<ArcSwapOption<Arc<dyn StateStore>>>;

#[derive(Default)]
pub struct Tickets {
    pub store: StoreSlot,
    /// Each user's tickets, if there is no store.
    in_memory: Mutex<HashMap<String, Vec<Ticket>>>,
    /// The calls in this process that are waiting, and who may answer each.
    waiting: Mutex<HashMap<String, (Caller, oneshot::Sender<Action>)>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Ticket {
    id: String,
    /// The digest of what it is good for.
    subject: String,
    /// In milliseconds since 1970.
    expires: u64,
    answer: Option<Action>,
}

/// What a client says that the person did.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Accept,
    Decline,
    Cancel,
    /// The client answered with an error, or with something that has no meaning.
    Failed,
}

impl Action {
    pub fn of(result: &Value) -> Action {
        Action::deserialize(&result["action"]).unwrap_or(Action::Failed)
    }
}

impl Tickets {
    /// Returns the id of a new ticket.
    pub async fn issue(
        &self,
        user: Option<&User>,
        subject: String,
        lifetime: Duration,
    ) -> Result<String, Problem> {
        let expires = millis_after(lifetime);
        let id = format!("{ID_PREFIX}{expires}-{}", random_hex());
        let add = |tickets: &mut Vec<Ticket>| {
            tickets.drain(..(tickets.len() + 1).saturating_sub(MAX_WAITING));
            tickets.push(Ticket { id: id.clone(), subject, expires, answer: None });
        };
        self.edit(user, add).await?;
        Ok(id)
    }

    /// Whether the time in a ticket's id has passed. That only explains a refusal, so a client gains nothing by changing it.
    pub fn has_expired(id: &str) -> bool {
        id.split('-')
            .nth(1)
            .and_then(|time| time.parse().ok())
            .is_some_and(|expires: u64| expires <= now_millis())
    }

    /// Removes the ticket, and returns whether this user had it for this subject.
    pub async fn redeem(&self, user: Option<&User>, id: &str, subject: &str) -> Result<bool, Problem> {
        self.edit(user, |tickets| {
            tickets.extract_if(.., |it| it.id == id && it.subject == subject).count() > 0
        })
        .await
    }

    /// Calls `ask` with the id for a request to `caller`, and waits for the response to that request.
    pub async fn wait(
        &self,
        caller: &Caller,
        user: Option<&User>,
        lifetime: Duration,
        ask: impl AsyncFnOnce(&str),
    ) -> Result<Action, Problem> {
        struct Waiting<'a>(&'a Tickets, &'a str);

        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                lock(&self.0.waiting).remove(self.1);
            }
        }

        let id = self.issue(user, subject_of(caller), lifetime).await?;
        let (sender, mut answered_here) = oneshot::channel();
        lock(&self.waiting).insert(id.clone(), (caller.clone(), sender));
        let _waiting = Waiting(self, &id);
        ask(&id).await;
        loop {
            let here = tokio::time::timeout(POLL, &mut answered_here).await.ok();
            let here = here.map(|action| action.unwrap_or(Action::Failed));
            let is_done = |it: &mut Ticket| it.id == id && (here.is_some() || it.answer.is_some());
            let elsewhere = self.edit(user, |tickets| tickets.extract_if(.., is_done).next()?.answer).await?;
            if let Some(action) = here.or(elsewhere) {
                return Ok(action);
            }
        }
    }

    pub fn is_answer(response: &Value) -> bool {
        response["id"].as_str().is_some_and(|id| id.starts_with(ID_PREFIX))
    }

    /// Gives a client's response to the call in this process that waits for it. Returns whether there was one.
    pub fn answer_here(&self, caller: &Caller, response: &Value) -> bool {
        let mut waiting = lock(&self.waiting);
        let id =
            response["id"].as_str().filter(|id| waiting.get(*id).is_some_and(|(asked, _)| asked == caller));
        let call = id.and_then(|id| waiting.remove(id));
        call.map(|(_, call)| call.send(Action::of(&response["result"]))).is_some()
    }

    /// Like [`Tickets::answer_here`], but otherwise leaves the answer for another replica. Only the first counts.
    pub async fn answer_anywhere(&self, caller: &Caller, user: Option<&User>, response: &Value) {
        if self.answer_here(caller, response) {
            return;
        }
        let (subject, action) = (subject_of(caller), Action::of(&response["result"]));
        let record = |tickets: &mut Vec<Ticket>| {
            for ticket in tickets.iter_mut().filter(|it| response["id"] == it.id && it.subject == subject) {
                ticket.answer.get_or_insert(action);
            }
        };
        if let Err(problem) = self.edit(user, record).await {
            tracing::error!("the answer to an approval was lost: {problem:#}");
        }
    }

    /// Changes a user's tickets atomically, after dropping those that have expired.
    async fn edit<T>(
        &self,
        user: Option<&User>,
        change: impl FnOnce(&mut Vec<Ticket>) -> T,
    ) -> Result<T, Problem> {
        let owner = user.map_or(APPROVALS.to_owned(), |user| user.stored_plugin(APPROVALS));
        let is_current = |ticket: &Ticket| ticket.expires > now_millis();
        let Some(store) = self.store.load_full() else {
            let mut all = lock(&self.in_memory);
            all.retain(|_, tickets| {
                tickets.retain(is_current);
                !tickets.is_empty()
            });
            return Ok(change(all.entry(owner).or_default()));
        };
        let in_store = async {
            let mut transaction = store.begin_call(&StateAccess::new(&owner, None)).await?;
            transaction.lock_plugin_scope().await?;
            let stored = transaction.get(None, KEY).await?.unwrap_or_default();
            let before: Vec<Ticket> = serde_json::from_slice(&stored).unwrap_or_default();
            let mut tickets = before.iter().filter(|ticket| is_current(ticket)).cloned().collect();
            let outcome = change(&mut tickets);
            if tickets != before {
                let value = serde_json::to_vec(&tickets).ok().filter(|_| !tickets.is_empty());
                transaction.commit(vec![StateWrite::new(None, KEY, value)]).await?;
            }
            Ok(outcome)
        };
        within_store_timeout(in_store).await
    }
}

fn subject_of(caller: &Caller) -> String {
    digest_hex(caller.own_session().unwrap_or_default())
}
