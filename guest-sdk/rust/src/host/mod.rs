//! The host's functions: the real imports in a plugin, and an in-memory fake in native tests.

#[cfg(target_family = "wasm")]
mod component;
#[cfg(not(target_family = "wasm"))]
mod fake;

#[cfg(target_family = "wasm")]
pub(crate) use component::*;
#[cfg(not(target_family = "wasm"))]
pub(crate) use fake::*;

/// The error from an HTTP request or a state operation. In a tool, `?` converts it to an [`Error`](crate::Error).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostError(pub(crate) String);

impl std::fmt::Display for HostError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for HostError {}
