//! Runs one call, or a batch, for a job.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolcrib::{Context, Error, Event, Output, Registry, ToolCall, ToolResult};

use crate::hooks::{self, Caller};
use crate::job::{Link, Message};
use crate::wire::{self, GivenUser};

/// What the embedder says about a call or a batch.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    user: Option<GivenUser>,
    session: Option<String>,
    turn: Option<u32>,
    call_id: Option<String>,
    metadata: Option<Map<String, Value>>,
    hidden: Option<Map<String, Value>>,
    /// In seconds.
    timeout: Option<f64>,
    callbacks: Callbacks,
}

/// Which messages the embedder has a callback for.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Callbacks {
    events: bool,
    results: bool,
    observers: bool,
    approval: bool,
    approver: bool,
}

/// The calls of one job.
pub struct Calls {
    registry: Registry,
    link: Link,
    context: Context,
    callbacks: Callbacks,
}

impl Calls {
    pub fn new(registry: Registry, link: Link, options: Options, count: usize) -> Result<Calls, Message> {
        let Options { user, session, turn, call_id, metadata, hidden, timeout, callbacks } = options;
        let mut context = session.map(Context::new).unwrap_or_default().with_turn(turn.unwrap_or_default());
        if let Some(GivenUser(user)) = user {
            context = context.with_user(user);
        }
        if callbacks.approver {
            let link = link.clone();
            context = context.with_approver(move |call| hooks::ask_person(link.clone(), call));
        }
        for (key, value) in metadata.into_iter().flatten() {
            context = context.with_metadata(key, value);
        }
        for (name, value) in hidden.into_iter().flatten() {
            context = context.with_argument(name, value);
        }
        if let Some(seconds) = timeout {
            let limit = Duration::try_from_secs_f64(seconds);
            context =
                context.with_timeout(limit.map_err(|error| Message::invalid(format!("timeout: {error}")))?);
        }
        if let Some(id) = call_id {
            context = context.with_call_id(id);
        }
        if callbacks.events {
            let link = link.clone();
            context = context.with_emitter(move |call_id, event| {
                tell_event(&link, call_id, event);
                Ok(())
            });
        }
        let caller = Caller {
            link: link.clone(),
            observes: callbacks.observers,
            approves: callbacks.approval,
            may_block: count == 1 && timeout.is_none(),
        };
        Ok(Calls { registry, link, context: context.with_value(caller), callbacks })
    }

    pub async fn one(self, name: String, arguments: Value) -> Message {
        let outcome = self.registry.call(&name, arguments, &self.context).await;
        Message::done(wire::outcome(self.settle(None, &name, outcome).await))
    }

    /// Returns the results in the calls' order, each with the id that its messages carried.
    pub async fn batch(&self, mut calls: Vec<ToolCall>) -> Vec<(String, ToolResult)> {
        // Messages name a call by its id, but a model may give none, or the same one twice.
        let (mut places, fresh) = (HashMap::new(), RandomState::new());
        for (index, call) in calls.iter_mut().enumerate() {
            let given = call.id.clone();
            if given.is_empty() || places.contains_key(&given) {
                call.id = format!("call_{:016x}", fresh.hash_one(index));
            }
            places.insert(call.id.clone(), (index, given));
        }
        let (mut batch, mut results) = (self.registry.batch(calls, &self.context), Vec::new());
        while let Some(ToolResult { id, name, outcome, .. }) = batch.next().await {
            let Some((index, given)) = places.remove(&id) else { continue };
            if self.callbacks.results {
                let outcome = wire::outcome(outcome.clone());
                self.link.tell("result", json!({"index": index, "id": id, "outcome": outcome}));
            }
            let outcome = self.settle(Some(&id), &name, outcome).await;
            results.push((index, id, ToolResult::new(given, name, outcome)));
        }
        results.sort_by_key(|(index, ..)| *index);
        results.into_iter().map(|(_, id, result)| (id, result)).collect()
    }

    /// Waits until the embedder has handled the call's notices. If a callback failed, so does the call.
    async fn settle(
        &self,
        id: Option<&str>,
        name: &str,
        outcome: Result<Output, Error>,
    ) -> Result<Output, Error> {
        if self.callbacks == Callbacks::default() {
            return outcome;
        }
        match (self.link.ask("settle", json!({"id": id})).await, outcome) {
            (Value::String(failure), Ok(output)) => {
                Err(wire::tool_error(output, format!("{name}: it ran, but {failure}")))
            }
            (_, outcome) => outcome,
        }
    }
}

fn tell_event(link: &Link, call_id: &str, event: Event) {
    let event = match event {
        Event::Client(data) => json!({"kind": "client", "call_id": call_id, "data": data}),
        Event::Progress { done, total, message, .. } => {
            json!({"kind": "progress", "call_id": call_id, "done": done, "total": total, "message": message})
        }
        // A tool's log lines are in the host's log already.
        _ => return,
    };
    link.tell("event", event);
}
