//! Unit tests with no host. A tool is an ordinary function, so call it; this module controls
//! what it sees and shows what it sent. Each test thread has its own context, state and records.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::host::HOST;
use crate::http::{Request, Response};
use crate::log::Level;
use crate::{__private as marked, Context, Output, Result};

/// Something that a tool sent to the host during a call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Sent {
    Event(Value),
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log(Level, String),
}

/// Calls a tool by name with JSON arguments, so that defaults apply. As in a host, a call that
/// fails leaves the state as it was. Bounds and patterns in the schema are checked only by a host.
pub fn call(name: &str, arguments: Value) -> Result<Output> {
    let before = HOST.with_borrow(|host| host.state.clone());
    marked::execute(name, &arguments.to_string())
        .inspect_err(|_| HOST.with_borrow_mut(|host| host.state = before))
}

/// Each tool's `{name, description, schema, metadata}`, in source order.
pub fn definitions() -> Vec<Value> {
    let convert = |tool: marked::Description| json!({ "name": tool.name, "description": tool.description, "schema": tool.schema, "metadata": tool.traits });
    marked::descriptions().into_iter().map(convert).collect()
}

/// Changes the context that tools see. It starts with the session `test`.
pub fn update_context(update: impl FnOnce(&mut Context)) {
    let mut context = Context::current();
    update(&mut context);
    HOST.with_borrow_mut(|host| host.context = context);
}

/// Answers the tools' HTTP requests. Without this, each fails.
pub fn on_http(server: impl Fn(Request) -> Result<Response, String> + 'static) {
    HOST.with_borrow_mut(|host| host.server = Some(Rc::new(server)));
}

/// Takes the events, progress reports and log messages sent so far.
pub fn take_sent() -> Vec<Sent> {
    HOST.with_borrow_mut(|host| std::mem::take(&mut host.sent))
}
