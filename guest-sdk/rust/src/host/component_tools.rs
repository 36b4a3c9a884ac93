//! Wrappers for the `tools` import.

use std::mem::ManuallyDrop;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::component::bindings::toolcrib::plugin::tools as wit;
use crate::tool_types::{CallError, Definition};
use crate::{Attachment, Output};

pub use wit::{names, search};

pub fn describe(name: &str) -> Option<Definition> {
    let wit::Definition { name, description, schema, metadata } = wit::describe(name)?;
    Some(Definition { name, description, schema: parse(Some(schema)), traits: parse(metadata) })
}

pub fn call(name: &str, arguments: Value) -> Result<Output, CallError> {
    convert(wit::call(name, &arguments.to_string()))
}

pub fn start(name: &str, arguments: Value) -> Started {
    Started { id: wit::start(name, &arguments.to_string()) }
}

#[derive(Debug)]
pub struct Started {
    id: u32,
}

impl Started {
    pub fn wait(self) -> Result<Output, CallError> {
        // A finished call needs no cancelling.
        let id = ManuallyDrop::new(self).id;
        convert(wit::wait(&[id], None).expect("only this handle can collect or cancel the call").outcome)
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        wit::cancel(self.id);
    }
}

fn convert(outcome: Result<wit::Output, wit::Failure>) -> Result<Output, CallError> {
    match outcome {
        Ok(wit::Output { message, data, attachments, metadata }) => {
            let attachments = attachments.into_iter().map(attachment).collect();
            Ok(Output { message, data, attachments, metadata: parse(metadata) })
        }
        Err(wit::Failure { kind, message, data }) => {
            let mut error = CallError::new(kind, message);
            error.data = data;
            Err(error)
        }
    }
}

fn attachment(wit::Attachment { mime_type, bytes, uri, metadata }: wit::Attachment) -> Attachment {
    let name = parse::<Value>(metadata)["name"].as_str().map(str::to_owned);
    Attachment { mime_type, bytes, uri, name }
}

fn parse<T: DeserializeOwned + Default>(json: Option<String>) -> T {
    json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}
