//! Bindings for the `toolset-plugin` world: wrappers for its imports, and the `toolset` export, which
//! dispatches to the `#[tool]` functions.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Cause, HostError};
use crate::http::{Request, Response};
use crate::log::Level;
use crate::{__private as marked, Context, Output, State};

pub(super) mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "toolset-plugin" });
}

use bindings::exports::toolcrib::plugin::toolset;
use bindings::toolcrib::plugin::{context, http, remaining, state, temporary};

struct Plugin;

bindings::export!(Plugin with_types_in bindings);

impl toolset::Guest for Plugin {
    fn definitions() -> Vec<toolset::Definition> {
        let convert = |tool: marked::Description| toolset::Definition {
            name: tool.name.to_owned(),
            description: tool.description.to_owned(),
            schema: tool.schema.to_string(),
            metadata: Some(tool.traits.to_string()),
        };
        marked::descriptions().into_iter().map(convert).collect()
    }

    fn execute(name: String, arguments: String) -> Result<toolset::Output, toolset::Output> {
        marked::execute(&name, &arguments).map(wit_output).map_err(|error| wit_output(*error.0))
    }
}

fn wit_output(output: Output) -> toolset::Output {
    let attachments = output.attachments.into_iter().map(|attachment| toolset::Attachment {
        mime_type: attachment.mime_type,
        bytes: attachment.bytes,
        uri: attachment.uri,
        metadata: attachment.name.map(|name| json!({ "name": name }).to_string()),
    });
    toolset::Output {
        message: output.message,
        data: output.data,
        attachments: attachments.collect(),
        metadata: (!output.metadata.is_empty()).then(|| Value::Object(output.metadata).to_string()),
    }
}

pub fn current() -> Context {
    let context::Call { id, session, turn, metadata } = context::current();
    Context { call_id: id, session, turn, metadata: serde_json::from_str(&metadata).unwrap_or_default() }
}

pub fn emit(event: Value) {
    context::emit(&event.to_string());
}

pub use context::progress;

pub fn log(level: Level, message: &str) {
    let level = match level {
        Level::Debug => context::Level::Debug,
        Level::Info => context::Level::Info,
        Level::Warn => context::Level::Warn,
        Level::Error => context::Level::Error,
    };
    context::log(level, message);
}

pub fn send(
    Request { method, url, headers, body, timeout, follow_redirects }: Request,
) -> Result<Response, HostError> {
    // The timeout of `start` applies to each wait on the server, so a slow trickle would outlast it.
    let options = http::Options { connect_timeout_ms: None, read_timeout_ms: None, follow_redirects };
    let id = http::start(&http::Request { method, url, headers, body }, options);
    let timeout_ms = timeout.map(|timeout| timeout.as_millis().try_into().unwrap_or(u32::MAX));
    let Some(finished) = http::wait(&[id], timeout_ms) else {
        http::cancel(id);
        let message = format!("the request timed out after {} ms", timeout_ms.unwrap_or_default());
        return Err(HostError { cause: Cause::Timeout, message });
    };
    match finished.outcome {
        Ok(http::Response { status, headers, body }) => Ok(Response { status, headers, body }),
        Err(http::Failure { kind, message }) => {
            let cause = match kind {
                http::FailureKind::Denied => Cause::Denied,
                http::FailureKind::Timeout => Cause::Timeout,
                http::FailureKind::Failed => Cause::Other,
            };
            Err(HostError { cause, message })
        }
    }
}

pub fn temp_dir() -> PathBuf {
    temporary::directory().into()
}

pub use remaining::{fuel as fuel_left, time_ms as millis_left};

fn wit_scope(scope: State) -> state::Scope {
    match scope {
        State::Session => state::Scope::Session,
        State::Plugin => state::Scope::Plugin,
    }
}

pub fn get(scope: State, key: &str) -> Result<Option<Vec<u8>>, String> {
    state::get(wit_scope(scope), key)
}

pub fn set(scope: State, key: &str, value: &[u8]) -> Result<(), String> {
    state::set(wit_scope(scope), key, value)
}

pub fn delete(scope: State, key: &str) -> Result<(), String> {
    state::delete(wit_scope(scope), key)
}

pub fn keys(scope: State, prefix: &str) -> Result<Vec<String>, String> {
    state::keys(wit_scope(scope), prefix)
}
