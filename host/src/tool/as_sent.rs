//! Keeps a result as an MCP server sent it. An output joins the texts and loses the order of the blocks,
//! so this is what lets the result be served again unchanged.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

/// It is no part of an output's value, so any two are equal.
#[derive(Clone, Default)]
pub(crate) struct AsSent(Option<Arc<(Value, u64)>>);

impl AsSent {
    /// `fingerprint` is that of the output that was read from `result`.
    pub(super) fn new(result: Value, fingerprint: u64) -> AsSent {
        AsSent(Some(Arc::new((result, fingerprint))))
    }

    /// The result, unless the output has changed since, as a wrapper around the tool might make it.
    #[cfg(feature = "mcp")]
    pub(super) fn get(&self, fingerprint: impl FnOnce() -> u64) -> Option<&Value> {
        self.0.as_deref().filter(|(_, kept)| *kept == fingerprint()).map(|(result, _)| result)
    }

    pub fn size(&self) -> usize {
        self.0.as_deref().map_or(0, |(result, _)| result.to_string().len())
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
