//! The embedder's functions, observers and approval hooks, as the registry sees them. Each finds the job
//! that started the call in the call's context, and sends it a message.

use serde_json::{Value, json};
use toolcrib::{
    Approval, Call, Context, Definition, Error, ErrorKind, Observer, Output, Registry, Tool, from_async_fn,
};

use crate::job::Link;
use crate::wire;

/// The job that a call belongs to, and what its starter wants to hear.
pub struct Caller {
    pub link: Link,
    pub observes: bool,
    pub approves: bool,
    /// Whether a function that blocks the starter would hold up neither another call nor a deadline.
    pub may_block: bool,
}

/// A tool that the embedder runs. `key` tells it which of its functions to call.
pub fn function(key: u32, definition: Definition) -> impl Tool {
    from_async_fn(definition, move |arguments: Value, context: Context| async move {
        let caller = context.value::<Caller>().ok_or("it was called from outside the binding")?;
        let mut question = wire::context(&context);
        question["key"] = key.into();
        question["arguments"] = arguments;
        question["may_block"] = caller.may_block.into();
        let answer = serde_json::from_value::<wire::Outcome>(caller.link.ask("run", question).await);
        Result::<Output, Error>::from(answer.map_err(|error| Error::new(ErrorKind::InvalidOutput, error))?)
    })
}

/// Makes `registry` consult each call's starter. That costs every call a copy of its arguments, so it is
/// left until the embedder has a hook.
pub fn install(registry: &Registry) {
    registry.observe(Forwarder);
    registry.require_approval(|call| async move {
        // With only observers it is asked too, so that a call does not run after their `start` has failed.
        let Some(caller) = call.context.value::<Caller>().filter(|caller| caller.approves || caller.observes)
        else {
            return Ok(());
        };
        match caller.link.ask("approve", json!({"call": wire::call(&call)})).await {
            Value::Bool(true) => Ok(()),
            refusal => Err(refusal.as_str().unwrap_or("no reason was given").to_owned()),
        }
    });
}

/// Asks the job's starter about a call that needs a person's approval.
pub async fn ask_person(link: Link, call: Call) -> Approval {
    let mut asked = wire::call(&call);
    asked["question"] = call.question().into();
    match link.ask("ask", json!({"call": asked})).await {
        Value::Bool(true) => Approval::Granted,
        Value::String(reason) => Approval::Refused(reason),
        // These two come from an adapter.
        answer if answer["pending"] == true => Approval::Pending,
        answer => Approval::Unanswered(answer["unanswered"].as_str().unwrap_or("no answer came").to_owned()),
    }
}

struct Forwarder;

fn tell_observers(context: &Context, kind: &'static str, notice: impl FnOnce() -> Value) {
    if let Some(caller) = context.value::<Caller>().filter(|caller| caller.observes) {
        caller.link.tell(kind, notice());
    }
}

impl Observer for Forwarder {
    fn start(&self, call: &Call) -> Option<String> {
        tell_observers(&call.context, "start", || json!({"call": wire::call(call)}));
        None
    }

    fn complete(&self, call: &Call, output: &Output) {
        let notice = || json!({"call": wire::call(call), "outcome": wire::outcome(Ok(output.clone()))});
        tell_observers(&call.context, "complete", notice);
    }

    fn error(&self, call: &Call, error: &Error) {
        tell_observers(
            &call.context,
            "error",
            || json!({"call": wire::call(call), "outcome": error.to_json()}),
        );
    }

    fn refused(&self, name: &str, context: &Context, error: &Error) {
        let notice = || json!({"id": context.call_id(), "name": name, "outcome": error.to_json()});
        tell_observers(context, "refused", notice);
    }
}
