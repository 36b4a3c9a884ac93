//! Validation and repair of the arguments that models really send, and the limits on untrusted schemas.

mod drafts;
mod dynamic_references;
mod errors;
pub mod generate;
mod hostile;
mod patterns;
mod properties;
mod repair;

use toolcrib::{Context, Error, ErrorKind, Value};

use crate::formats::registry_of;

/// The arguments that a tool with this schema receives when a model sends `sent`.
fn receive(schema: &Value, sent: impl Into<Value>) -> Result<Value, Error> {
    generate::block_on(registry_of(schema).call("tool", sent, &Context::default()))
        .map(|output| output.data.unwrap())
}

/// Asserts that the arguments are refused as invalid, and returns the reason.
#[track_caller]
fn refusal(schema: &Value, sent: impl Into<Value>) -> String {
    let error = receive(schema, sent).expect_err("the tool ran");
    assert_eq!(error.kind(), ErrorKind::InvalidArguments, "{error}");
    error.message().strip_prefix("tool: invalid arguments: ").unwrap().to_owned()
}
