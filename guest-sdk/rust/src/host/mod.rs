//! The host's functions: the real imports in a plugin, and an in-memory fake in native tests.

#[cfg(target_family = "wasm")]
mod component;
#[cfg(target_family = "wasm")]
pub(crate) mod component_tools;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod fake;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod fake_tools;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod sandbox;

#[cfg(target_family = "wasm")]
pub(crate) use {component::*, component_tools as tools};
#[cfg(not(target_family = "wasm"))]
pub(crate) use {fake::*, fake_tools as tools};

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
