//! Helpers for unit tests, which run natively against a fake host.
//!
//! A tool is an ordinary function, so a test can call it directly. This module sets the context, the HTTP
//! responses and the other tools that the tool gets, and returns what it sent. Each test thread has its own host.
//!
//! ```
//! use toolcrib_sdk::{Result, http, json, testing, tool};
//!
//! /// Returns the weather in a city.
//! #[tool]
//! fn weather(#[default("Bern")] city: &str) -> Result<String> {
//!     let response = http::get("https://api.example.com/weather").query("city", city).send()?;
//!     Ok(response.success()?.text().into_owned())
//! }
//!
//! testing::on_http(|_request| Ok(http::Response::new(200, "Sunny.")));
//! let output = testing::call("weather", json!({})).unwrap();
//! assert_eq!(output.message.as_deref(), Some("Sunny."));
//! ```

use std::rc::Rc;

use serde_json::{Value, json};

pub use crate::host::fake::Sent;
use crate::host::{HOST, sandbox};
use crate::http::{Request, Response};
use crate::tools::{CallError, Definition};
use crate::{__private as marked, Context, Output, Result};

/// Calls a tool by name with JSON arguments, so that defaults apply. As in a real host, a call that
/// fails leaves the state unchanged.
///
/// Under `toolcrib test` the call runs in the built plugin, and only then are the schema's bounds and
/// patterns validated. [`take_sent`] then has its events, its progress reports and its log, in that order.
/// A test that has used [`on_tool`] always runs natively, because the sandbox cannot reach its fake tools.
///
/// # Errors
///
/// Returns the tool's own error. Also fails if no tool has this name, the arguments cannot be
/// deserialized as the tool's parameters, or the result cannot be serialized as JSON.
///
/// # Panics
///
/// If `toolcrib test` started the tests and can no longer be reached.
pub fn call(name: &str, arguments: Value) -> Result<Output> {
    if let Some(address) = std::env::var(sandbox::VARIABLE).ok().filter(|address| !address.is_empty())
        && HOST.with_borrow(|host| host.tools.is_empty())
    {
        return sandbox::call(&address, name, arguments);
    }
    let before = HOST.with_borrow(|host| host.state.clone());
    marked::execute(name, &arguments.to_string())
        .inspect_err(|_| HOST.with_borrow_mut(|host| host.state = before))
}

/// Returns each tool's `{name, description, schema, metadata}`, in source order.
pub fn definitions() -> Vec<Value> {
    let convert = |marked::Description { name, description, schema, traits }| {
        json!({
            "name": name,
            "description": description,
            "schema": schema,
            "metadata": traits,
        })
    };
    marked::descriptions().into_iter().map(convert).collect()
}

/// Changes the context that tools see. Initially the call id and the session are both `test`.
pub fn update_context(update: impl FnOnce(&mut Context)) {
    let mut context = Context::current();
    update(&mut context);
    HOST.with_borrow_mut(|host| host.context = context);
}

/// Sets the function that answers the tools' HTTP requests. Until one is set, every request fails, or under
/// `toolcrib test` follows the configuration's grants. An error that starts with "request denied" or "the
/// request timed out" reaches the tool as that kind of [`HostError`](crate::HostError).
pub fn on_http(server: impl Fn(Request) -> Result<Response, String> + 'static) {
    HOST.with_borrow_mut(|host| host.server = Some(Rc::new(server)));
}

/// Supplies a fake tool for [`tools`](crate::tools) to list, describe and call, in place of any of that name.
///
/// `run` gets the arguments, which are not validated against the schema. As in a real host, the message of its
/// error gains the tool's name. Until a test supplies a tool, every call fails as `not-allowed`, except that under
/// `toolcrib test` the configuration may grant the plugin its own tools.
pub fn on_tool(definition: Definition, run: impl Fn(Value) -> Result<Output, CallError> + 'static) {
    HOST.with_borrow_mut(|host| host.tools.insert(definition.name.clone(), (definition, Rc::new(run))));
}

/// Returns the events, progress reports and log messages sent so far, and clears the list.
pub fn take_sent() -> Vec<Sent> {
    HOST.with_borrow_mut(|host| std::mem::take(&mut host.sent))
}
