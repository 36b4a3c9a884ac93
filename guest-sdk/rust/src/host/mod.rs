//! The host's functions: the real imports in a plugin, and an in-memory fake in native tests.

#[cfg(target_family = "wasm")]
mod component;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod fake;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod sandbox;
#[cfg_attr(target_family = "wasm", path = "component_tools.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "fake_tools.rs")]
pub(crate) mod tools;

#[cfg(target_family = "wasm")]
pub(crate) use component::*;
#[cfg(not(target_family = "wasm"))]
pub(crate) use fake::*;

/// The error from an HTTP request or a state operation. In a tool, `?` converts it to an [`Error`](crate::Error).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostError {
    cause: Cause,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Denied,
    Timeout,
    Other,
}

impl HostError {
    pub(crate) fn new(message: String) -> HostError {
        HostError { cause: Cause::Other, message }
    }

    /// Whether the plugin's grants do not allow the request, so that trying again cannot help.
    pub fn is_denied(&self) -> bool {
        self.cause == Cause::Denied
    }

    /// Whether the request's own [timeout](crate::http::Request::timeout) passed.
    pub fn is_timeout(&self) -> bool {
        self.cause == Cause::Timeout
    }
}

impl std::fmt::Display for HostError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for HostError {}
