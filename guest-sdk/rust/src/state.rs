//! Values that outlive a call.

use serde::{Serialize, de::DeserializeOwned};

use crate::host::{self, HostError};

/// This plugin's stored values. A call's writes land together if it succeeds, and otherwise not at all.
///
/// ```
/// use toolcrib_sdk::{Result, State, tool};
///
/// /// Counts its own calls.
/// #[tool]
/// fn count() -> Result<u64> {
///     let count = State::Plugin.get::<u64>("count")?.unwrap_or(0) + 1;
///     State::Plugin.set("count", &count)?;
///     Ok(count)
/// }
///
/// assert_eq!((count(), count()), (Ok(1), Ok(2)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Seen by this plugin's calls in the same session. An error in a call that has none.
    Session,
    /// Seen by all of this plugin's calls.
    Plugin,
}

impl State {
    /// Reads a value that was stored as JSON.
    pub fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>, HostError> {
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes);
        let value = self.get_bytes(key)?.map(parse).transpose();
        value.map_err(|error| HostError(format!("the stored value `{key}` has another type: {error}")))
    }

    /// Stores a value as JSON.
    pub fn set<T: Serialize + ?Sized>(self, key: &str, value: &T) -> Result<(), HostError> {
        let bytes = serde_json::to_vec(value).map_err(|error| HostError(error.to_string()))?;
        self.set_bytes(key, &bytes)
    }

    /// Reads a value's bytes.
    pub fn get_bytes(self, key: &str) -> Result<Option<Vec<u8>>, HostError> {
        host::get(self, key).map_err(HostError)
    }

    /// Stores bytes.
    pub fn set_bytes(self, key: &str, value: &[u8]) -> Result<(), HostError> {
        host::set(self, key, value).map_err(HostError)
    }

    /// Removes a value, if it exists.
    pub fn delete(self, key: &str) -> Result<(), HostError> {
        host::delete(self, key).map_err(HostError)
    }

    /// The keys that start with `prefix`, in order.
    pub fn keys(self, prefix: &str) -> Result<Vec<String>, HostError> {
        host::keys(self, prefix).map_err(HostError)
    }
}
