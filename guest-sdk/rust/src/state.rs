//! Values that outlive a call.

use serde::{Serialize, de::DeserializeOwned};

use crate::host::{self, HostError};

/// This plugin's key-value store, in one of two scopes. A call's writes are committed together if it
/// succeeds, and discarded if it fails.
///
/// Every method fails if the store is *unavailable*: the host keeps no state or cannot access it, or
/// the scope is [`State::Session`] and the call has no session.
///
/// # Examples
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
    /// Shared by this plugin's calls in the same session. Using it fails if the call has no session.
    Session,
    /// Shared by all of this plugin's calls.
    Plugin,
}

impl State {
    /// Reads a value that was stored as JSON, or `None` if there is none.
    ///
    /// # Errors
    ///
    /// Fails if the stored value cannot be deserialized as a `T`, and in the same cases as
    /// [`State::get_bytes`].
    pub fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>, HostError> {
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes);
        let value = self.get_bytes(key)?.map(parse).transpose();
        value.map_err(|error| {
            HostError::new(format!("the stored value `{key}` is not of the requested type: {error}"))
        })
    }

    /// Stores a value as JSON.
    ///
    /// # Errors
    ///
    /// Fails if the value cannot be serialized as JSON, and in the same cases as [`State::set_bytes`].
    pub fn set<T: Serialize + ?Sized>(self, key: &str, value: &T) -> Result<(), HostError> {
        let bytes = serde_json::to_vec(value).map_err(|error| HostError::new(error.to_string()))?;
        self.set_bytes(key, &bytes)
    }

    /// Reads a value's bytes, or `None` if there is none.
    ///
    /// # Errors
    ///
    /// Fails if the store is [unavailable](State), or the key exceeds 1,024 bytes.
    pub fn get_bytes(self, key: &str) -> Result<Option<Vec<u8>>, HostError> {
        host::get(self, key).map_err(HostError::new)
    }

    /// Stores bytes.
    ///
    /// # Errors
    ///
    /// Fails if the store is [unavailable](State), the key exceeds 1,024 bytes, or the write would exceed
    /// the plugin's state quota or the number of keys that one call may write.
    pub fn set_bytes(self, key: &str, value: &[u8]) -> Result<(), HostError> {
        host::set(self, key, value).map_err(HostError::new)
    }

    /// Removes a value, if it exists.
    ///
    /// # Errors
    ///
    /// Fails if the store is [unavailable](State), the key exceeds 1,024 bytes, or the call has already
    /// written the maximum number of keys.
    pub fn delete(self, key: &str) -> Result<(), HostError> {
        host::delete(self, key).map_err(HostError::new)
    }

    /// Returns the keys that start with `prefix`, sorted.
    ///
    /// # Errors
    ///
    /// Fails if the store is [unavailable](State), or the prefix exceeds 1,024 bytes.
    pub fn keys(self, prefix: &str) -> Result<Vec<String>, HostError> {
        host::keys(self, prefix).map_err(HostError::new)
    }
}
