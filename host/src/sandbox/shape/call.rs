//! What every shape's `execute` takes and returns, and the limits on both.

use serde_json::Value;

use crate::sandbox::instance::Run;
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
    pub arguments: Value,
}

/// What a guest returned: `Ok` for a result, and `Err` for a failure that it reported itself.
pub(super) type Answer = Result<Output, Output>;

/// Writes the validated arguments as JSON. The guest never gets the model's own text, because that
/// could contain a key twice, and the guest's parser might pick the value that was not validated.
pub(super) fn arguments_json(arguments: Value, limits: &Limits) -> Result<String, Error> {
    let json = serde_json::to_string(&arguments)?;
    if json.len() > limits.arguments {
        Err(Error::too_large("the arguments", limits.arguments))
    } else {
        Ok(json)
    }
}

pub(super) fn check_output_size(bytes: usize, run: &Run) -> Result<(), Error> {
    let limit = run.policy().plugin.limits.output;
    if bytes > limit { Err(Error::too_large("the output", limit)) } else { Ok(()) }
}

pub(super) fn too_many_values() -> Error {
    let message = format_args!("its result exceeded the limit of {MAX_RESULT_VALUES} JSON values");
    Error::new(ErrorKind::LimitExceeded, message)
}
