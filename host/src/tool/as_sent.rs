//! Keeps a result as an MCP server sent it. An output joins the texts and loses the order of the blocks,
//! so this is what lets the result be served again unchanged.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

/// It is no part of an output's value, so any two are equal.
#[derive(Clone, Default)]
pub(crate) struct AsSent(Option<Arc<Sent>>);

struct Sent {
    result: Value,
    /// That of the output that was read from `result`.
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    fingerprint: u64,
    /// How its data strays from the tool's output schema, if it does.
    mismatch: OnceLock<String>,
}

impl AsSent {
    pub(super) fn new(result: Value, fingerprint: u64) -> AsSent {
        AsSent(Some(Arc::new(Sent { result, fingerprint, mismatch: OnceLock::new() })))
    }

    /// The result, unless the output has changed since, as a wrapper around the tool might make it.
    #[cfg(feature = "mcp")]
    pub(super) fn get(&self, fingerprint: impl FnOnce() -> u64) -> Option<&Value> {
        self.0.as_deref().filter(|sent| sent.fingerprint == fingerprint()).map(|sent| &sent.result)
    }

    /// The result, if the output came from a server.
    pub fn result(&self) -> Option<&Value> {
        self.0.as_deref().map(|sent| &sent.result)
    }

    pub fn size(&self) -> usize {
        self.result().map_or(0, |result| result.to_string().len())
    }

    pub fn set_mismatch(&self, cause: String) {
        if let Some(sent) = &self.0 {
            let _ = sent.mismatch.set(cause);
        }
    }

    #[cfg(feature = "mcp")]
    pub fn mismatch(&self) -> Option<&str> {
        self.0.as_ref()?.mismatch.get().map(String::as_str)
    }
}

impl PartialEq for AsSent {
    fn eq(&self, _: &AsSent) -> bool {
        true
    }
}

impl fmt::Debug for AsSent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
