//! What every shape's `execute` takes and returns, and the limits on both.

use serde_json::Value;

use crate::admission::Held;
use crate::sandbox::limits::Limits;
use crate::tool::{Error, ErrorKind, Output};

/// The maximum number of JSON values in one result. Its size alone is not enough of a limit, because
/// `[0,0,0]` takes 36 times its length in memory once it is parsed.
pub(super) const MAX_RESULT_VALUES: usize = 2_000_000;

pub(in crate::sandbox) struct Call<'a> {
    /// The tool's name inside the plugin.
    pub name: &'a str,
    /// The tool's position among the manifest's definitions.
    pub index: usize,
    pub arguments: Held<Arguments>,
}

/// A foreign component takes `fields`, and every other shape takes `json`.
#[derive(Default)]
pub(in crate::sandbox) struct Arguments {
    pub(super) json: String,
    pub(super) fields: Value,
}

/// What a guest returned: `Ok` for a result, and `Err` for a failure that it reported itself.
pub(super) type Answer = Result<Output, Output>;

pub(super) fn check_output_size(bytes: usize, limits: &Limits) -> Result<(), Error> {
    if bytes > limits.output { Err(Error::too_large("the output", limits.output)) } else { Ok(()) }
}

pub(super) fn too_many_values() -> Error {
    let message = format_args!("its result exceeded the limit of {MAX_RESULT_VALUES} JSON values");
    Error::new(ErrorKind::LimitExceeded, message)
}
