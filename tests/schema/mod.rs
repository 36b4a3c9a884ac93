//! Arguments as models really send them, and schemas that nobody should trust.

mod drafts;
mod errors;
pub mod generate;
mod hostile;
mod properties;
mod repair;

use toolcrib::{Context, Error, ErrorKind, Value};

use crate::formats::registry_of;

/// What a tool with this schema receives.
fn receive(schema: &Value, sent: impl Into<Value>) -> Result<Value, Error> {
    generate::block_on(registry_of(schema).call("tool", sent, &Context::default()))
        .map(|output| output.data.unwrap())
}

/// Why the arguments are invalid.
#[track_caller]
fn refusal(schema: &Value, sent: impl Into<Value>) -> String {
    let error = receive(schema, sent).expect_err("the tool ran");
    assert_eq!(error.kind(), ErrorKind::InvalidArguments, "{error}");
    error.message().strip_prefix("tool: invalid arguments: ").unwrap().to_owned()
}
